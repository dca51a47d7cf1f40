"""What every role does alike outside the rounds: registering, and taking its money out."""

import time
from contextlib import suppress

from fedledger.protocol.errors import BadInput, Reverted
from fedledger.protocol.task import Address, Admission, Participant, Phase, Role, Standing, has_seat
from fedledger.protocol.verdict import Reason
from fedledger.runtime.connection import Connection
from fedledger.runtime.keys import Keys
from fedledger.runtime.view import EventFeed, TaskView


def register(connection: Connection, keys: Keys, name: str, roles: set[Role]) -> Participant:
    """Repeating it changes nothing."""
    consortium = connection.ledger.consortium
    known = consortium.participant(keys.address)
    if known.admission == Admission.UNKNOWN:
        consortium.send(keys.account, "register", name, sum(1 << role for role in roles), keys.secret.recipient)
    elif not all(has_seat(known.roles, role) for role in roles):
        raise BadInput(
            f"{keys.address} is registered as {' and '.join(known.role_names)}, which cannot change. "
            "Use another --home for another role."
        )
    return consortium.participant(keys.address)


def wait_for_admission(connection: Connection, account: Address) -> Participant:
    while (record := connection.ledger.consortium.participant(account)).admission == Admission.REQUESTED:
        time.sleep(1)
    return record


def wait_for_task(connection: Connection, task: int, phase: Phase) -> None:
    while connection.ledger.tasks.count() < task or connection.ledger.tasks.progress(task)[0].phase < phase:
        time.sleep(1)


def participants(connection: Connection) -> dict[Address, Participant]:
    consortium = connection.ledger.consortium
    registered = EventFeed(connection.consortium.deployed_block, names=["Registered"]).read(consortium)
    return {event.args["account"]: consortium.participant(event.args["account"]) for event in registered.events}


def honour_erasures(view: TaskView) -> int:
    """Deletes from this home's IPFS node the updates of every trainer that has asked for it. Returns how many."""
    asked = {view.summary.trainers.index(event.args["account"]) for event in view.history.named("ErasureRequested")}
    # Only what the verifiers read as the sender's own: a trainer can log any CID, and must not get others' erased.
    erased = [
        record.updates[seat].cid
        for record in view.history.rounds.values()
        for seat, entry in record.entries().items()
        if seat in asked and entry.reason not in (Reason.UNAVAILABLE, Reason.MALFORMED)
    ]
    view.connection.store.erase(erased)
    return len(erased)


def withdraw(view: TaskView, keys: Keys, recipient: Address | None = None) -> int:
    """First ends whatever has outlived its deadline and stands between the member and its money."""
    tasks, now = view.tasks, view.tasks.clock()
    if view.progress.phase in (Phase.PROPOSED, Phase.ENROLLING, Phase.REVIEW) and now > view.progress.deadline:
        with suppress(Reverted):
            tasks.act(keys.account, "advance", view.id)
    member = view.member(keys.address)
    if member.standing == Standing.APPEALED and now > member.case_deadline:
        tasks.send(keys.account, "lapse", view.id, keys.address)
    try:
        (event,) = tasks.emitted(tasks.send(keys.account, "withdraw", view.id, recipient or keys.address))
    except Reverted as refusal:
        if refusal.name != "NothingToWithdraw":
            raise
        return 0
    return int(event.args["pay"] + event.args["returned"])
