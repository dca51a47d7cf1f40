"""What a task is waiting for, and from whom."""

from contextlib import suppress
from dataclasses import dataclass

from fedledger.protocol.errors import FedledgerError
from fedledger.protocol.messages import Kind
from fedledger.protocol.task import Address, Phase, Role, bitmap_of, has_seat, seats
from fedledger.protocol.units import Currency
from fedledger.runtime.mailbox import Mailbox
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

    def describe(self, currency: Currency | None = None) -> str:
        """Returns it in a few words, with the pay in the consortium's `currency`."""
        amount = f"paid {(currency or Currency()).show(self.pay)}," if self.pay else "credited with"
        paid = f"{amount} {self.share:.0%} of the reward" if self.share else "not paid"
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
        currency: What the task's amounts are in.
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
    currency: Currency


def status_of(view: TaskView, own: Address | None) -> Status:
    progress, awaited, you = view.progress, waiting(view), None
    if own and (member := view.member(own)).role not in (Role.NONE, Role.AUDITOR):
        results = round_results(view, member.seat) if member.role == Role.TRAINER else []
        standing = "expelled" if member.expelled and not member.standing else member.standing.words
        you = OwnPart(member.role.words, standing, member.earned, member.staked, results)
    return Status(
        task=view.id,
        phase=progress.phase.words,
        round=progress.round,
        rounds=view.summary.terms.rounds,
        waiting_for=awaited.what,
        waiting_on=[Named(view.connection.identity(account).name, account) for account in awaited.parties],
        seconds_left=awaited.seconds_left,
        model_digest=progress.model_digest.hex(),
        contract=view.ledger.registry.published(view.id),
        you=you,
        currency=view.currency,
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
        case Phase.ENROLLING if _unaccepted(view):
            what, parties = "the owner to accept the panel", [summary.owner]
        case Phase.ENROLLING:
            parties = [account for seat, account in enumerate(summary.verifiers) if not has_seat(progress.panel, seat)]
            lacking = max(0, summary.terms.trainers_to_start - progress.enrolled.bit_count())
            what = f"{lacking} more trainers and {len(parties)} more verifiers to join"
        case Phase.TRAIN | Phase.AGGREGATE if view.ledger.version == 1:
            what = "the members, who must run release 0.1.0 for it; or the auditor to halt it"
        case Phase.TRAIN | Phase.AGGREGATE:
            what, parties = _awaited_in_round(view)
        case Phase.REVIEW:
            what = "the auditor's certificate"
        case Phase.CERTIFIED if any(summary.code_hash) and not view.ledger.registry.published(view.id):
            return Waiting("publication", [summary.owner], None)
        case _:
            return Waiting("nothing", [], None)
    return Waiting(what, parties, progress.deadline - view.tasks.clock())


def _unaccepted(view: TaskView) -> bool:
    accepted = {event.args["account"] for event in view.history.named("Named")}
    return view.ledger.version > 1 and not accepted.issuperset(view.summary.verifiers)


def _awaited_in_round(view: TaskView) -> tuple[str, list[Address]]:
    """With no hub to ask, all who might be awaited."""
    progress, summary, mailbox = view.progress, view.summary, Mailbox(view, tuple(Kind))
    with suppress(FedledgerError):
        mailbox.peek()

    def sent(kind: Kind, role: Role = Role.VERIFIER) -> int:
        return bitmap_of(signed.seat for signed in mailbox.read(kind) if signed.role == role)

    def verifiers_without(kind: Kind) -> list[Address]:
        return [summary.verifiers[seat] for seat in seats(progress.panel & ~sent(kind))]

    if progress.phase == Phase.AGGREGATE:
        if not sent(Kind.MODEL, Role.OWNER) and not sent(Kind.MODEL):
            return "the round's model", [summary.owner]
        return "endorsements of the model", verifiers_without(Kind.MODEL)
    updates = sent(Kind.UPDATE, Role.TRAINER)
    lacking = (progress.enrolled if updates.bit_count() < progress.trainer_quorum else progress.awaited) & ~updates
    if not sent(Kind.COMMITMENT) and (lacking or updates.bit_count() < progress.trainer_quorum):
        return "updates", [summary.trainers[seat] for seat in seats(lacking)]
    if not sent(Kind.BALLOT):
        return "sealed scores", verifiers_without(Kind.COMMITMENT)
    return "agreed scores", verifiers_without(Kind.SCORES)
