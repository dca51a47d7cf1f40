"""Every trainer's result in every round of a task, and how far its verifiers agreed."""

from dataclasses import dataclass

from fedledger.auditor.web.cases import Case, cases_of
from fedledger.auditor.web.figures import Link, Page, Sheet
from fedledger.auditor.web.records import TaskRecords
from fedledger.protocol.history import Round
from fedledger.protocol.task import has_seat
from fedledger.protocol.units import WHOLE
from fedledger.protocol.verdict import Reason, distance

_MARKS = {
    Reason.UNAVAILABLE: "?",
    Reason.NO_WORK: "N",
    Reason.OPPOSED: "O",
    Reason.DUPLICATE: "D",
    Reason.UNUSUAL_INPUTS: "B",
    Reason.UNHELPFUL: "U",
    Reason.HARMFUL: "!",
    Reason.POISONED: "P",
    Reason.MALFORMED: "M",
}


@dataclass(frozen=True, slots=True)
class Cell:
    mark: str
    shade: str
    meaning: str


def scores_of(task: TaskRecords) -> Page:
    """Trainers whose punishment stands come first, where no scrolling hides them."""
    rounds, accounts = [record for record in task.rounds if record.updates], task.view.summary.trainers
    trainers = [task.records.who(account) for account in accounts]
    standing = [case for case in cases_of(task) if case.latest.name != "Cleared"]
    remarks = {case.account: _remark(case) for case in standing}
    punished = {(case.account, case.round) for case in standing}
    heat = [
        (trainers[seat], remarks.get(account), [_cell(one, seat, (account, one.number) in punished) for one in rounds])
        for seat, account in enumerate(accounts)
    ]
    rows = [
        [record.number, trainers[seat], entry.score / WHOLE, entry.explanation, record.verdict_transaction]
        for record in rounds
        for seat, entry in record.entries().items()
    ]
    reasons = {min(entry.reason, Reason.MALFORMED) for record in rounds for entry in record.entries().values()}
    return {
        "rounds": rounds,
        "heat": sorted(heat, key=lambda line: not line[1]),
        "marks": {reason: mark for reason, mark in _MARKS.items() if reason in reasons},
        "scores": Sheet("scores", ["round", "trainer", "share of the pay", "reason", "transaction"], rows),
        "agreement": _agreement(task, rounds),
    }


def _remark(case: Case) -> str:
    return "sanctioned in the review" if case.sanction else f"punished in round {case.round}"


def _cell(record: Round, seat: int, is_punished: bool) -> Cell:
    if not (entry := record.entries().get(seat)):
        return Cell("·", "none", "not judged") if seat in record.updates else Cell("", "none", "no update")
    if entry.reason:
        meaning = f"{entry.explanation}: {entry.meaning}"
        if is_punished:
            return Cell("✕", "punished", f"punished, and {meaning}")
        mark = _MARKS[Reason(min(entry.reason, Reason.MALFORMED))]
        return Cell(mark, "strike" if entry.reason >= Reason.HARMFUL else "zero", meaning)
    # Shades are steps of half an even share, so that they mean the same for any number of trainers.
    shade = min(4, round(2 * entry.score * len(record.entries()) / WHOLE))
    return Cell(f"{100 * entry.score / WHOLE:.0f}", f"s{shade}", f"{entry.score / WHOLE:.1%}")


def _agreement(task: TaskRecords, rounds: list[Round]) -> Sheet:
    rows, ballots = [], task.ballots(rounds)
    for seat, account in enumerate(task.view.summary.verifiers):
        own = ((record, ballots.get(record.number, {}).get(seat)) for record in rounds)
        gaps = {one.number: distance(ballot, one.verdict) / WHOLE for one, ballot in own if one.verdict and ballot}
        worst = max(gaps, key=gaps.__getitem__, default=None)
        paid = sum(has_seat(record.paid_verifiers, seat) for record in rounds)
        largest = None if worst is None else Link(gaps[worst], f"/task/{task.id}/round/{worst}")
        judged = len(gaps) if len(ballots) == len(rounds) else "unavailable"
        rows.append([task.records.who(account), judged, paid, largest])
    return Sheet("agreement", ["verifier", "rounds judged", "rounds paid", "largest distance"], rows)
