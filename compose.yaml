# A whole consortium: `docker compose up` runs it to a published model, shown at http://127.0.0.1:8780.
# Each party is one service with its own volume, key and rows. The auditor and verifier-1 run hubs, and the others reach
# everything through those, over TLS. docs/consortium.md explains the rest.
name: fedledger

x-patiently: &patiently
  interval: 5s
  timeout: 5s
  start_period: 10m

x-party: &party
  image: fedledger
  pull_policy: never  # the chain's service builds it, for all
  init: true
  restart: on-failure
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    chain: {condition: service_healthy}
  environment:
    FEDLEDGER_HOME: /data
    BOARD: /board
    VIEWER: /viewer
    PARTIES: "9"
    RPC_URL: http://chain:8545
    TREASURY: "0x000000000000000000000000000000000000dEaD"
  healthcheck:
    <<: *patiently
    test: [CMD-SHELL, 'test -s "$$FEDLEDGER_HOME/consortium.json"']

x-hub-health: &hub-health
  <<: *patiently
  test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8443))"]

services:
  chain:
    <<: *party
    build: .
    pull_policy: build
    command: [sh, examples/compose/chain.sh]
    volumes: ["chain:/data", "board:/board"]
    depends_on: {}
    ports: ["127.0.0.1:8545:8545"]
    healthcheck:
      <<: *patiently
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8545))"]
  auditor:
    <<: *party
    command: [sh, examples/compose/auditor.sh]
    volumes: ["auditor:/data", "board:/board", "dashboard:/viewer"]
    healthcheck: *hub-health
  dashboard:
    <<: *party
    command: [sh, examples/compose/dashboard.sh]
    volumes: ["dashboard:/data", "board:/board:ro"]
    ports: ["127.0.0.1:8780:8780"]
    healthcheck:
      <<: *patiently
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8780))"]
  owner:
    <<: *party
    command: [sh, examples/compose/owner.sh]
    volumes: ["owner:/data", "board:/board"]
  clinic-1:
    <<: *party
    command: [sh, examples/compose/trainer.sh, clinic-1]
    volumes: ["clinic-1:/data", "board:/board"]
  clinic-2:
    <<: *party
    command: [sh, examples/compose/trainer.sh, clinic-2]
    volumes: ["clinic-2:/data", "board:/board"]
  clinic-3:
    <<: *party
    command: [sh, examples/compose/trainer.sh, clinic-3]
    volumes: ["clinic-3:/data", "board:/board"]
  clinic-4:
    <<: *party
    command: [sh, examples/compose/trainer.sh, clinic-4]
    volumes: ["clinic-4:/data", "board:/board"]
  verifier-1:
    <<: *party
    command: [sh, examples/compose/verifier.sh, verifier-1, hub]
    volumes: ["verifier-1:/data", "board:/board"]
    healthcheck: *hub-health
  verifier-2:
    <<: *party
    command: [sh, examples/compose/verifier.sh, verifier-2]
    volumes: ["verifier-2:/data", "board:/board"]
  verifier-3:
    <<: *party
    command: [sh, examples/compose/verifier.sh, verifier-3]
    volumes: ["verifier-3:/data", "board:/board"]

volumes:
  board:
  chain:
  auditor:
  dashboard:
  owner:
  clinic-1:
  clinic-2:
  clinic-3:
  clinic-4:
  verifier-1:
  verifier-2:
  verifier-3:
