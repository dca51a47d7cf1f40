"""What trainers say of the certified model's results on their own rows. Each claim is a signed message on the chain."""

from contextlib import suppress

from fedledger.protocol.errors import BadBlob, BadFile
from fedledger.protocol.findings import SiteSummary
from fedledger.protocol.messages import Kind, Message
from fedledger.protocol.records import parse
from fedledger.protocol.task import NO_ADDRESS, Address, Cid, Step
from fedledger.runtime.blobs import Fetch
from fedledger.runtime.keys import Keys
from fedledger.runtime.view import TaskView

_MOST_BYTES = 4096


def claim(view: TaskView, keys: Keys, summary: SiteSummary) -> None:
    cid = view.connection.store.put(summary.model_dump_json().encode())
    if claimed(view).get(keys.address) != cid:
        message = Message(Kind.SUMMARY, _step(view), cid).signed(view.tasks.board.domain, keys.account.key)
        view.tasks.board.post(view.id, message.encode()).send(keys.account)


def claimed(view: TaskView) -> dict[Address, Cid]:
    """Each trainer's latest."""
    found = {}
    for event in view.history.named("MessagePosted"):
        with suppress(BadBlob):
            message = Message.decode(event.args["message"])
            if (message.kind, message.step) == (Kind.SUMMARY, _step(view)):
                key = message.signer(view.tasks.board.domain) or NO_ADDRESS
                found[view.ledger.consortium.holder_of(key)] = Cid(message.body)
    return {account: found[account] for account in view.summary.trainers if account in found}


def summary_at(cid: Cid, fetch: Fetch) -> SiteSummary | None:
    """None if the trainer named something else."""
    with suppress(BadBlob, BadFile):
        return parse(SiteSummary, fetch(cid, _MOST_BYTES, None), "A site's summary")
    return None


def _step(view: TaskView) -> Step:
    return Step(view.id, view.progress.round, view.progress.model_digest)
