"""What a home's hub is given to serve, and its peering with the other hubs."""

import os
import re
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from typing import Any
from urllib.parse import urlsplit

from fedledger.contracts.binding import FORMER_CONTRACTS
from fedledger.contracts.chain import Transport
from fedledger.contracts.feed import EventFeed
from fedledger.contracts.governance import Ledger
from fedledger.files import private_directory, write_private
from fedledger.hub import certificates
from fedledger.hub.client import HubClient, Swarm
from fedledger.hub.server import Backing
from fedledger.hub.serving import Doors, serving
from fedledger.network import kubo
from fedledger.network.gateway import faucet_key
from fedledger.network.process import listener
from fedledger.protocol.errors import BadOption, FedledgerError, Unavailable
from fedledger.protocol.signatures import Domain, address_of
from fedledger.protocol.task import Cid
from fedledger.runtime import hosting
from fedledger.runtime.home import Home
from fedledger.runtime.hosting import Options
from fedledger.runtime.hubs import HubPool, first
from fedledger.runtime.ledgers import Ledgers, way_to_chain
from fedledger.storage.ipfs import BlobStore
from fedledger.web_client import is_bare

_PEERING_SECONDS = 10


class Operator:
    def __init__(self, home: Home, options: Options, door: socket.socket) -> None:
        self._home, self._options, self._door = home, options, door
        self.port: int = door.getsockname()[1]
        self._directory = hosting.hub_directory(home.path)
        self._embedded: Transport | None = None
        # The home may found a consortium, or upgrade it, while its hub runs.
        self._ledgers_as_of, self._domain_as_of = lru_cache(1)(self._open_ledgers), lru_cache(1)(self._read_domain)

    def swarm_key(self) -> str | None:
        """A member that starts its first hub gets it from another."""
        home = self._home
        if not self._options.hub_url or hosting.operates_hub(home.path) or not home.consortium_file.exists():
            return None
        return first(self._pool().others(), HubClient.swarm).key

    @contextmanager
    def serving(self, store_url: str | None) -> Iterator[dict[str, Any]]:
        """Yields its part of the announcement."""
        options, home = self._options, self._home.path
        url = f"http://{'127.0.0.1' if options.rpc_host == '0.0.0.0' else options.rpc_host}:{self.port}"
        told: dict[str, Any] = {"rpc_url": url if options.chain else None}
        with ExitStack() as stack:
            doors, store, backing = Doors(self._door, None), BlobStore(store_url) if store_url else None, None
            if store:
                backing = partial(self._backing, store)
                told |= {"hub_url": url, "local_hub_url": url, "sponsor": address_of(self._sponsor_key())}
            if options.hub_url:
                if not store:
                    raise BadOption("A hub keeps its blobs in IPFS, so `hub_url` needs that.")
                doors, pinned = self._secured(stack, options.hub_url)
                told |= {"hub_url": options.hub_url, "hub_certificate": pinned.hex()}
            chain = (hosting.chain_directory(home), options.block_seconds) if options.chain else None
            stack.enter_context(serving(doors, chain, backing))
            if store:
                stack.callback((stopping := threading.Event()).set)
                threading.Thread(target=self._keep_peering, args=(store, stopping), daemon=True).start()
            if options.hub_url and self._home.consortium_file.exists():
                write_private(hosting.operating_marker(home), "")
            yield told

    def _secured(self, stack: ExitStack, url: str) -> tuple[Doors, bytes]:
        options = self._options
        found = re.fullmatch(r"https://([\w.-]+)(?::(\d{1,5}))?/?", url, re.ASCII)
        listen = re.fullmatch(r"([\w.-]+):(\d{1,5})", options.hub_listen or "", re.ASCII)
        if not found or not is_bare(url) or bool(options.hub_listen) != bool(listen):
            raise BadOption("`hub_url` takes https://HOST or https://HOST:PORT, and `hub_listen` takes ADDRESS:PORT.")
        is_local = found[1] == "localhost" or found[1].startswith("127.")
        host, port = listen.groups() if listen else (found[1] if is_local else "0.0.0.0", found[2] or 443)
        file, pinned = (
            (options.certificate, b"")
            if options.certificate
            else certificates.own_certificate(self._directory, found[1])
        )
        context = certificates.server_context(file, options.certificate_key)
        return Doors(
            self._door, (stack.enter_context(listener(host, int(port), "The hub", "hub_listen")), context)
        ), pinned

    def _backing(self, store: BlobStore, embedded: Transport | None) -> Backing:
        self._embedded = embedded
        return Backing(
            directory=private_directory(self._directory),
            domain=lambda: self._domain_as_of(self._file_version()),
            chain=lambda: self._ledgers().current.chain,
            ledger=self._current,
            erased=self._erased,
            store=store,
            swarm=self._swarm,
            sponsor_key=self._sponsor_key(),
        )

    def _file_version(self) -> int:
        try:
            return self._home.consortium_file.stat().st_mtime_ns
        except FileNotFoundError:
            raise Unavailable("Its home belongs to no consortium yet.") from None

    def _read_domain(self, version: int) -> Domain:
        return Domain(self._home.consortium().chain_id, self._home.address())

    def _ledgers(self) -> Ledgers:
        return self._ledgers_as_of(self._file_version())

    def _open_ledgers(self, version: int) -> Ledgers:
        known = self._home.consortium()
        own = self._embedded if hosting.hosts_chain(self._home.path) else None
        return Ledgers.open(known, own or way_to_chain(self._home, known, self._pool()))

    def _current(self) -> Ledger:
        if (ledger := self._ledgers().current).version == 1:
            raise Unavailable(FORMER_CONTRACTS)
        return ledger

    def _pool(self) -> HubPool:
        return HubPool(self._home, self._home.consortium(), own_url=lambda: None)

    def _erased(self, task: int) -> set[Cid]:
        ledger, first_block = self._ledgers().of(task)
        return EventFeed(first_block, task).read(ledger.tasks).erased_updates(ledger.tasks.summary(task).trainers)

    def _sponsor_key(self) -> bytes:
        """It holds only what the operator gives it for gas.

        On the embedded chain, where coin is free, it is the faucet.
        """
        if self._options.chain and not self._home.node_url_file.exists():
            return faucet_key(hosting.chain_directory(self._home.path))
        if not (path := self._directory / "sponsor.key").exists():
            write_private(path, secrets.token_hex(32))
        return bytes.fromhex(path.read_text())

    def _swarm(self) -> Swarm:
        if os.environ.get(hosting.IPFS_URL_VARIABLE):
            raise Unavailable("It uses an IPFS node that it does not run, and has no key to give.")
        ipfs, port = hosting.ipfs_directory(self._home.path), re.search(r"/tcp/\d+", self._options.swarm_listen or "")
        return Swarm(key=kubo.swarm_key_of(ipfs), peer=f"{port[0]}/p2p/{kubo.initialise(ipfs)}" if port else None)

    def _keep_peering(self, store: BlobStore, stopping: threading.Event) -> None:
        pause = 1.0
        while not stopping.wait(pause):
            pause = _PEERING_SECONDS
            with suppress(FedledgerError, OSError, RuntimeError):
                (pool := self._pool()).follow(self._current())
                store.keep_connected(self._home.consortium().ipfs_peers)
                for hub in pool.others():
                    with suppress(FedledgerError):
                        if peer := hub.swarm().peer:
                            store.keep_connected([f"/dns4/{urlsplit(hub.hub.url).hostname}{peer}"])
