"""What every role does alike outside the rounds: registering, and taking its money out."""

from contextlib import suppress
from dataclasses import dataclass

from fedledger.contracts.governance import PHASE_CHANGE_GAS
from fedledger.protocol.errors import NotAllowed, Reverted
from fedledger.protocol.task import Address, Admission, Participant, Phase, Role, Standing, has_seat
from fedledger.runtime.connection import Connection
from fedledger.runtime.keys import Keys
from fedledger.runtime.view import EventFeed, TaskView


@dataclass(frozen=True)
class Registration:
    """A participant's `address`, `admission`, `roles`, `reputation` and `name`, as the consortium records them."""

    address: Address
    admission: str
    roles: tuple[str, ...]
    reputation: int
    name: str

    @classmethod
    def of(cls, address: Address, record: Participant) -> "Registration":
        """From the contract's `record` of this `address`."""
        return cls(address, record.admission.words, tuple(record.role_names), record.reputation, record.name)


@dataclass(frozen=True)
class Withdrawal:
    """The wei that were `withdrawn` from a `task`."""

    task: int
    withdrawn: int


@dataclass(frozen=True)
class Erasure:
    """How many updates of a `task` were `unpinned` from this home's IPFS node."""

    task: int
    unpinned: int


def register(connection: Connection, keys: Keys, name: str, role: Role) -> Participant:
    """Repeating it changes nothing."""
    consortium = connection.ledger.consortium
    known = consortium.participant(keys.address)
    if known.admission == Admission.UNKNOWN:
        consortium.register(name, 1 << role, keys.secret.recipient).send(keys.account)
    elif not has_seat(known.roles, role):
        raise NotAllowed(
            f"{keys.address} is registered as {' and '.join(known.role_names)}, which cannot change. "
            "Use another `home` for another role."
        )
    return consortium.participant(keys.address)


def participants(connection: Connection) -> dict[Address, Participant]:
    consortium = connection.ledger.consortium
    registered = EventFeed(connection.consortium.deployed_block, names=["Registered"]).read(consortium)
    return {event.args["account"]: consortium.participant(event.args["account"]) for event in registered.events}


def honour_erasures(view: TaskView) -> Erasure:
    """Deletes from this home's IPFS node the updates of every trainer that has asked for it."""
    erased = list(view.history.erased_updates(view.summary.trainers))
    view.connection.store.erase(erased)
    return Erasure(view.id, len(erased))


def withdraw(view: TaskView, keys: Keys, recipient: Address | None = None) -> Withdrawal:
    """First ends whatever has outlived its deadline and stands between the member and its money."""
    tasks, now = view.tasks, view.tasks.clock()
    if view.progress.phase in (Phase.PROPOSED, Phase.ENROLLING, Phase.REVIEW) and now > view.progress.deadline:
        with suppress(Reverted):
            tasks.advance(view.id).send(keys.account, PHASE_CHANGE_GAS)
    member = view.member(keys.address)
    if member.standing == Standing.APPEALED and now > member.case_deadline:
        tasks.lapse(view.id, keys.address).send(keys.account)
    try:
        (event,) = tasks.emitted(tasks.withdraw(view.id, recipient or keys.address).send(keys.account))
    except Reverted as refusal:
        if refusal.name != "NothingToWithdraw":
            raise
        return Withdrawal(view.id, 0)
    return Withdrawal(view.id, event.args["pay"] + event.args["returned"])
