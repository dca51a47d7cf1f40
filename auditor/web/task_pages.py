"""What the pages say about one task: its course, each round, and its model."""

import re
from dataclasses import dataclass
from typing import Any

from fedledger.auditor.web.figures import Chart, Link, Series, Sheet, blob, transaction
from fedledger.auditor.web.records import Records, TaskRecords
from fedledger.decisions.contract import DecisionModel, require_certified
from fedledger.participant.status import waiting
from fedledger.protocol.accounts import accounts, pay_of
from fedledger.protocol.aggregation import weight_of
from fedledger.protocol.errors import CheckFailed, NotFound
from fedledger.protocol.findings import Evaluation, Findings
from fedledger.protocol.history import Round
from fedledger.protocol.task import seats
from fedledger.protocol.units import WHOLE
from fedledger.protocol.verdict import Reason, distance

Page = dict[str, Any]

MARKS = {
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
_INCIDENTS = (
    "Punished",
    "Sanctioned",
    "Appealed",
    "Cleared",
    "Slashed",
    "Halted",
    "Stalled",
    "ExpelledFrom",
    "HandedOver",
    "Cancelled",
    "Left",
    "ErasureRequested",
    "Rejected",
    "Expired",
)


@dataclass(frozen=True, slots=True)
class Cell:
    mark: str
    shade: str
    meaning: str


def task_page(records: Records, task: TaskRecords) -> Page:
    view, findings = task.view, task.findings()
    observed = records.connection.home.observed(view.id)
    rounds = [record for record in view.history.rounds.values() if record.number]
    trainers, awaited = [records.who(account) for account in view.summary.trainers], waiting(view)
    curve = findings.curve if findings and findings.curve else observed.curve
    points = [(point, f"/task/{view.id}/round/{point.round}") for point in curve]
    checks = observed.checks or (findings.checks if findings else ())
    return {
        **_heading(records, task),
        **evaluation_sheets(findings.evaluation if findings else None),
        "findings": findings,
        "waiting": awaited,
        "awaited": [records.who(account) for account in awaited.parties],
        "chart": Chart(
            "Quality on the verification set, by round",
            "round",
            [
                Series("quality", [(point.round, point.quality, link) for point, link in points]),
                Series("under attack", [(point.round, point.robustness, link) for point, link in points]),
            ],
        ),
        "curve": Sheet(
            "curve", ["round", "quality", "under attack"], [[p.round, p.quality, p.robustness] for p in curve]
        ),
        "rounds": rounds,
        "heat": list(zip(trainers, zip(*(_cells(task, record) for record in rounds), strict=True), strict=False)),
        "marks": MARKS,
        "scores": Sheet(
            "scores",
            ["round", "trainer", "score", "reason", "transaction"],
            [
                [record.number, trainers[seat], entry.score, entry.explanation, record.verdict_transaction]
                for record in rounds
                for seat, entry in record.entries().items()
            ],
        ),
        "agreement": _agreement(records, task, rounds),
        "money": _money(records, task),
        "incidents": _incidents(records, task),
        "checks": Sheet(
            "audit",
            ["check", "what", "outcome", "detail"],
            [
                [
                    check.number,
                    check.title,
                    check.outcome,
                    " ".join([check.detail, *map(str, check.problems[:3])]).strip(),
                ]
                for check in checks
            ],
        ),
    }


def round_page(records: Records, task: TaskRecords, number: int) -> Page:
    view, summary = task.view, task.view.summary
    if number not in view.history.rounds:
        raise NotFound(f"Task {view.id} has no round {number} yet.")
    record = view.history.round(number)
    entries, pay = record.entries(), pay_of(record, summary)
    updates = []
    for seat, update in record.updates.items():
        entry, account = entries.get(seat), summary.trainers[seat]
        judged: list[object] = [None, None, "not judged"]
        if entry and record.verdict:
            weight = weight_of(entry, record.verdict.total, task.spec.rule.version) if task.spec else None
            judged = [entry.score / WHOLE, weight, f"{entry.explanation}: {entry.meaning}"]
        updates.append(
            [
                records.who(account),
                *judged,
                task.view.currency.whole(pay.get(account, 0)),
                blob(view.id, update.cid),
                transaction(update.transaction),
            ]
        )
    ballots = [
        [
            records.who(account := summary.verifiers[seat]),
            " ".join(str(entry.score) for entry in ballot.entries),
            distance(ballot, record.verdict) / WHOLE if record.verdict else None,
            view.currency.whole(pay.get(account, 0)),
            blob(view.id, record.scores.messages) if record.scores else None,
        ]
        for seat, ballot in task.ballots([record]).get(number, {}).items()
    ]
    claims = [(summary.owner, "posted", record.posted)] + [
        (summary.verifiers[s], "endorsed", c) for s, c in record.endorsements.items()
    ]
    models = [
        [
            records.who(account),
            verb,
            claim.digest.hex()[:16],
            "yes" if claim.digest == record.digest else "no",
            blob(view.id, claim.cid),
            transaction(claim.transaction),
        ]
        for account, verb, claim in claims
        if claim
    ]
    return {
        **_heading(records, task),
        "round": record,
        "tally": transaction(record.verdict_transaction) if record.verdict else None,
        "updates": Sheet(
            "updates",
            ["trainer", "score", "weight", "reason", f"pay, {task.view.currency.symbol}", "update", "transaction"],
            updates,
        ),
        "ballots": Sheet(
            "ballots",
            [
                "verifier",
                "scores, of 10,000",
                "distance from the median",
                f"fee, {task.view.currency.symbol}",
                "signed messages",
            ],
            ballots,
        ),
        "models": Sheet("models", ["party", "act", "digest", "stood", "copy", "transaction"], models),
    }


def model_page(records: Records, task: TaskRecords) -> Page:
    view, registry, findings = task.view, task.view.ledger.registry, task.findings()
    page: Page = {**_heading(records, task), **evaluation_sheets(findings.evaluation if findings else None)}
    if page["contract"]:
        model, departure = DecisionModel(registry.chain, page["contract"]), None
        try:
            require_certified(model, registry)
        except CheckFailed as error:
            departure = str(error)
        page |= {"status": model.status().words, "successor": model.named_successor(), "departure": departure}
    rows = []
    for event in records.model_events(view.id):
        found = task.findings(event.args["report"]) if event.name == "Monitored" else None
        rows.append([event.block, _model_event(event.name, event.args, found), transaction(event.transaction)])
    return page | {"life": Sheet("history", ["block", "event", "transaction"], rows)}


def evaluation_sheets(evaluation: Evaluation | None) -> Page:
    if not evaluation:
        return {"evaluation": None}
    parts = [
        ("all", evaluation.rows, evaluation.figures),
        *((group.name, group.rows, group.figures) for group in evaluation.groups),
    ]
    rows = [
        [name, count, measure.replace("_", " ").replace("r2", "R²"), figure.value, figure.low, figure.high]
        for name, count, figures in parts
        for measure, figure in figures.items()
    ]
    return {
        "evaluation": evaluation,
        "results": Sheet("results", ["group", "rows", "measure", "value", "95% from", "to"], rows),
    }


def _heading(records: Records, task: TaskRecords) -> Page:
    view, ending = task.view, task.ending
    return {
        "id": view.id,
        "progress": view.progress,
        "terms": view.summary.terms,
        "currency": view.currency,
        "policy": view.policy,
        "spec": task.spec,
        "spec_link": blob(view.id, view.summary.terms.spec),
        "owner": records.who(view.summary.owner),
        "contract": task.view.ledger.registry.published(view.id),
        "ending": ending,
        "ending_link": ending and transaction(ending.transaction),
        "report_link": blob(view.id, ending.args["report"]) if ending and any(ending.args["report"]) else None,
    }


def _cells(task: TaskRecords, record: Round) -> list[Cell]:
    entries, cells = record.entries(), []
    for seat, account in enumerate(task.view.summary.trainers):
        if not (entry := entries.get(seat)):
            cells.append(Cell("·", "none", "not judged") if seat in record.updates else Cell("", "none", "no update"))
        elif account in record.punished:
            cells.append(Cell("✕", "punished", f"{entry.explanation}; punished"))
        elif entry.reason:
            mark = MARKS[Reason(min(entry.reason, Reason.MALFORMED))]
            cells.append(Cell(mark, "strike" if entry.reason >= Reason.HARMFUL else "zero", entry.explanation))
        else:
            # Shades are steps of half an even share, so that they mean the same for any number of trainers.
            shade = min(4, round(2 * entry.score * len(entries) / WHOLE))
            cells.append(Cell(f"{100 * entry.score / WHOLE:.0f}", f"s{shade}", f"{entry.score / WHOLE:.1%}"))
    return cells


def _agreement(records: Records, task: TaskRecords, rounds: list[Round]) -> Sheet:
    rows, ballots = [], task.ballots(rounds)
    for seat, account in enumerate(task.view.summary.verifiers):
        own = ((r, ballots.get(r.number, {}).get(seat)) for r in rounds)
        gaps = {r.number: distance(ballot, r.verdict) / WHOLE for r, ballot in own if r.verdict and ballot}
        worst = max(gaps, key=gaps.__getitem__, default=None)
        paid = sum(1 for record in rounds if seat in seats(record.paid_verifiers))
        largest = None if worst is None else Link(gaps[worst], f"/task/{task.view.id}/round/{worst}")
        rows.append([records.who(account), len(gaps), paid, largest])
    return Sheet("agreement", ["verifier", "rounds judged", "rounds paid", "largest distance"], rows)


def _money(records: Records, task: TaskRecords) -> Sheet:
    summary, books = task.view.summary, accounts(task.view.history, task.view.summary)
    roles = {
        summary.owner: "owner",
        **dict.fromkeys(summary.trainers, "trainer"),
        **dict.fromkeys(summary.verifiers, "verifier"),
    }
    rows = [
        [
            records.who(account),
            role,
            *map(task.view.currency.whole, (book.earned, book.slashed, book.pay_withdrawn + book.returned)),
        ]
        for account, role in roles.items()
        for book in [books[account]]
    ]
    return Sheet(
        "money",
        [
            "party",
            "role",
            f"earned, {task.view.currency.symbol}",
            f"slashed, {task.view.currency.symbol}",
            f"withdrawn, {task.view.currency.symbol}",
        ],
        rows,
    )


def _incidents(records: Records, task: TaskRecords) -> Sheet:
    rows = []
    for event in task.view.history.named(*_INCIDENTS):
        args = event.args
        detail = args.get("reason") or (
            f"in round {args['round']}"
            if "round" in args
            else f"{task.view.currency.whole(args['amount'])} {task.view.currency.symbol}"
            if "amount" in args
            else ""
        )
        party = records.who(account) if (account := args.get("account") or args.get("auditor")) else None
        rows.append(
            [
                event.block,
                re.sub(r"(?<=[a-z])[A-Z]", lambda m: f" {m[0].lower()}", event.name.removesuffix("From")),
                party,
                detail,
                transaction(event.transaction),
            ]
        )
    return Sheet("incidents", ["block", "event", "party", "detail", "transaction"], rows)


def _model_event(name: str, args: dict[str, Any], findings: Findings | None) -> str:
    if name == "StatusSet":
        return f"Set to {args['status'].words}: {args['reason']}"
    if name == "Monitored":
        rows = f" on {findings.evaluation.rows} new rows" if findings and findings.evaluation else ""
        return " ".join(
            [f"Monitored: quality {args['quality'] / WHOLE:.3f}{rows}.", *(findings.objections if findings else ())]
        )
    return f"Succeeded by the model of task {args['successor']}" if name == "SuccessorNamed" else "Published"
