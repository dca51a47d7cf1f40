"""A private Kubo node: no public network, no discovery and no telemetry."""

import json
import os
import re
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fedledger.files import private_directory, write_private
from fedledger.network import programs
from fedledger.network.process import Child, listener
from fedledger.protocol.errors import Unavailable

_PRIVATE: dict[str, Any] = {
    "Addresses.Gateway": [],
    "AutoConf.Enabled": False,
    "AutoNAT.ServiceMode": "disabled",
    "AutoTLS.Enabled": False,
    "Bootstrap": [],
    "DNS.Resolvers": {},
    "Discovery.MDNS.Enabled": False,
    "HTTPRetrieval.Enabled": False,
    # With no routing, asking every connected peer is the only way to find a blob.
    "Internal.Bitswap.BroadcastControl.Enable": False,
    "Ipns.DelegatedPublishers": [],
    "Plugins.Plugins.telemetry": {"Disabled": True},
    "Provide.Enabled": False,
    "Routing.DelegatedRouters": [],
    "Routing.Type": "none",
    "Swarm.DisableNatPortMap": True,
    "Swarm.EnableHolePunching": False,
    "Swarm.RelayClient.Enabled": False,
    "Swarm.RelayService.Enabled": False,
    "Swarm.Transports.Network": {
        "TCP": True,
        "QUIC": False,
        "Relay": False,
        "WebRTCDirect": False,
        "WebTransport": False,
        "Websocket": False,
    },
    "Version.SwarmCheckEnabled": False,
}


def new_swarm_key() -> str:
    return secrets.token_hex(32)


def swarm_key_of(directory: Path) -> str:
    return (directory / "repo" / "swarm.key").read_text().split()[-1]


def credentials(directory: Path) -> str:
    """The user and password of the node's RPC, as they stand in a URL."""
    if not (path := directory / "password").exists():
        write_private(path, secrets.token_hex(16))
    return f"fedledger:{path.read_text()}"


def initialise(directory: Path) -> str:
    """Make the node's repository if there is none, and return its peer id."""
    repository = private_directory(directory) / "repo"
    if not repository.exists():
        draft = directory / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        command = [str(programs.kubo()), "init", "--empty-repo", "--profile=test,autoconf-off"]
        result = subprocess.run(command, env=os.environ | _environment(draft), capture_output=True, text=True)
        if result.returncode:
            raise Unavailable(f"Kubo could not make its repository in {directory}: {result.stderr.strip()}")
        _write_swarm_key(draft, new_swarm_key())
        draft.rename(repository)
    return str(json.loads((repository / "config").read_text())["Identity"]["PeerID"])


@contextmanager
def run_kubo(directory: Path, api_port: int, listen: str | None, swarm_key: str | None) -> Iterator[Child]:
    """`listen` is a multiaddress for peers; without one, the node only dials out. The RPC stays on loopback."""
    initialise(directory)
    if address := re.match(r"/ip4/([^/]+)/tcp/(\d+)", listen or ""):
        listener(address[1], int(address[2]), "IPFS", "listen").close()  # Kubo would share a port that is taken
    repository = directory / "repo"
    if swarm_key:
        _write_swarm_key(repository, swarm_key)
    config = json.loads((repository / "config").read_text())
    addresses = {"Addresses.API": f"/ip4/127.0.0.1/tcp/{api_port}", "Addresses.Swarm": [listen] if listen else []}
    # Without this, any user of the machine could unpin blobs and rewrite the configuration.
    guard = {
        "API.Authorizations": {"home": {"AuthSecret": f"basic:{credentials(directory)}", "AllowedPaths": ["/api/v0"]}}
    }
    for key, value in (_PRIVATE | addresses | guard).items():
        *parents, name = key.split(".")
        section = config
        for parent in parents:
            section[parent] = section.get(parent) or {}
            section = section[parent]
        section[name] = value
    write_private(repository / "config", json.dumps(config, indent=1))

    log = directory / "kubo.log"
    with Child("Kubo", [programs.kubo(), "daemon"], log, _environment(repository)) as child:
        child.wait_until(lambda: b"Daemon is ready" in log.read_bytes())
        yield child


def _write_swarm_key(repository: Path, key: str) -> None:
    write_private(repository / "swarm.key", f"/key/swarm/psk/1.0.0/\n/base16/\n{key}\n")


def _environment(repository: Path) -> dict[str, str]:
    return {"IPFS_PATH": str(repository), "LIBP2P_FORCE_PNET": "1", "IPFS_TELEMETRY": "off"}
