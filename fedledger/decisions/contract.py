"""A client of decision contracts, and the two ways to deploy one: under a certificate, or on one's own."""

import secrets
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fedledger.contracts.bindings import DecisionModelBinding
from fedledger.contracts.chain import Chain, Signer
from fedledger.contracts.governance import ModelRegistry
from fedledger.contracts.sending import Sender
from fedledger.contracts.version1 import tasks_at
from fedledger.decisions.engines import ranges
from fedledger.decisions.engines.fixed_point import BigInts, big_ints, require_within
from fedledger.decisions.model_code import ModelCode, Provenance, creation_code, departures
from fedledger.protocol.decision import Floats
from fedledger.protocol.errors import CheckFailed, NotFound
from fedledger.protocol.task import Address
from fedledger.protocol.units import GAS_CAP

_BATCH_WORDS = 8192  # a batch's working memory is never freed, and memory's price is quadratic


@dataclass(frozen=True)
class Decision:
    scores: list[int]
    salt: bytes
    """Keep it with the inputs: together they open the hash in the log."""
    transaction: str


class DecisionModel(DecisionModelBinding):
    @classmethod
    def deploy_ungoverned(cls, chain: Chain, account: Signer, code: ModelCode) -> DecisionModel:
        def create(runtime: bytes) -> Address:
            address = Sender(chain, account, shared_account=True).send(None, creation_code(runtime)).created
            assert address
            return address

        return cls(chain, create(code.runtime([create(b"\0" + shard) for shard in code.shards])))

    @classmethod
    def deploy_certified(cls, registry: ModelRegistry, owner: Signer, code: ModelCode) -> DecisionModel:
        """Picks up where an interrupted attempt stopped."""
        for shard, address in zip(code.shards, code.registry_shard_addresses(), strict=True):
            if not registry.chain.code(address):
                registry.store_shard(shard).send(owner)
        receipt = registry.publish(code.provenance.task, code.runtime()).send(owner)
        return cls(registry.chain, registry.emitted(receipt)[0].args["model"])

    @cached_property
    def code(self) -> ModelCode:
        return ModelCode.fetch(self.chain, self.address)

    def named_successor(self) -> Address | None:
        address = self.successor()
        return address if int(address, 16) else None

    def integer_scores(self, features: Floats) -> BigInts:
        """Asks the contract, which shows the features to the node."""
        rows = self._arguments(features)
        evaluator = self.code.evaluator
        row_gas = evaluator.execution_gas + (1280 + ranges.GAS_A_FEATURE) * evaluator.inputs
        size = max(1, min(GAS_CAP // 3 // row_gas, _BATCH_WORDS // (2 * evaluator.inputs + evaluator.outputs + 4)))
        answers = [row for at in range(0, len(rows), size) for row in self.predict_batch(rows[at : at + size])]
        return np.array(answers, dtype=object).reshape(len(rows), self.code.voters or evaluator.outputs)

    def log_decision(self, account: Signer, features: Floats) -> Decision:
        """Logs the decision on one row. The transaction's calldata, with the features, is public for ever."""
        (row,) = self._arguments(features[None])
        salt = secrets.token_bytes(32)
        receipt = self.decide(row, salt).send(account, shared_account=True)
        return Decision(list(self.emitted(receipt)[0].args["scores"]), salt, receipt.transaction)

    def _arguments(self, features: Floats) -> list[list[int]]:
        wads = self.code.wads(features)
        require_within(np.abs(wads) < 2.0**255)
        rows: list[list[int]] = big_ints(wads).tolist()
        return rows


def published_model(registry: ModelRegistry, task: int) -> DecisionModel:
    if not (address := registry.published(task)):
        raise NotFound(f"Task {task} has no decision contract. `fedledger status` says how far it has come.")
    return DecisionModel(registry.chain, address)


def require_certified(model: DecisionModel, registry: ModelRegistry) -> Provenance:
    """Raises unless this is the code that the registry deployed under its task's certificate."""
    claimed = model.code.provenance
    if claimed.registry != registry.address or registry.published(claimed.task) != model.address:
        raise CheckFailed(f"{model.address} is not a model of the registry at {registry.address}, whatever it claims.")
    chain, tasks = model.chain, tasks_at(model.chain, registry.tasks())
    origin = Provenance(registry.address, claimed.task, tasks.state(claimed.task).progress.model_digest)
    if found := departures(chain.code(model.address), model.code.shards, origin, tasks.summary(claimed.task).code_hash):
        raise CheckFailed(found[0])
    return origin
