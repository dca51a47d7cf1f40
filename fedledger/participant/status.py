"""What a task is waiting for, and from whom."""

from dataclasses import dataclass

from fedledger.protocol.task import Address, Phase, Role, has_seat, seats
from fedledger.protocol.units import in_ether
from fedledger.runtime.view import TaskView


@dataclass(frozen=True)
class Waiting:
    what: str
    parties: list[Address]
    seconds_left: int | None
    """Below zero once the deadline has passed; none if the task has ended."""


@dataclass(frozen=True)
class Named:
    name: str
    address: Address


@dataclass(frozen=True)
class RoundResult:
    """How a trainer's update fared in a `round`: its `share` of the reward, its `pay` in wei, and the `reason`."""

    round: int
    share: float
    pay: int
    reason: str
    meaning: str

    def describe(self) -> str:
        """Returns it in a few words."""
        paid = f"paid {in_ether(self.pay)}, {self.share:.0%} of the reward" if self.share else "not paid"
        return f"{self.reason}, and {paid}: {self.meaning}"


@dataclass(frozen=True)
class OwnPart:
    role: str
    standing: str
    earned: int
    """In wei, and not yet withdrawn."""
    staked: bool
    rounds: list[RoundResult]
    """A trainer's."""


@dataclass(frozen=True)
class Status:
    """Where a task stands.

    Attributes:
        task: Its number.
        phase: Such as "enrolling", "train", "review" or "certified".
        round: The current round, of so many `rounds`.
        waiting_for: What must happen next, in words; `waiting_on` has the name and address of each who is awaited.
        seconds_left: Until the deadline; below zero once that has passed, and None if there is none.
        model_digest: The SHA-256 of the weights that stand, in hex.
        contract: The address of the decision contract, once it is published.
        you: This key's role, standing, pay, stake and each round's result, if it has a stake to lose in the task.
    """

    task: int
    phase: str
    round: int
    rounds: int
    waiting_for: str
    waiting_on: list[Named]
    seconds_left: int | None
    model_digest: str
    contract: Address | None
    you: OwnPart | None


def status_of(view: TaskView, own: Address | None) -> Status:
    progress, awaited, you = view.progress, waiting(view), None
    if own and (member := view.member(own)).role not in (Role.NONE, Role.AUDITOR):
        results = round_results(view, member.seat) if member.role == Role.TRAINER else []
        you = OwnPart(member.role.words, member.standing.words, member.earned, member.staked, results)
    return Status(
        task=view.id,
        phase=progress.phase.words,
        round=progress.round,
        rounds=view.summary.terms.rounds,
        waiting_for=awaited.what,
        waiting_on=[Named(view.connection.identity(account).name, account) for account in awaited.parties],
        seconds_left=awaited.seconds_left,
        model_digest=progress.model_digest.hex(),
        contract=view.connection.ledger.registry.published(view.id),
        you=you,
    )


def round_results(view: TaskView, seat: int, after: int = 0) -> list[RoundResult]:
    results = []
    for record in map(view.history.round, range(after + 1, view.progress.round + 1)):
        if record.verdict and (entry := record.entries().get(seat)):
            pay = record.verdict.pay(view.summary.terms.round_reward)[list(record.updates).index(seat)]
            share = entry.score / max(1, record.verdict.total)
            results.append(RoundResult(record.number, share, pay, entry.explanation, entry.meaning))
    return results


def waiting(view: TaskView) -> Waiting:
    progress, summary = view.progress, view.summary
    parties: list[Address] = []
    match progress.phase:
        case Phase.PROPOSED:
            what = "an auditor's approval"
        case Phase.ENROLLING:
            parties = [account for seat, account in enumerate(summary.verifiers) if not has_seat(progress.panel, seat)]
            lacking = max(0, summary.terms.trainers_to_start - progress.enrolled.bit_count())
            what = f"{lacking} more trainers and {len(parties)} more verifiers to join"
        case Phase.TRAIN:
            what, parties = "updates", [summary.trainers[seat] for seat in seats(progress.awaited)]
        case Phase.AGGREGATE if not progress.posted and view.time <= progress.owners_deadline:
            what, parties = "the round's model", [summary.owner]
        case Phase.COMMIT | Phase.REVEAL | Phase.AGGREGATE:
            what = {Phase.COMMIT: "sealed scores", Phase.REVEAL: "revealed scores"}.get(
                progress.phase, "endorsements of the model"
            )
            parties = [summary.verifiers[seat] for seat in seats(progress.awaited)]
        case Phase.REVIEW:
            what = "the auditor's certificate"
        case Phase.CERTIFIED if any(summary.code_hash) and not view.connection.ledger.registry.published(view.id):
            return Waiting("publication", [summary.owner], None)
        case _:
            return Waiting("nothing", [], None)
    return Waiting(what, parties, progress.deadline - view.tasks.clock())
