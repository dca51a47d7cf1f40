"""A consortium in which each party is a home, and each running role a process."""

import json
import subprocess
import sys
from contextlib import ExitStack

from eth_account import Account

from fedledger.contracts.chain import Chain
from fedledger.files import write_private
from fedledger.network.anvil import run_anvil
from fedledger.runtime.connection import connect
from fedledger.runtime.home import Home
from fedledger.runtime.keys import development_keys
from fedledger.runtime.view import TaskView
from fedledger.simulation.demo_data import breast_cancer
from tests.commands import call, call_json, start, start_network, stop
from tests.task_driver import funded

GROUPS = {"owner": "coordinator", "auditor": "auditor", "trainer": "trainer", "verifier": "verifier"}


class Consortium(ExitStack):
    """All parties share one IPFS node, which like the chain is a process that tests can kill."""

    def __init__(self, root, monkeypatch, trainers=3, verifiers=3, block_seconds=0, own_node=False):
        """With `own_node`, the chain is a bare anvil, and the parties have keystore files."""
        super().__init__()
        self.root, self.processes = root, {}
        self.callback(lambda: stop(*self.processes.values()))
        self.trainers = [f"trainer-{number}" for number in range(trainers)]
        self.verifiers = [f"verifier-{number}" for number in range(verifiers)]
        self.members = ["owner", *self.trainers, *self.verifiers]
        self._flags = {"chain": ["--no-ipfs", "--block-seconds", block_seconds], "ipfs": ["--no-chain"]}
        self._monkeypatch, self._own_node = monkeypatch, own_node

    def __enter__(self):
        try:
            self._found()
        except BaseException:
            self.close()
            raise
        return self

    def _found(self):
        self._monkeypatch.setenv("FEDLEDGER_IPFS_URL", self.start("ipfs")["ipfs_url"])
        self.addresses = self._keys_on_a_bare_node() if self._own_node else self._keys_on_the_embedded_chain()
        self.treasury = Account.create().address
        self.do("auditor", "deploy", "--name", "Auditor", "--treasury", self.treasury, "--rpc-url", self.rpc_url)
        for name in self.members:
            self.do(name, "register", "--name", name, "--consortium", self.root / "auditor" / "consortium.json")
        self.do("auditor", "admit", *(self.addresses[name] for name in self.members))
        self.do("auditor", "policy", "--min-phase-seconds", 1, "--min-verifiers", len(self.verifiers))
        self.connection = self.enter_context(connect(Home(self.root / "auditor")))
        rows = breast_cancer().sample(frac=1, random_state=0)
        rows[:100].to_csv(self.root / "verification.csv", index=False)
        rows[100:200].to_csv(self.root / "certification.csv", index=False)
        for index, name in enumerate(self.trainers):
            rows[200 + index :: len(self.trainers)].to_csv(self.root / f"{name}.csv", index=False)

    def _keys_on_the_embedded_chain(self):
        self.rpc_url = self.start("chain")["rpc_url"]
        addresses = {name: development_keys(Home(self.root / name)).address for name in ("auditor", *self.members)}
        call("network", "fund", *addresses.values(), "--home", self.root / "chain")
        return addresses

    def _keys_on_a_bare_node(self):
        _, self.rpc_url = self.enter_context(run_anvil(self.root))
        (self.root / "password").write_text("a password")
        self._monkeypatch.setenv("FEDLEDGER_PASSWORD_FILE", str(self.root / "password"))
        accounts = {name: funded(Chain.at(self.rpc_url)) for name in ("auditor", *self.members)}
        for name, account in accounts.items():
            write_private(Home(self.root / name).key_file, json.dumps(account.encrypt("a password", iterations=2)))
        return {name: account.address for name, account in accounts.items()}

    def do(self, name, command, *args, status=0):
        return call_json(GROUPS[name.partition("-")[0]], command, *args, "--home", self.root / name, status=status)

    def propose(self, *init_flags, edits=(), code=()):
        file = self.root / "task.toml"
        file.unlink(missing_ok=True)
        sample = () if code or "--from" in init_flags else (self.root / "verification.csv", "--label", "diagnosis")
        self.do("owner", "init", *sample, *code, "--output", file, "--verifiers", len(self.verifiers), *init_flags)
        for before, after in edits:
            file.write_text(file.read_text().replace(before, after))
        return self.do("owner", "propose", file, *code)["task"]

    def open_task(self, *init_flags, edits=(), joining=None):
        task = self.propose(*init_flags, edits=edits)
        sets = ("--data", self.root / "verification.csv", "--certification-data", self.root / "certification.csv")
        self.do("auditor", "approve", "--task", task, *sets)
        for name in self.verifiers:
            self.do(name, "join", "--task", task)
        for name in self.trainers if joining is None else joining:
            self.join(name, task)
        return TaskView(self.connection, task)

    def join(self, name, task):
        return self.do(name, "join", "--task", task, "--data", self.root / f"{name}.csv")

    def start(self, name):
        if name in self._flags:
            self.processes[name], announced = start_network(self.root / name, *self._flags[name])
            return announced
        command = [
            GROUPS[name.partition("-")[0]],
            "run",
            "--home",
            self.root / name,
            *["--decide"] * (name == "auditor"),
        ]
        self.processes[name] = start(*command, log=self.root / f"{name}.log")

    def kill(self, name):
        self.processes[name].kill()
        self.processes.pop(name).wait()

    def finish(self):
        """Waits until every running role has ended by itself."""
        for name in [name for name in self.processes if name not in self._flags]:
            try:
                status = self.processes[name].wait(300)
            except subprocess.TimeoutExpired:
                print(*(f"{log.name}:\n{log.read_text()[-1500:]}" for log in self.root.glob("*.log")), file=sys.stderr)
                raise
            assert status == 0, (self.root / f"{name}.log").read_text()
            del self.processes[name]

    def run_everyone(self):
        for name in ("auditor", *self.members):
            self.start(name)
        self.finish()
