"""What the pages say about the consortium: the overview, a participant, and the evidence behind a figure."""

import json
from collections.abc import Iterator
from dataclasses import is_dataclass
from itertools import accumulate

from fedledger.auditor.web.figures import Chart, Link, Series, Sheet, transaction
from fedledger.auditor.web.records import Records, TaskRecords
from fedledger.auditor.web.task_pages import Page
from fedledger.contracts.binding import Contract
from fedledger.participant.status import waiting
from fedledger.protocol.accounts import pay_of
from fedledger.protocol.errors import NotFound
from fedledger.protocol.history import Event
from fedledger.protocol.task import Address, Admission, Cid, Participant, Phase, Standing
from fedledger.storage import cid as cids


def overview(records: Records) -> Page:
    consortium, tasks = records.connection.ledger.consortium, list(records.tasks())
    registered = (event.args["account"] for event in records.consortium_history().named("Registered"))
    participants = {account: consortium.participant(account) for account in registered}
    task_rows = [
        [
            Link(view.id, f"/task/{view.id}", f"Task {view.id}"),
            spec.purpose[:200] if (spec := task.spec) else "(its spec is unavailable)",
            records.who(view.summary.owner),
            view.progress.phase.words,
            f"{view.progress.round} of {view.summary.terms.rounds}",
            Link(model, f"/task/{view.id}/model", f"{model[:10]}…")
            if (model := view.ledger.registry.published(view.id))
            else None,
        ]
        for task in reversed(tasks)
        for view in [task.view]
    ]
    people = [
        [records.who(a), ", ".join(p.role_names), p.admission.words, p.reputation, a] for a, p in participants.items()
    ]
    duties = [*_admissions(participants), *(duty for task in tasks for duty in _duties(records, task))]
    return {
        "duties": duties,
        "tasks": Sheet("tasks", ["task", "purpose", "owner", "phase", "round", "model"], task_rows),
        "participants": Sheet("participants", ["name", "roles", "admission", "reputation", "address"], people),
    }


def participant_page(records: Records, account: Address) -> Page:
    record = records.connection.ledger.consortium.participant(account)
    if record.admission == Admission.UNKNOWN:
        raise NotFound(f"{account} has not registered.")
    payments = sorted(
        (event.block, task.view.id, event.args["round"], pay, event.transaction)
        for task in records.tasks()
        if account in (*task.view.summary.trainers, *task.view.summary.verifiers)
        for event in task.view.history.named("Scored", "Settled")
        if (pay := pay_of(task.view.history.round(event.args["round"]), task.view.summary).get(account)) is not None
    )
    currency = records.connection.currency
    totals = list(accumulate(currency.whole(pay) for _, _, _, pay, _ in payments))
    changes = [
        event
        for event in records.consortium_history().named("Registered", "ReputationChanged")
        if event.args["account"] == account
    ]
    earned = [
        (block, float(total), transaction(tx).href) for (block, *_, tx), total in zip(payments, totals, strict=True)
    ]
    standing = [(event.block, event.args.get("reputation", 0), transaction(event.transaction)) for event in changes]
    rows = [
        [
            block,
            Link(task, f"/task/{task}"),
            Link(number, f"/task/{task}/round/{number}"),
            currency.whole(pay),
            transaction(tx),
        ]
        for block, task, number, pay, tx in payments
    ]
    return {
        "account": account,
        "record": record,
        "symbol": currency.symbol,
        "total": totals[-1] if totals else currency.whole(0),
        "earnings_chart": Chart(f"Earnings so far, in {currency.symbol}", "block", [Series("earned", earned)]),
        "reputation_chart": Chart(
            "Reputation",
            "block",
            [Series("reputation", [(block, value, link.href) for block, value, link in standing], stepped=True)],
        ),
        "earnings": Sheet("earnings", ["block", "task", "round", f"pay, {currency.symbol}", "transaction"], rows),
        "reputation": Sheet("reputation", ["block", "reputation", "transaction"], standing),
    }


