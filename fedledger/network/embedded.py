"""A home's own network: uses the running one, or starts it for as long as it is needed."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from fedledger.files import private_directory, write_private
from fedledger.network.kubo import run_kubo
from fedledger.network.process import Child, free_port
from fedledger.protocol.errors import BadInput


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
    children: list[Child] = field(default_factory=list)
    """None if another command runs this network."""

    def require_running(self) -> None:
        for child in self.children:
            child.require_running()


def chain_directory(home: Path) -> Path:
    return home / "network" / "chain"


def ipfs_directory(home: Path) -> Path:
    return home / "network" / "ipfs"


@contextmanager
def embedded_network(home: Path, options: Options) -> Iterator[Network]:
    directory = private_directory(private_directory(home) / "network")
    announcement = home / "network.json"
    with ExitStack() as stack:
        with FileLock(directory / "starting.lock"):
            try:
                stack.enter_context(FileLock(directory / "running.lock", blocking=False))
            except Timeout:
                if not announcement.exists():
                    raise BadInput(f"The network of {home} is stopping. Try again in a moment.") from None
                urls = json.loads(announcement.read_text())
                network = Network(urls["rpc_url"], urls["ipfs_url"])
            else:
                announcement.unlink(missing_ok=True)
                network = _start(stack, home, options)
                stack.callback(announcement.unlink, missing_ok=True)
                for path in (directory / "last.json", announcement):
                    write_private(path, json.dumps({"rpc_url": network.rpc_url, "ipfs_url": network.ipfs_url}))
        if (options.chain and not network.rpc_url) or (options.ipfs and not network.ipfs_url):
            raise BadInput(f"Another command runs only part of the network of {home}. Stop it, and try again.")
        yield network


def _start(stack: ExitStack, home: Path, options: Options) -> Network:
    last = home / "network" / "last.json"
    last_urls = json.loads(last.read_text()) if last.exists() else {}

    def port(key: str) -> int:
        return free_port(urlsplit(last_urls.get(key) or "").port or 0)

    rpc_port, api_port = options.rpc_port or port("rpc_url"), port("ipfs_url")
    children = []
    with ThreadPoolExecutor(1) as pool:
        node = run_kubo(ipfs_directory(home), api_port, options.swarm_listen, options.swarm_key)
        kubo = pool.submit(stack.enter_context, node) if options.ipfs else None
        if options.chain:
            from fedledger.network.chain import run_chain  # aiohttp is slow to import, and most homes have no chain

            children.append(
                stack.enter_context(run_chain(chain_directory(home), options.rpc_host, rpc_port, options.block_seconds))
            )
        if kubo:
            children.append(kubo.result())
    rpc_host = "127.0.0.1" if options.rpc_host == "0.0.0.0" else options.rpc_host
    return Network(
        f"http://{rpc_host}:{rpc_port}" if options.chain else None,
        f"http://127.0.0.1:{api_port}" if options.ipfs else None,
        children,
    )
