"""What the pages say about the consortium: the overview, and a participant."""

from itertools import accumulate

from fedledger.auditor.web import money
from fedledger.auditor.web.charts import Chart, Series
from fedledger.auditor.web.duties import duties
from fedledger.auditor.web.figures import Link, Page, Sheet, round_link, transaction
from fedledger.auditor.web.incidents import incidents
from fedledger.auditor.web.model_pages import state_of
from fedledger.auditor.web.records import Records, TaskRecords
from fedledger.protocol.accounts import pay_of
from fedledger.protocol.errors import NotFound
from fedledger.protocol.task import Address, Admission, Phase
from fedledger.runtime.view import seats_of


def overview(records: Records) -> Page:
    ledger, tasks = records.connection.ledger, list(records.tasks())
    registered = (event.args["account"] for event in records.consortium_history().named("Registered"))
    participants = {account: ledger.consortium.participant(account) for account in registered}
    people = [
        [records.who(account), ", ".join(one.role_names), one.admission.words, one.reputation]
        for account, one in participants.items()
    ]
    hubs = [[records.who(hub.operator), hub.url] for hub in (ledger.hubs.usable() if ledger.hubs else ())]
    return {
        "duties": duties(records, participants, tasks),
        "has_key": records.connection.home.key_file.exists(),
        "tasks": Sheet(
            "tasks", ["task", "purpose", "owner", "phase", "round", "ε", "model"], list(map(_line, reversed(tasks)))
        ),
        "participants": Sheet("participants", ["name", "roles", "admission", "reputation"], people),
        "hubs": Sheet("hubs", ["operator", "URL"], hubs),
        "totals": money.of_consortium(records, tasks),
    }


def _line(task: TaskRecords) -> list[object]:
    progress, summary = task.view.progress, task.view.summary
    return [
        Link(task.id, f"/task/{task.id}", f"Task {task.id}"),
        task.spec.purpose[:200] if task.spec else "(its spec is unavailable)",
        task.records.who(summary.owner),
        progress.phase.words,
        f"{progress.round} of {summary.terms.rounds}",
        f"{summary.terms.epsilon / 1000:g}" if summary.terms.epsilon else "no noise",
        Link(state_of(task), f"/task/{task.id}/model") if progress.phase == Phase.CERTIFIED else None,
    ]


def participant_page(records: Records, account: Address) -> Page:
    record, currency = records.connection.ledger.consortium.participant(account), records.connection.currency
    if record.admission == Admission.UNKNOWN:
        raise NotFound(f"{account} has not registered.")
    tasks = list(records.tasks())
    own = [task for task in tasks if account in seats_of(task.view.summary)]
    payments = sorted(
        (event.block, task.id, event.args["round"], currency.whole(pay), event.transaction)
        for task in own
        if task.view.currency == currency
        for event in task.view.history.named("Scored", "Settled")
        if (pay := pay_of(task.view.history.round(event.args["round"]), task.view.summary).get(account))
    )
    totals = accumulate(pay for _, _, _, pay, _ in payments)
    earned = [
        (number, float(total), transaction(tx).href)
        for number, (total, (*_, tx)) in enumerate(zip(totals, payments, strict=True), 1)
    ]
    rows = [
        [Link(task, f"/task/{task}"), round_link(task, number), pay, transaction(tx)]
        for _, task, number, pay, tx in payments
    ]
    changes = [
        [records.when(event), event.args["reputation"], transaction(event.transaction)]
        for event in records.consortium_history().named("ReputationChanged")
        if event.args["account"] == account
    ]
    return {
        "account": account,
        "record": record,
        "tasks": money.of_participant(own, account),
        "incidents": incidents(
            [task for task in tasks if task in own or task.view.history.auditor() == account], account
        ),
        "earnings_chart": Chart(f"Earnings so far, in {currency.symbol}", "paid round", [Series("earned", earned)]),
        "earnings": Sheet("earnings", ["task", "round", f"pay, {currency.symbol}", "transaction"], rows),
        "reputation": Sheet("reputation", ["when", "reputation", "transaction"], changes),
    }
