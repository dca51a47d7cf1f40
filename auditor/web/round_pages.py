"""What a round's page says: its punishments, updates, ballots and model."""

from collections.abc import Iterator

from fedledger.auditor.web.cases import cases_of
from fedledger.auditor.web.figures import Page, Sheet, blob, say, transaction
from fedledger.auditor.web.records import TaskRecords
from fedledger.auditor.web.task_pages import heading
from fedledger.protocol.accounts import pay_of
from fedledger.protocol.aggregation import weight_of
from fedledger.protocol.errors import NotFound
from fedledger.protocol.history import Round
from fedledger.protocol.units import WHOLE
from fedledger.protocol.verdict import Entry, Verdict, distance


def round_page(task: TaskRecords, number: int) -> Page:
    view, who, symbol = task.view, task.records.who, task.view.currency.symbol
    if number not in view.history.rounds:
        raise NotFound(f"Task {view.id} has no round {number} yet.")
    record, summary = view.history.round(number), view.summary
    pay, had = pay_of(record, summary), task.ballots([record])
    ballots = {summary.verifiers[seat]: ballot for seat, ballot in had.get(number, {}).items()}
    verifiers = [
        [who(account), _distance(ballot, record), view.currency.whole(pay.get(account, 0))]
        for account, ballot in ballots.items()
    ]
    votes = [
        [who(summary.trainers[seat]), who(account), ballot.entries[at].score / WHOLE, ballot.entries[at].explanation]
        for at, seat in enumerate(record.updates)
        for account, ballot in ballots.items()
    ]
    grid = [
        [who(summary.trainers[seat]), *(_vote(ballot.entries[at]) for ballot in ballots.values())]
        for at, seat in enumerate(record.updates if ballots else ())
    ]
    scored = record.last("Settled", "Scored")
    return heading(task) | {
        "round": record,
        "has_next": number + 1 in view.history.rounds,
        "tally": scored
        and say(
            "Scores were agreed on {when}, in {link}.",
            when=task.records.when(scored),
            link=transaction(scored.transaction),
        ),
        "cases": [(case.cause(), case.outcome()) for case in cases_of(task) if case.round == number],
        "updates": Sheet(
            "updates",
            ["trainer", "share of the pay", "weight", "reason", f"pay, {symbol}", "update", "transaction"],
            list(_updates(task, record)),
        ),
        "grid": Sheet("", ["trainer", *map(who, ballots)], grid),
        "ballots": Sheet("ballots", ["trainer", "verifier", "share of the pay", "reason"], votes),
        "no_ballots": "None." if had else "The round's signed messages are unavailable.",
        "messages": record.scores and blob(view.id, record.scores.messages),
        "verifiers": Sheet("verifiers", ["verifier", "distance from the median", f"fee, {symbol}"], verifiers),
        "models": Sheet(
            "models", ["party", "act", "digest", "outcome", "copy", "transaction"], list(_claims(task, record))
        ),
    }


def _distance(ballot: Verdict, record: Round) -> float | None:
    return distance(ballot, record.verdict) / WHOLE if record.verdict else None


def _vote(entry: Entry) -> object:
    return entry.explanation if entry.reason else entry.score / WHOLE


def _updates(task: TaskRecords, record: Round) -> Iterator[list[object]]:
    summary, spec = task.view.summary, task.spec
    pay = pay_of(record, summary)
    for seat, update in record.updates.items():
        entry, account = record.entries().get(seat), summary.trainers[seat]
        judged: list[object] = [None, None, "not judged"]
        if entry and record.verdict:
            weight = float(weight_of(entry, record.verdict.total, spec.rule.version)) if spec else None
            judged = [entry.score / WHOLE, weight, f"{entry.explanation}: {entry.meaning}"]
        evidence = [blob(task.id, update.cid), transaction(update.transaction)]
        yield [task.records.who(account), *judged, task.view.currency.whole(pay.get(account, 0)), *evidence]


def _claims(task: TaskRecords, record: Round) -> Iterator[list[object]]:
    summary = task.view.summary
    endorsed = ((summary.verifiers[seat], "endorsed", claim) for seat, claim in record.endorsements.items())
    for account, act, claim in [(summary.owner, "offered", record.posted), *endorsed]:
        if claim:
            outcome = "It stood." if claim.digest == record.digest else "Another model stood."
            evidence = [blob(task.id, claim.cid), transaction(claim.transaction)]
            yield [task.records.who(account), act, claim.digest.hex()[:16], record.digest and outcome, *evidence]
