"""A home's own network: the embedded chain, a Kubo node and a hub. A command uses the running one, or starts it."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlsplit

from filelock import FileLock, Timeout
from pydantic import Field

from fedledger.files import private_directory, write_private
from fedledger.network import kubo
from fedledger.network.process import free_port, listener, supervised
from fedledger.protocol.errors import NotAllowed, Unavailable
from fedledger.protocol.records import Record, parse
from fedledger.runtime.home import Home
from fedledger.web_client import without_secrets

IPFS_URL_VARIABLE = "FEDLEDGER_IPFS_URL"

_LONGEST_LOAN = 20


class Options(Record):
    format: int = 2
    chain: bool = True
    ipfs: bool = True
    hub: bool = True
    """It needs IPFS: this node, or the one that the environment names."""
    rpc_host: str = "127.0.0.1"
    rpc_port: int = Field(default=0, ge=0, lt=2**16)
    """Of the plain door, to the chain and the hub. Zero is the last run's."""
    block_seconds: float = Field(default=0, ge=0)
    swarm_listen: str | None = None
    hub_url: str | None = None
    """Where members reach the hub over TLS."""
    hub_listen: str | None = None
    certificate: Path | None = None
    certificate_key: Path | None = None


@dataclass(frozen=True)
class Network:
    rpc_url: str | None
    ipfs_url: str | None
    """With the node's password."""
    ipfs_id: str | None
    ipfs_peer: str | None
    """Where other nodes reach this one, if it listens."""
    hub_url: str | None = None
    local_hub_url: str | None = None
    hub_certificate: str = ""
    """The one that members pin, as DER in hex."""
    sponsor: str | None = None
    """The address from which the hub pays members' gas."""
    lasting: bool = False
    """Whether `network up` runs it, and not a command that needs it for a while."""

    def announcement(self) -> dict[str, str | None]:
        """What may be shown."""
        shown = {name: getattr(self, name) for name in ("rpc_url", "ipfs_id", "ipfs_peer", "hub_url", "sponsor")}
        return shown | {"ipfs_url": self.ipfs_url and without_secrets(self.ipfs_url)}

    def wait(self) -> NoReturn:
        """Until the process is interrupted."""
        while True:
            time.sleep(3600)


def chain_directory(home: Path) -> Path:
    return home / "network" / "chain"


def ipfs_directory(home: Path) -> Path:
    return home / "network" / "ipfs"


def hub_directory(home: Path) -> Path:
    return home / "network" / "hub"


def hosting_marker(home: Path) -> Path:
    return chain_directory(home) / "hosts-consortium"


def operating_marker(home: Path) -> Path:
    """Written once the home's Kubo node is in the consortium's swarm."""
    return hub_directory(home) / "operates-hub"


def hosts_chain(home: Path) -> bool:
    """Whether the home's consortium lives on the home's own embedded chain."""
    return hosting_marker(home).exists()


def operates_hub(home: Path) -> bool:
    return hosts_chain(home) or operating_marker(home).exists()


def fix_ports(home: Path, options: Options) -> None:
    """Others rely on them from now on, so whatever starts this home's network does so in the same way."""
    write_private(home / "network" / "options.json", options.model_dump_json(indent=1))


@contextmanager
def embedded_network(home: Path, options: Options, lasting: bool = False) -> Iterator[Network]:
    """Unless it is to be `lasting`, the options say only which parts are needed, and the rest is as it was fixed."""
    directory = private_directory(private_directory(home) / "network")
    announcement = home / "network.json"
    changing = FileLock(directory / "changing.lock")
    with ExitStack() as stack:
        borrowers, is_own = stack.enter_context((directory / "borrowers.lock").open("w")), True
        with changing:
            try:
                stack.enter_context(FileLock(directory / "running.lock", blocking=False))
            except Timeout:
                if lasting:
                    raise NotAllowed(f"The network of {home} is already running.") from None
                network, is_own = _borrowed(home, options), False
                fcntl.flock(borrowers, fcntl.LOCK_SH)
            else:
                announcement.unlink(missing_ok=True)
                network = _start(stack, home, options if lasting else _as_fixed(home, options), lasting)
                stack.callback(announcement.unlink, missing_ok=True)
                for path in (directory / "last.json", announcement):
                    write_private(path, json.dumps(vars(network)))
        yield network

        # Other commands may be using this network. Those that outlast the wait start it again by themselves.
        give_up = time.monotonic() + _LONGEST_LOAN
        while is_own and time.monotonic() < give_up:
            with changing, suppress(BlockingIOError):
                fcntl.flock(borrowers, fcntl.LOCK_EX | fcntl.LOCK_NB)
                stack.close()
                return
            time.sleep(0.05)


