"""What a finished simulation came to, read from the chain and IPFS."""

import json
from dataclasses import dataclass

from fedledger.protocol.accounts import accounts
from fedledger.protocol.findings import Evaluation
from fedledger.protocol.history import Round
from fedledger.protocol.task import Address, Phase, Role
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.view import TaskView
from fedledger.sandbox import ALLOWANCE
from fedledger.simulation.plan import Run


@dataclass(frozen=True)
class RoundOutcome:
    round: int
    seconds: float
    gas: int
    scores: list[int | None]
    """By trainer; none for one that was not judged."""
    reasons: list[str | None]


@dataclass(frozen=True)
class PartyOutcome:
    name: str
    address: Address
    fault: str | None
    rows: int
    standing: str
    reward: int
    slashed: int
    balance_change: int
    """With gas, and any stake that is still locked."""


@dataclass(frozen=True)
class Outcome:
    task: int
    contract: Address | None
    reason: str | None
    model_digest: str
    evaluation: Evaluation | None
    rounds: list[RoundOutcome]
    trainers: list[PartyOutcome]
    verifiers: list[PartyOutcome]
    owner: PartyOutcome
    baselines: dict[str, float]
    notes: tuple[str, ...]


def outcome_of(run: Run, view: TaskView, seconds: dict[int, float]) -> Outcome:
    ledger, books = view.connection.ledger, accounts(view.history, view.summary)
    findings, contract = TaskBlobs.of(view).findings(), ledger.registry.model_of(view.id)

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
    return Outcome(
        task=view.id,
        contract=contract,
        reason=None if contract else _reason(view),
        model_digest=view.progress.model_digest.hex(),
        evaluation=findings.evaluation if findings else None,
        rounds=[_round(view, record, seconds) for number, record in view.history.rounds.items() if number],
        trainers=parties(Role.TRAINER),
        verifiers=parties(Role.VERIFIER),
        owner=parties(Role.OWNER)[0],
        baselines=json.loads(comparison.read_text()) if comparison.exists() else {},
        notes=run.plan.notes,
    )


def _round(view: TaskView, record: Round, seconds: dict[int, float]) -> RoundOutcome:
    chain = view.connection.ledger.chain
    receipts = [receipt for receipt in map(chain.receipt, record.transactions) if receipt]
    blocks = [receipt.block for receipt in receipts]
    # A round that an earlier, interrupted run watched has only its blocks' whole seconds.
    took = seconds.get(record.number) or _time(view, max(blocks)) - _time(view, min(blocks))
    entries = [record.entries().get(seat) for seat in range(len(view.summary.trainers))]
    scores = [entry.score if entry else None for entry in entries]
    reasons = [entry.explanation if entry else None for entry in entries]
    return RoundOutcome(record.number, round(took, 3), sum(receipt.gas for receipt in receipts), scores, reasons)


def _time(view: TaskView, block: int) -> int:
    return int(view.connection.ledger.chain.block(block)["timestamp"], 16)


def _reason(view: TaskView) -> str:
    if rejection := view.history.last("Rejected"):
        return str(rejection.args["reason"])
    return (
        "The model is certified, and its owner has not published it."
        if view.progress.phase == Phase.CERTIFIED
        else "The task expired."
    )
