"""Puts a task on the chain, with its money in escrow."""

from dataclasses import dataclass
from pathlib import Path

from fedledger.contracts.money import provide
from fedledger.coordinator.loop import keep_initial_model
from fedledger.coordinator.task_file import TaskFile
from fedledger.models.families import family_of
from fedledger.participant import membership
from fedledger.protocol.aggregation import Weights, digest, sketch
from fedledger.protocol.errors import BadOption, NotAllowed, TooLarge
from fedledger.protocol.spec import MAX_BLOB_BYTES, MAX_SPEC_BYTES, Spec
from fedledger.protocol.task import Address, Phase, Role, Terms
from fedledger.protocol.units import Currency, in_ether
from fedledger.rules import standard
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.connection import Connection
from fedledger.runtime.keys import Keys
from fedledger.runtime.view import TaskView
from fedledger.storage import cid as cids
from fedledger.storage.envelope import size_limit

# Measured by benchmarks/round_gas.py, and rounded up.
_OWNERS_GAS = 500_000
_ROUND_GAS, _GAS_A_TRAINER, _GAS_A_VERIFIER = 150_000, 10_000, 25_000
_PUBLISHING_GAS, _GAS_A_WEIGHT = 1_500_000, 1800


@dataclass(frozen=True)
class Cost:
    """What a task costs its owner at most: the `escrow` and the `bond`, in the smallest units of the `currency`.

    `owners_gas` is the wei for the owner's own transactions, at today's price. `rounds_gas` is the same for the rounds,
    which the verifiers or the hubs pay. `panel` names the verifiers that the proposal accepts.
    """

    escrow: int
    bond: int
    owners_gas: int
    rounds_gas: int
    currency: Currency
    panel: list[str]

    def describe(self) -> list[str]:
        """Returns it in sentences."""
        show = self.currency.show
        money = f"{show(self.escrow)} go into escrow, and a bond of {show(self.bond)}. What is not spent comes back."
        return [
            money if self.escrow + self.bond else "The task is unpaid: it has no rewards and no stakes.",
            f"Gas, at today's price: about {in_ether(self.owners_gas)} to propose, publish and withdraw; and "
            f"{in_ether(self.rounds_gas)} for the rounds, which the verifiers or the hubs pay.",
            f"You accept these verifiers: {', '.join(self.panel)}."
            if self.panel
            else "Once the auditor has appointed verifiers, accept them with `fedledger coordinator accept`.",
        ]


@dataclass(frozen=True)
class Draft:
    """A task that is ready to be proposed. Making it sends nothing."""

    connection: Connection
    terms: Terms
    named: list[Address]
    spec: bytes
    initial: Weights
    cost: Cost

    def propose(self, keys: Keys) -> int:
        ledger = self.connection.ledger
        keep_initial_model(self.connection.home, keys, self.initial)
        self.connection.store.put(self.spec)
        value = provide(ledger, keys.account, self.terms.escrow + self.terms.owner_bond)
        receipt = ledger.tasks.propose(self.terms, self.named, value=value).send(keys.account)
        return int(ledger.tasks.emitted(receipt)[0].args["task"])


def draft(connection: Connection, keys: Keys, task_file: TaskFile, code: Path | None = None) -> Draft:
    spec, offer = task_file.spec(), task_file.terms
    untrained = family_of(spec).learner(code).untrained
    initial = _inherited_model(connection, keys, spec) if spec.predecessor else untrained
    if (size := size_limit(initial)) > MAX_BLOB_BYTES:
        raise TooLarge(f"The model takes {size:,} bytes, and the limit is {MAX_BLOB_BYTES:,}. Use a smaller one.")
    recorded = {"initial_model": digest(initial).hex(), "blob_bytes": size, "rule": standard(task_file.rule)}
    recorded["untrained_sketch"] = sketch(untrained)
    content = spec.model_copy(update=recorded).model_dump_json().encode()
    if len(content) > MAX_SPEC_BYTES:
        raise TooLarge(f"The task's schema takes {len(content):,} bytes, and the limit is {MAX_SPEC_BYTES:,}.")
    terms = offer.terms(cids.of(content), connection.currency)
    connection.ledger.consortium.require_allowed(terms)
    panel = membership.named(connection, offer.panel) or _only_possible_panel(connection, terms.verifiers)
    weights = 0 if spec.model.code else sum(tensor.size for tensor in initial.values())
    price = max(connection.ledger.chain.quote().fees.values())
    round_gas = _ROUND_GAS + _GAS_A_TRAINER * terms.trainers_to_start + _GAS_A_VERIFIER * terms.verifiers
    cost = Cost(
        escrow=terms.escrow,
        bond=terms.owner_bond,
        owners_gas=price * (_OWNERS_GAS + _PUBLISHING_GAS * bool(weights) + _GAS_A_WEIGHT * weights),
        rounds_gas=price * (terms.rounds + 1) * round_gas,
        currency=connection.currency,
        panel=[connection.identity(account).name or account for account in panel],
    )
    return Draft(connection, terms, panel + membership.named(connection, offer.only_trainers), content, initial, cost)


def _only_possible_panel(connection: Connection, size: int) -> list[Address]:
    admitted = membership.admitted_as(connection, Role.VERIFIER)
    return admitted if len(admitted) == size else []


def _inherited_model(connection: Connection, keys: Keys, spec: Spec) -> Weights:
    view = TaskView(connection, spec.predecessor)
    if view.summary.owner != keys.address or view.progress.phase != Phase.CERTIFIED:
        raise NotAllowed(f"Only the owner of task {view.id} can start from its model, and only once that is certified.")
    blobs = TaskBlobs.of(view, keys.secret)
    if (spec.data, spec.model, spec.seed) != (blobs.spec.data, blobs.spec.model, blobs.spec.seed):
        raise BadOption(
            f"To start from the model of task {view.id}, keep its seed, [model] and [data]; or remove `predecessor`."
        )
    return blobs.model(view.progress.model_digest)