def fixed_options(home: Path) -> Options | None:
    path = home / "network" / "options.json"
    return parse(Options, path.read_bytes(), str(path)) if path.exists() else None


def _as_fixed(home: Path, needed: Options) -> Options:
    fixed = fixed_options(home) or needed
    return fixed.model_copy(update={part: True for part in ("chain", "ipfs", "hub") if getattr(needed, part)})


def _borrowed(home: Path, options: Options) -> Network:
    try:
        network = Network(**json.loads((home / "network.json").read_text()))
    except FileNotFoundError:
        raise Unavailable(f"The network of {home} is stopping. Try again in a moment.") from None
    if (options.chain and not network.rpc_url) or (options.ipfs and not network.ipfs_url):
        raise NotAllowed(f"Another command runs only part of the network of {home}. Stop it, and try again.")
    if options.ipfs and _swarm_key(home) not in (None, kubo.swarm_key_of(ipfs_directory(home))):
        raise NotAllowed(
            f"The IPFS node of {home} was started before the home joined its consortium. Restart `network up`."
        )
    return network


def _swarm_key(home: Path) -> str | None:
    return Home(home).consortium().swarm_key if Home(home).consortium_file.exists() else None


def _start(stack: ExitStack, home: Path, options: Options, lasting: bool) -> Network:
    last = home / "network" / "last.json"
    last_urls = json.loads(last.read_text()) if last.exists() else {}
    door_port, api_port = (
        urlsplit(next(filter(None, map(last_urls.get, names)), "")).port or 0
        for names in (("local_hub_url", "rpc_url"), ("ipfs_url",))
    )
    ipfs, own_url = ipfs_directory(home), None
    if options.ipfs:
        own_url = f"http://{kubo.credentials(ipfs)}@127.0.0.1:{(api_port := free_port(api_port))}"
    store_url = (os.environ.get(IPFS_URL_VARIABLE) or own_url) if options.hub else None
    hub = None
    if options.chain or store_url:
        from fedledger.runtime.operating import Operator  # aiohttp is slow to import, and most homes serve nothing

        port = (
            options.rpc_port
            or (fixed.rpc_port if (fixed := fixed_options(home)) else 0)
            or (door_port if _is_relied_on(home) else free_port(door_port))
        )
        hub = Operator(
            Home(home), options, stack.enter_context(listener(options.rpc_host, port, "The network", "rpc_port"))
        )
    swarm_key = _swarm_key(home) or (hub.swarm_key() if hub and options.ipfs else None)
    with ThreadPoolExecutor(1) as pool:
        node = supervised(partial(kubo.run_kubo, ipfs, api_port, options.swarm_listen, swarm_key))
        starting = pool.submit(copy_context().run, stack.enter_context, node) if options.ipfs else None
        served = stack.enter_context(hub.serving(store_url)) if hub else {}
        if starting:
            starting.result()
    if hub and lasting:
        fix_ports(home, options.model_copy(update={"rpc_port": hub.port}))
    peer_id = kubo.initialise(ipfs) if options.ipfs else None
    peer = f"{options.swarm_listen}/p2p/{peer_id}" if options.swarm_listen and peer_id else None
    return Network(
        **{"rpc_url": None, "ipfs_url": own_url, "ipfs_id": peer_id, "ipfs_peer": peer, **served}, lasting=lasting
    )


def _is_relied_on(home: Path) -> bool:
    """Whether other homes' files may name this one's port. Only a simulation tells its parties anew each time."""
    keyed = Home(home).key_file.exists() and "development_key" not in Home(home).stored_key()
    return bool(fixed_options(home)) or (keyed and hosts_chain(home))
