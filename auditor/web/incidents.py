"""What went wrong in a task, and who was silent."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from fedledger.auditor.web.events import sentence
from fedledger.auditor.web.figures import Party, Sheet, say, spans, transaction
from fedledger.auditor.web.records import Records, TaskRecords
from fedledger.protocol.history import Event
from fedledger.protocol.task import Address, Role, has_seat
from fedledger.runtime.view import seats_of

_INCIDENTS = (
    "Punished", "Appealed", "Cleared", "Slashed", "Halted", "Stalled", "ExpelledFrom", "HandedOver", "Cancelled",
    "Left", "ErasureRequested", "Rejected", "Expired",
)  # fmt: skip
_HEADER = ["when", "event", "party", "what happened", "transaction"]


def timeline(name: str, records: Records, events: Iterable[Event]) -> Sheet:
    return Sheet(name, _HEADER, [_line(records, event) for event in events])


def incidents(tasks: Iterable[TaskRecords], of: Address | None = None) -> Sheet:
    """With `of`, only that party's, each under its task's number."""
    rows = []
    for task in tasks:
        lines = [(event.block, _line(task.records, event)) for event in task.view.history.named(*_INCIDENTS)]
        for _, (when, label, party, *rest) in sorted([*lines, *_silences(task)], key=lambda line: line[0]):
            if not of or (isinstance(party, Party) and party.address == of):
                rows.append([when, f"{label}, in task {task.id}" if of else label, party, *rest])
    return Sheet("incidents", _HEADER, rows)


def _line(records: Records, event: Event) -> list[object]:
    label = re.sub(r"(?<=[a-z])[A-Z]", lambda capital: f" {capital[0].lower()}", event.name.removesuffix("From"))
    account = next((event.args[name] for name in ("account", "auditor", "owner") if name in event.args), None)
    party = records.who(account) if account else None
    return [records.when(event), label, party, sentence(records, event), transaction(event.transaction)]


def _silences(task: TaskRecords) -> Iterator[tuple[int, list[object]]]:
    """One line for each member, however many rounds it missed."""
    view, ballots, present = task.view, task.ballots(task.rounds), set()
    places, missed = seats_of(view.summary), defaultdict[Address, list[Event]](list)
    for event in view.history.named("Joined", "Left", "ExpelledFrom", "Punished", "RoundEnded"):
        if event.name == "Joined":
            present.add(event.args["account"])
        elif event.name != "RoundEnded":
            present.discard(event.args["account"])
        elif (record := view.history.round(event.args["round"])).number:
            for account in present:
                role, seat = places[account]
                # Without the round's signed messages, the chain shows only those whose ballots lay near the result.
                heard = record.updates if role == Role.TRAINER else ballots.get(record.number, [seat])
                if seat not in heard and not (role == Role.VERIFIER and has_seat(record.near, seat)):
                    missed[account].append(event)
    for account, events in sorted(missed.items()):
        who, first = task.records.who(account), events[0]
        what = "update" if places[account][0] == Role.TRAINER else "ballot"
        rounds = spans([event.args["round"] for event in events])
        words = say("No {what} from {who} counted in {rounds}.", what=what, who=who, rounds=rounds)
        yield first.block, [task.records.when(first), "Silent", who, words, transaction(first.transaction)]
