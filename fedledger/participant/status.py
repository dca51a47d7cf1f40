"""What a task is waiting for, and from whom."""

from dataclasses import dataclass

from fedledger.protocol.task import Address, Phase, has_seat, seats
from fedledger.runtime.view import TaskView


@dataclass(frozen=True)
class Waiting:
    what: str
    parties: list[Address]
    seconds_left: int | None
    """Below zero once the deadline has passed; none if the task has ended."""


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
        case Phase.CERTIFIED if any(summary.code_hash) and not view.connection.ledger.registry.model_of(view.id):
            return Waiting("publication", [summary.owner], None)
        case _:
            return Waiting("nothing", [], None)
    return Waiting(what, parties, progress.deadline - view.tasks.clock())
