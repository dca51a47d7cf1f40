"""Whether the code at an address is a certified model."""

from contextlib import ExitStack
from dataclasses import dataclass

from fedledger.arguments import PathLike, home_path
from fedledger.contracts.chain import Chain
from fedledger.contracts.governance import ModelRegistry
from fedledger.decisions.contract import DecisionModel, require_certified
from fedledger.protocol.errors import BadOption
from fedledger.protocol.task import Address
from fedledger.runtime.addresses import checked_address
from fedledger.runtime.connection import connect
from fedledger.runtime.home import Home


@dataclass(frozen=True)
class Verified:
    """A certified `contract`, with its `task`, its `model_digest` in hex, its `status` and any `successor`."""

    contract: Address
    task: int
    model_digest: str
    status: str
    successor: Address | None


def verify(
    contract: str, *, home: PathLike | None = None, rpc_url: str | None = None, registry: str | None = None
) -> Verified:
    """Raises CheckFailed unless the code at an address is a model that the consortium's auditor certified.

    Args:
        contract: The address to check.
        home: A home of the consortium. By default FEDLEDGER_HOME, or else ~/.fedledger.
        rpc_url: A node of the chain, for someone who has no home.
        registry: With `rpc_url`, the address of the consortium's model registry.
    """
    if bool(rpc_url) != bool(registry):
        raise BadOption("Give both `rpc_url` and `registry`, or neither.")
    with ExitStack() as stack:
        if rpc_url and registry:
            trusted = ModelRegistry(Chain.at(rpc_url), checked_address(registry))
            model = DecisionModel(trusted.chain, checked_address(contract))
        else:
            ledgers = stack.enter_context(connect(Home(home_path(home)))).ledgers
            model = DecisionModel(ledgers.current.chain, checked_address(contract))
            trusted = ledgers.of(model.code.provenance.task)[0].registry
        origin = require_certified(model, trusted)
        return Verified(
            model.address, origin.task, origin.model_digest.hex(), model.status().words, model.named_successor()
        )
