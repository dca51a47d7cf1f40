"""What version 1 of the contracts returned and logged, in today's form. Only this module knows how they differ."""

from typing import TYPE_CHECKING, Any

from fedledger.protocol import task
from fedledger.protocol.task import NO_ADDRESS, NO_DIGEST, Address
from fedledger.protocol.verdict import FAR, Reason, Verdict, distance

if TYPE_CHECKING:
    from fedledger.protocol.history import Event, Round

_PHASES = (0, 1, 2, 3, 3, 3, 4, 5, 6, 7, 8)  # its phases of committing and revealing are now part of training
_PROGRESS = (
    "phase round deadline phase_seconds trainer_quorum majority void_rounds acted awaited roster panel attending "
    "scored posted aggregate_block model_block enrolled submitted model_digest"
)
_SUMMARY = "owner unspent policy_version proposed_block code_hash terms approval trainers verifiers"
_MEMBER = "role seat staked standing strikes paid_rounds case_deadline earned"


def _named(names: str, values: tuple[Any, ...]) -> dict[str, Any]:
    return dict(zip(names.split(), values, strict=True))


def _progress(old: dict[str, Any]) -> dict[str, Any]:
    kept = ("phase", "round", "deadline", "trainer_quorum", "majority", "panel", "enrolled", "model_digest")
    seats = {"eligible": old["enrolled"], "accepted": old["roster"], "awaited": 0, "returning": 0, "fees_due": 0}
    return {name: old[name] for name in kept} | seats | {"trained": old["round"] > 0, "scores_hash": NO_DIGEST}


def _summary(old: dict[str, Any]) -> dict[str, Any]:
    """Its auditor is known only from its events."""
    return {name: old[name] for name in old if name != "proposed_block"} | {"auditor": NO_ADDRESS, "proposed_at": 0}


def _member(old: dict[str, Any]) -> dict[str, Any]:
    return old | {"expelled": False, "misses": 0, "awaited_from": 0}


def _participant(admission: task.Admission, roles: int, reputation: int, name: str, key: str) -> task.Participant:
    return task.Participant(admission, roles, reputation, NO_ADDRESS, NO_ADDRESS, name, key)


RECORDS: dict[str, Any] = vars(task) | {
    "Phase": lambda number: task.Phase(_PHASES[number]),
    "Progress": lambda *values: task.Progress(**_progress(_named(_PROGRESS, values))),
    "Summary": lambda *values: task.Summary(**_summary(_named(_SUMMARY, values))),
    "Member": lambda *values: task.Member(**_member(_named(_MEMBER, values))),
    "Participant": _participant,
}


def evidence(stored: dict[str, Any]) -> dict[str, Any]:
    """Of a bundle of format 1."""
    progress = _progress(stored["progress"]) | {"phase": _PHASES[stored["progress"]["phase"]]}
    members: dict[Address, Any] = {account: _member(old) for account, old in stored["members"].items()}
    return stored | {
        "version": 1,
        "progress": progress | {"scores_hash": NO_DIGEST.hex()},
        "summary": _summary(stored["summary"]),
        "members": members,
    }


def fold(record: Round, event: Event) -> None:
    """Each member then sent a transaction of its own for each step."""
    args = event.args
    match event.name:
        case "Submitted":
            record.add_update(args["seat"], args["cid"], event.transaction)
        case "Revealed":
            record.ballots[args["seat"]] = Verdict.from_words(args["verdict"], len(record.updates))
        case "Scored":
            record.verdict = Verdict.from_words(args["verdict"], len(record.updates))
            record.verdict_transaction = event.transaction
            record.near = record.paid_verifiers = args["paid"]
        case "Posted" | "Endorsed":
            record.add_claim(args.get("seat"), args["digest"], args["cid"], event.transaction)


def unread(verdict: Verdict) -> set[int]:
    return {index for index, entry in enumerate(verdict.entries) if entry.reason == Reason.UNAVAILABLE}


def is_far(ballot: Verdict, agreed: Verdict) -> bool:
    """Whether a verifier lost the round's fee. Ballots could concern different sets of updates."""
    if unread(ballot) == unread(agreed):
        return distance(ballot, agreed) > FAR
    return 2 * len(unread(ballot) - unread(agreed)) > len(agreed.entries) - len(unread(agreed))
