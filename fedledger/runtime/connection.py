"""From a home to its consortium's contracts and its own IPFS node."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import urlsplit

from fedledger.contracts.chain import Chain
from fedledger.contracts.data import Regression
from fedledger.contracts.governance import CONTRACTS_VERSION, Consortium, Ledger, ModelRegistry, Tasks
from fedledger.network.embedded import Network, Options, embedded_network, hosts_chain
from fedledger.network.process import is_listening
from fedledger.protocol.errors import BadOption, require_version
from fedledger.protocol.task import Address, Participant
from fedledger.runtime.home import ConsortiumFile, Home
from fedledger.storage.ipfs import BlobStore

IPFS_URL_VARIABLE = "FEDLEDGER_IPFS_URL"
RPC_URL_VARIABLE = "FEDLEDGER_RPC_URL"


@dataclass
class Connection:
    home: Home
    consortium: ConsortiumFile
    _stack: ExitStack
    _network: Network | None = None
    _identities: dict[Address, Participant] = field(default_factory=dict)

    @cached_property
    def ledger(self) -> Ledger:
        known = self.consortium
        url = self.own_network().rpc_url if hosts_chain(self.home.path) else os.environ.get(RPC_URL_VARIABLE)
        chain = Chain.at(url or known.rpc_url, known.confirmations)
        if chain.id != known.chain_id:
            raise BadOption(
                f"The node serves chain {chain.id}, and the consortium is on chain {known.chain_id}. Check its URL."
            )
        ledger = Ledger(
            chain, Consortium(chain, known.consortium), Tasks(chain, known.tasks), ModelRegistry(chain, known.registry)
        )
        require_version("The consortium's contracts", ledger.consortium.version(), CONTRACTS_VERSION)
        return ledger

    @cached_property
    def regression(self) -> Regression:
        return Regression(self.ledger.chain, self.consortium.regression)

    @cached_property
    def store(self) -> BlobStore:
        store = BlobStore(os.environ.get(IPFS_URL_VARIABLE) or self.own_network().ipfs_url or "")
        store.keep_connected(self.consortium.ipfs_peers)
        return store

    def identity(self, account: Address) -> Participant:
        """For a name or an encryption key, which never change. The other fields may be out of date."""
        if account not in self._identities:
            self._identities[account] = self.ledger.consortium.participant(account)
        return self._identities[account]

    def recipients(self, *accounts: Address) -> list[str]:
        return [self.identity(account).encryption_key for account in accounts]

    def revive(self) -> None:
        """After a failure: start the home's own network again if it has gone, and dial the peers again."""
        urls = [self._network.rpc_url, self._network.ipfs_url] if self._network else []
        if not all(is_listening(urlsplit(url).port or 0) for url in urls if url):
            self._stack.close()
            self._network = None
            vars(self).pop("ledger", None)
        vars(self).pop("store", None)
        _ = self.store

    def own_network(self) -> Network:
        if self._network is None:
            options = Options(chain=hosts_chain(self.home.path), swarm_key=self.consortium.swarm_key)
            self._network = self._stack.enter_context(embedded_network(self.home.path, options))
        return self._network


@contextmanager
def connect(home: Home, network: Network | None = None) -> Iterator[Connection]:
    """Nothing is started or contacted until it is needed."""
    with ExitStack() as stack:
        yield Connection(home, home.consortium(), stack, network)
