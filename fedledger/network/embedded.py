"""A home's own network: uses the running one, or starts it for as long as it is needed."""

import fcntl
import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from fedledger.files import private_directory, write_private
from fedledger.network.kubo import initialise, run_kubo, swarm_key_of
from fedledger.network.process import Child, free_port
from fedledger.protocol.errors import NotAllowed, Unavailable

_LONGEST_LOAN = 20


@dataclass(frozen=True)
class Options:
    chain: bool = True
    ipfs: bool = True
    rpc_host: str = "127.0.0.1"
    rpc_port: int = 0
    """Zero reuses the last run's port if it is free, so that other homes' consortium files stay right."""
    block_seconds: float = 0
    swarm_listen: str | None = None
    swarm_key: str | None = None


@dataclass(frozen=True)
class Network:
    rpc_url: str | None
    ipfs_url: str | None
    ipfs_id: str | None
    ipfs_peer: str | None
    """Where other nodes reach this one, if it listens."""
    children: list[Child] = field(default_factory=list)
    """None if another command runs this network."""

    def announcement(self) -> dict[str, str | None]:
        return {name: value for name, value in vars(self).items() if name != "children"}

    def require_running(self) -> None:
        for child in self.children:
            child.require_running()

    def wait(self) -> NoReturn:
        """Until one of its programs stops, which raises Unavailable."""
        while True:
            self.require_running()
            time.sleep(1)


def chain_directory(home: Path) -> Path:
    return home / "network" / "chain"


def ipfs_directory(home: Path) -> Path:
    return home / "network" / "ipfs"


def hosting_marker(home: Path) -> Path:
    return chain_directory(home) / "hosts-consortium"


def hosts_chain(home: Path) -> bool:
    """Whether the home's consortium lives on the home's own embedded chain."""
    return hosting_marker(home).exists()


@contextmanager
def embedded_network(home: Path, options: Options) -> Iterator[Network]:
    directory = private_directory(private_directory(home) / "network")
    announcement = home / "network.json"
    changing = FileLock(directory / "changing.lock")
    with ExitStack() as stack:
        borrowers = stack.enter_context((directory / "borrowers.lock").open("w"))
        with changing:
            try:
                stack.enter_context(FileLock(directory / "running.lock", blocking=False))
            except Timeout:
                network = _borrowed(home, options)
                fcntl.flock(borrowers, fcntl.LOCK_SH)
            else:
                announcement.unlink(missing_ok=True)
                network = _start(stack, home, options)
                stack.callback(announcement.unlink, missing_ok=True)
                for path in (directory / "last.json", announcement):
                    write_private(path, json.dumps(network.announcement()))
        yield network

        # Other commands may be using this network. Those that outlast the wait start it again by themselves.
        give_up = time.monotonic() + _LONGEST_LOAN
        while network.children and time.monotonic() < give_up:
            with changing, suppress(BlockingIOError):
                fcntl.flock(borrowers, fcntl.LOCK_EX | fcntl.LOCK_NB)
                stack.close()
                return
            time.sleep(0.05)


def _borrowed(home: Path, options: Options) -> Network:
    try:
        network = Network(**json.loads((home / "network.json").read_text()))
    except FileNotFoundError:
        raise Unavailable(f"The network of {home} is stopping. Try again in a moment.") from None
    if (options.chain and not network.rpc_url) or (options.ipfs and not network.ipfs_url):
        raise NotAllowed(f"Another command runs only part of the network of {home}. Stop it, and try again.")
    if options.ipfs and options.swarm_key not in (None, swarm_key_of(ipfs_directory(home))):
        raise NotAllowed(
            f"The IPFS node of {home} was started before the home joined its consortium. Restart `network up`."
        )
    return network


def _start(stack: ExitStack, home: Path, options: Options) -> Network:
    last = home / "network" / "last.json"
    last_urls = json.loads(last.read_text()) if last.exists() else {}

    def port(key: str) -> int:
        return free_port(urlsplit(last_urls.get(key) or "").port or 0)

    rpc_port, api_port = options.rpc_port or port("rpc_url"), port("ipfs_url")
    children = []
    with ThreadPoolExecutor(1) as pool:
        node = run_kubo(ipfs_directory(home), api_port, options.swarm_listen, options.swarm_key)
        kubo = pool.submit(copy_context().run, stack.enter_context, node) if options.ipfs else None
        if options.chain:
            from fedledger.network.chain import run_chain  # aiohttp is slow to import, and most homes have no chain

            children.append(
                stack.enter_context(run_chain(chain_directory(home), options.rpc_host, rpc_port, options.block_seconds))
            )
        if kubo:
            children.append(kubo.result())
    rpc_host = "127.0.0.1" if options.rpc_host == "0.0.0.0" else options.rpc_host
    peer_id = initialise(ipfs_directory(home)) if options.ipfs else None
    return Network(
        f"http://{rpc_host}:{rpc_port}" if options.chain else None,
        f"http://127.0.0.1:{api_port}" if options.ipfs else None,
        peer_id,
        f"{options.swarm_listen}/p2p/{peer_id}" if options.swarm_listen and peer_id else None,
        children,
    )