def transaction_page(records: Records, its_hash: str) -> Page:
    ledger = records.connection.ledger
    if not (receipt := ledger.chain.receipt(its_hash)):
        raise NotFound(f"The node knows no transaction {its_hash}.")
    ledgers = filter(None, (ledger, records.connection.ledgers.earlier))
    contracts: list[Contract] = [part for one in ledgers for part in (one.tasks, one.consortium, one.registry)]
    rows = [
        [event.name, ", ".join(f"{name} = {_shown(value)}" for name, value in event.args.items())]
        for contract in contracts
        for event in contract.emitted(receipt)
    ]
    time = int(ledger.chain.block(receipt.block)["timestamp"], 16)
    return {
        "receipt": receipt,
        "sender": records.who(receipt.sender) if records.connection.identity(receipt.sender).name else receipt.sender,
        "time": time,
        "events": Sheet("events", ["event", "arguments"], rows),
    }


def blob_page(task: TaskRecords, name: str) -> Page:
    """Only blobs that the task's record names, and the content of only those that are public."""
    view = task.view
    mentions = [e for e in view.history.events if name in map(cids.to_text, _blobs_in(e))]
    is_spec = name == cids.to_text(view.summary.terms.spec)
    if not (mentions := list(view.history.named("Proposed")) if is_spec else mentions):
        raise NotFound(f"Task {view.id} names no blob {name}.")
    is_public = is_spec or "report" in mentions[0].args
    content = task.spec if is_spec else task.findings(Cid(mentions[0].args["report"])) if is_public else None
    rows = [[event.name, event.args.get("round"), transaction(event.transaction)] for event in mentions]
    return {
        "id": view.id,
        "name": name,
        "is_public": is_public,
        "is_signed": any(e.name == "Settled" and cids.to_text(e.args["scores"].messages) == name for e in mentions),
        "content": content and json.dumps(content.model_dump(mode="json"), indent=2, ensure_ascii=False),
        "mentions": Sheet("mentions", ["event", "round", "transaction"], rows),
    }


def _blobs_in(event: Event) -> list[Cid]:
    args = event.args
    if scores := args.get("scores"):
        return [scores.messages, *(entry.cid for entry in scores.entries)]
    return [args["model"].cid] if "model" in args else [args[key] for key in ("cid", "report") if key in args]


def _admissions(participants: dict[Address, Participant]) -> Iterator[tuple[str, str]]:
    for account, record in participants.items():
        if record.admission == Admission.REQUESTED:
            yield f"{record.name} asks for admission as {' and '.join(record.role_names)}.", f"auditor admit {account}"


def _duties(records: Records, task: TaskRecords) -> Iterator[tuple[str, str]]:
    view, option = task.view, f"--task {task.view.id}"
    appealed = (account for account, standing in view.history.open_cases().items() if standing == Standing.APPEALED)
    for account in appealed:
        yield f"{records.who(account).value} has appealed in task {view.id}.", f"auditor rule {account} {option}"
    if view.progress.phase == Phase.PROPOSED:
        yield f"Task {view.id} awaits approval.", f"auditor approve {option} --data FILE"
    elif view.progress.phase == Phase.REVIEW:
        yield f"Task {view.id} has finished training.", f"auditor certify {option}"
    elif ((awaited := waiting(view)).seconds_left or 0) < 0:
        yield f"Task {view.id} is past its deadline for {awaited.what}.", f"auditor run {option}"
    earlier = task.spec.predecessor if task.spec and records.model_events(view.id) else None
    if earlier and not any(event.name == "SuccessorNamed" for event in records.model_events(earlier)):
        yield f"The model of task {view.id} replaces that of task {earlier}.", f"auditor supersede {option}"


def _shown(value: object) -> object:
    if isinstance(value, tuple):
        return f"[{', '.join(str(_shown(item)) for item in value)}]"
    if is_dataclass(value):
        return f"({', '.join(f'{name} = {_shown(item)}' for name, item in vars(value).items())})"
    return f"0x{value.hex()}" if isinstance(value, bytes) else getattr(value, "words", value)
