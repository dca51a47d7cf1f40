"""The evidence behind a figure: a transaction, or a blob."""

import json

from fedledger.auditor.web.figures import Page
from fedledger.auditor.web.incidents import timeline
from fedledger.auditor.web.records import Records, TaskRecords
from fedledger.contracts.binding import Contract
from fedledger.protocol.errors import NotFound
from fedledger.protocol.history import Event
from fedledger.protocol.task import Cid
from fedledger.storage import cid as cids


def transaction_page(records: Records, its_hash: str) -> Page:
    ledger = records.connection.ledger
    if not (receipt := ledger.chain.receipt(its_hash)):
        raise NotFound(f"The node knows no transaction {its_hash}.")
    contracts: list[Contract] = [ledger.hubs] if ledger.hubs else []
    for one in filter(None, (ledger, records.connection.ledgers.earlier)):
        contracts += [one.tasks, one.consortium, one.registry]
    events = [event for contract in contracts for event in contract.emitted(receipt)]
    return {
        "receipt": receipt,
        "sender": records.who(receipt.sender) if records.connection.identity(receipt.sender).name else receipt.sender,
        "time": int(ledger.chain.block(receipt.block)["timestamp"], 16),
        "events": timeline("events", records, events),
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
    return {
        "id": view.id,
        "name": name,
        "is_public": is_public,
        "is_signed": any(e.name == "Settled" and cids.to_text(e.args["scores"].messages) == name for e in mentions),
        "content": content and json.dumps(content.model_dump(mode="json"), indent=2, ensure_ascii=False),
        "mentions": timeline("mentions", task.records, mentions),
    }


def _blobs_in(event: Event) -> list[Cid]:
    args = event.args
    if scores := args.get("scores"):
        return [scores.messages, *(entry.cid for entry in scores.entries)]
    return [args["model"].cid] if "model" in args else [args[key] for key in ("cid", "report") if key in args]
