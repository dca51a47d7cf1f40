"""From a home to its consortium's contracts, hubs and blobs."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from urllib.parse import urlsplit

from fedledger.contracts.chain import http_transport
from fedledger.contracts.data import Regression
from fedledger.contracts.governance import Ledger
from fedledger.contracts.money import currency_of
from fedledger.network.process import is_listening
from fedledger.protocol.consortium_file import ConsortiumFile
from fedledger.protocol.task import Address, Participant
from fedledger.protocol.units import Currency
from fedledger.runtime.home import Home
from fedledger.runtime.hosting import (
    IPFS_URL_VARIABLE,
    Network,
    Options,
    embedded_network,
    hosts_chain,
    ipfs_directory,
    operates_hub,
)
from fedledger.runtime.hubs import HubPool
from fedledger.runtime.ledgers import Ledgers, way_to_chain
from fedledger.runtime.stores import Stores
from fedledger.storage.ipfs import BlobStore


@dataclass
class Connection:
    home: Home
    consortium: ConsortiumFile
    _stack: ExitStack
    _network: Network | None = None
    _identities: dict[Address, Participant] = field(default_factory=dict)
    _revision: int | None = None

    @cached_property
    def hubs(self) -> HubPool:
        is_operator = operates_hub(self.home.path)
        return HubPool(self.home, self.consortium, (lambda: self.own_network().local_hub_url) if is_operator else None)

    @cached_property
    def ledgers(self) -> Ledgers:
        home, known = self.home, self.consortium
        own = self.own_network().rpc_url if hosts_chain(home.path) else None
        ledgers = Ledgers.open(known, http_transport(own) if own else way_to_chain(home, known, self.hubs))
        ledgers.current.chain.sponsor = partial(self.hubs.sponsor, ledgers.current)
        self.hubs.follow(ledgers.current)
        return ledgers

    @property
    def ledger(self) -> Ledger:
        """The contracts of today. A task's own are its view's."""
        return self.ledgers.current

    @cached_property
    def currency(self) -> Currency:
        return currency_of(self.ledger)

    @cached_property
    def regression(self) -> Regression:
        return Regression(self.ledger.chain, self.consortium.regression)

    @cached_property
    def store(self) -> Stores:
        has_a_node = operates_hub(self.home.path) or self.consortium.swarm_key
        url = os.environ.get(IPFS_URL_VARIABLE) or (self.own_network().ipfs_url if has_a_node else None)
        if own := BlobStore(url) if url else None:
            own.keep_connected(self.consortium.ipfs_peers)
        return Stores(own, self.hubs, self._former_node)

    def identity(self, account: Address) -> Participant:
        """For a name or a key. Its reputation may be out of date."""
        if account not in self._identities:
            self._identities[account] = self.ledger.consortium.participant(account)
        return self._identities[account]

    def note_revision(self, revision: int) -> None:
        """The consortium's, which rises whenever a key or an admission changes."""
        if revision != self._revision:
            self._revision, self._identities = revision, {}

    def recipients(self, *accounts: Address) -> list[str]:
        return [self.identity(account).encryption_key for account in accounts]

    def revive(self) -> None:
        """After a failure: start the home's own network again if it has gone, and dial the peers again.

        A network that `network up` ran is waited for, since it could not be run again while a command had taken over.
        """
        if network := self._network:
            urls = [url for url in (network.rpc_url, network.ipfs_url, network.local_hub_url) if url]
            is_gone = not any(is_listening(urlsplit(url).port or 0) for url in urls)
            if is_gone and not network.lasting:
                self._stack.close()
                self._network = None
                vars(self).pop("ledgers", None)
        vars(self).pop("store", None)
        self.hubs.renew_access()

    def own_network(self) -> Network:
        if self._network is None:
            path, has_ipfs = self.home.path, bool(os.environ.get(IPFS_URL_VARIABLE))
            needed = Options(chain=hosts_chain(path), ipfs=not has_ipfs, hub=operates_hub(path))
            self._network = self._stack.enter_context(embedded_network(path, needed))
        return self._network

    def _former_node(self) -> BlobStore | None:
        url = self.own_network().ipfs_url if (ipfs_directory(self.home.path) / "repo").exists() else None
        return BlobStore(url) if url else None


@contextmanager
def connect(home: Home, network: Network | None = None) -> Iterator[Connection]:
    """Nothing is started or contacted until it is needed."""
    with ExitStack() as stack:
        yield Connection(home, home.consortium(), stack, network)
