"""From a consortium's file to its contracts."""

import os
from dataclasses import dataclass
from typing import Any

from fedledger.contracts import version1
from fedledger.contracts.chain import Chain, Transport, http_transport
from fedledger.contracts.governance import CONTRACTS_VERSION, Consortium, Hubs, Ledger, ModelRegistry, Tasks
from fedledger.protocol.consortium_file import ConsortiumFile
from fedledger.protocol.errors import BadOption, Unavailable, require_version
from fedledger.runtime.home import Home
from fedledger.runtime.hubs import HubPool, first
from fedledger.web_client import NoAnswer

RPC_URL_VARIABLE = "FEDLEDGER_RPC_URL"


@dataclass(frozen=True)
class Ledgers:
    known: ConsortiumFile
    current: Ledger
    earlier: Ledger | None

    @classmethod
    def open(cls, known: ConsortiumFile, transport: Transport) -> Ledgers:
        chain = Chain(transport, known.confirmations)
        if chain.id != known.chain_id:
            raise BadOption(
                f"The node serves chain {chain.id}, and the consortium is on chain {known.chain_id}. Check its URL."
            )
        consortium, old = Consortium(chain, known.consortium), known.earlier
        require_version("The consortium's contracts", consortium.version(), CONTRACTS_VERSION)
        if not known.hub_list:
            return cls(known, version1.ledger_at(chain, known.consortium, known.tasks, known.registry), None)
        current = Ledger(
            chain,
            consortium,
            Tasks(chain, known.tasks),
            ModelRegistry(chain, known.registry),
            Hubs(chain, known.hub_list),
        )
        return cls(known, current, version1.ledger_at(chain, old.consortium, old.tasks, old.registry) if old else None)

    def of(self, task: int) -> tuple[Ledger, int]:
        """The contracts that hold a task, and the block before they were deployed."""
        if self.earlier and self.known.earlier and 0 < task <= self.known.earlier.last_task:
            return self.earlier, self.known.earlier.deployed_block
        return self.current, self.known.deployed_block


def way_to_chain(home: Home, known: ConsortiumFile, pool: HubPool) -> Transport:
    """The home's own node if it has one. Otherwise the consortium's open node, and the hubs when that fails."""
    if url := os.environ.get(RPC_URL_VARIABLE) or (home.node_url_file.exists() and home.node_url_file.read_text()):
        return http_transport(url.strip())
    direct = http_transport(known.rpc_url) if known.rpc_url else None

    def transport(method: str, params: list[Any]) -> Any:
        try:
            if direct:
                return direct(method, params)
        except NoAnswer:
            if not [hub for hub in pool.others() if hub.hub.url != known.rpc_url]:
                raise
        try:
            return first(pool.others(), lambda hub: hub.rpc(method, params))
        except Unavailable:
            if not (own := pool.own()):  # last, since asking for it may start the home's network
                raise
        return own[0].rpc(method, params)

    return transport
