"""What a finished simulation came to, read from the chain and IPFS."""

import json
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from fedledger.predicting.model import Model
from fedledger.predicting.published import fetch_model
from fedledger.protocol.accounts import accounts
from fedledger.protocol.errors import NotFound
from fedledger.protocol.findings import Evaluation
from fedledger.protocol.history import Round
from fedledger.protocol.task import Address, Phase, Role
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.connection import connect
from fedledger.runtime.keys import development_keys
from fedledger.runtime.view import TaskView
from fedledger.sandbox import ALLOWANCE
from fedledger.simulation.plan import Run
from fedledger.trainer.results import SiteResult, stored_result


@dataclass(frozen=True)
class RoundOutcome:
    """A `round`'s `seconds` and `gas`, and each trainer's entry in `scores` and `reasons`."""

    round: int
    seconds: float
    gas: int
    scores: list[int | None]
    """By trainer, its share of the pay in ten-thousandths; none for one that was not judged."""
    reasons: list[str | None]


@dataclass(frozen=True)
class PartyOutcome:
    """How a simulated party fared. `reward`, `slashed` and `balance_change` are in wei."""

    name: str
    address: Address
    fault: str | None
    rows: int
    standing: str
    reward: int
    slashed: int
    balance_change: int
    """With gas, and any stake that is still locked."""


class Metrics(Mapping[str, float]):
    """The model's results on the certification set, by name, such as accuracy, auroc or r2.

    `evaluation` also has their intervals and the results by group. It is None if the model was never tested.
    """

    def __init__(self, evaluation: Evaluation | None) -> None:
        self.evaluation = evaluation
        self._values = {name: figure.value for name, figure in evaluation.figures.items()} if evaluation else {}

    def __getitem__(self, name: str) -> float:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Metrics({self._values})"


@dataclass(frozen=True)
class Simulation:
    """What a simulation came to.

    Example:
        run = fedledger.simulate("patients.csv", label="diagnosis", rounds=5)
        accuracy, paid = run.metrics["accuracy"], [trainer.reward for trainer in run.trainers]
        run.model.save("model.zip")

    Attributes:
        task: Its number in the home's consortium.
        contract: The decision contract's address. If it is None, `reason` says why.
        model_digest: The SHA-256 of the final weights as safetensors.
        epsilon: Each trainer's privacy budget, or None if no noise was added.
        metrics: The results on the certification set.
        rounds: Each round's time, gas, scores and reasons.
        trainers: Each one's pay and standing, as in `verifiers` and `owner`.
        sites: Each trainer's own result, on rows that it kept back. A trainer that did not earn the model has none.
        baselines: The balanced accuracy or R² of each way to train without governance, if that was asked for.
        notes: What was guessed about the tables, or left out of them.
        prediction: In the demo, the contract's answer for the first of its patients.
    """

    task: int
    contract: Address | None
    reason: str | None
    model_digest: str
    epsilon: float | None
    metrics: Metrics
    rounds: list[RoundOutcome]
    trainers: list[PartyOutcome]
    verifiers: list[PartyOutcome]
    owner: PartyOutcome
    sites: list[SiteResult]
    baselines: dict[str, float]
    notes: tuple[str, ...]
    prediction: str | None
    _model: Model | None = field(repr=False)

    @property
    def model(self) -> Model:
        """The certified model. If there is none, NotFound says why."""
        if self._model is None:
            raise NotFound(f"The model of task {self.task} is not certified. {self.reason}")
        return self._model


def outcome_of(run: Run, view: TaskView, seconds: dict[int, float], to_ask: Path | None) -> Simulation:
    """`to_ask` is a table about whose first row the contract is asked."""
    ledger, books = view.ledger, accounts(view.history, view.summary)
    findings, contract = TaskBlobs.of(view).findings(), ledger.registry.published(view.id)

    def parties(role: Role) -> list[PartyOutcome]:
        return [
            PartyOutcome(
                party.name, address, party.fault, party.rows, view.member(address).standing.words,
                books[address].earned, books[address].slashed, ledger.chain.balance(address) - ALLOWANCE,
            )
            for party in run.plan.with_role(role)
            for address in [run.home_of(party).address()]
        ]  # fmt: skip

    comparison = run.file("baselines.json")
    prediction = None
    if contract and to_ask:
        asking = fetch_model(view, lambda: nullcontext(view.connection))
        prediction = str(asking.predict(to_ask, on_chain=True)[0])
    return Simulation(
        task=view.id,
        contract=contract,
        reason=None if contract else _reason(run, view),
        model_digest=view.progress.model_digest.hex(),
        epsilon=view.summary.terms.epsilon / 1000 or None,
        metrics=Metrics(findings.evaluation if findings else None),
        rounds=[_round(view, record, seconds) for number, record in view.history.rounds.items() if number],
        trainers=parties(Role.TRAINER),
        verifiers=parties(Role.VERIFIER),
        owner=parties(Role.OWNER)[0],
        sites=list(
            filter(None, (stored_result(run.home_of(one), view.id) for one in run.plan.with_role(Role.TRAINER)))
        ),
        baselines=json.loads(comparison.read_text()) if comparison.exists() else {},
        notes=run.plan.notes,
        prediction=prediction,
        _model=_model_of(run, view) if view.progress.phase == Phase.CERTIFIED else None,
    )


def _model_of(run: Run, view: TaskView) -> Model:
    secret = development_keys(run.home).secret
    return fetch_model(view, partial(connect, run.home), lambda: secret, run.plan.request.node.code)


def _round(view: TaskView, record: Round, seconds: dict[int, float]) -> RoundOutcome:
    chain = view.ledger.chain
    transactions = {event.transaction for event in record.events}
    receipts = [receipt for receipt in map(chain.receipt, transactions) if receipt]
    blocks = [receipt.block for receipt in receipts]
    # A round that an earlier, interrupted run watched has only its blocks' whole seconds.
    took = seconds.get(record.number) or _time(view, max(blocks)) - _time(view, min(blocks))
    entries = [record.entries().get(seat) for seat in range(len(view.summary.trainers))]
    scores = [entry.score if entry else None for entry in entries]
    reasons = [entry.explanation if entry else None for entry in entries]
    return RoundOutcome(record.number, round(took, 3), sum(receipt.gas for receipt in receipts), scores, reasons)


def _time(view: TaskView, block: int) -> int:
    return int(view.ledger.chain.block(block)["timestamp"], 16)


def _reason(run: Run, view: TaskView) -> str:
    if view.progress.phase == Phase.CERTIFIED and run.weights_file.exists():
        return f"It is certified, and a custom model has no decision contract. Its weights are in {run.weights_file}."
    if rejection := view.history.last("Rejected"):
        return str(rejection.args["reason"])
    return (
        "The model is certified, and its owner has not published it."
        if view.progress.phase == Phase.CERTIFIED
        else "The task expired."
    )
