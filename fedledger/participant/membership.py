"""What every role does alike outside the rounds: registering, and taking its money out."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from eth_utils.crypto import keccak

from fedledger.contracts.feed import EventFeed
from fedledger.contracts.governance import PHASE_CHANGE_GAS
from fedledger.progress import notify
from fedledger.protocol.errors import BadOption, NotAllowed, NotFound, Reverted
from fedledger.protocol.signatures import Domain, address_of, hashed, sign
from fedledger.protocol.task import NO_ADDRESS, Address, Admission, Participant, Role, Standing, has_seat
from fedledger.runtime.addresses import checked_address
from fedledger.runtime.connection import Connection
from fedledger.runtime.keys import Keys
from fedledger.runtime.view import TaskView

_ENTRY = "Entry(address account,string encryptionKey)"


@dataclass(frozen=True)
class Registration:
    """A participant's `address`, `admission`, `roles`, `reputation` and `name`, as the consortium records them."""

    address: Address
    admission: str
    roles: tuple[str, ...]
    reputation: int
    name: str

    @classmethod
    def of(cls, address: Address, record: Participant) -> Registration:
        """From the contract's `record` of this `address`."""
        return cls(address, record.admission.words, tuple(record.role_names), record.reputation, record.name)


@dataclass(frozen=True)
class Withdrawal:
    """The wei, or the token's smallest units, that were `withdrawn` from a `task`."""

    task: int
    withdrawn: int


@dataclass(frozen=True)
class Erasure:
    """How many updates of a `task` are `unpinned` and gone, from the hubs and from this home's own IPFS node."""

    task: int
    unpinned: int


def register(connection: Connection, keys: Keys, name: str, role: Role) -> Participant:
    """Repeating it changes nothing, unless the request was refused."""
    consortium = connection.ledger.consortium
    if not name.isprintable():
        raise BadOption("`name` must be printable text on one line.")
    if consortium.participant(keys.address).admission in (Admission.UNKNOWN, Admission.REFUSED):
        consortium.register(_spelt(name), 1 << role, keys.secret.recipient).send(keys.account)
    return _registered_as(connection, keys, role)


def enter(connection: Connection, keys: Keys, invitation: bytes, role: Role) -> Participant:
    """Registers with an invitation's one-time key, under the name that the auditor gave it."""
    consortium, recipient = connection.ledger.consortium, keys.secret.recipient
    if consortium.participant(keys.address).admission in (Admission.UNKNOWN, Admission.REFUSED):
        offer = consortium.invitation(address_of(invitation))
        if offer.roles and not has_seat(offer.roles, role):
            raise NotAllowed(f"The invitation is not for a {role.words}. Use the command of the role that it is for.")
        entry = Domain(consortium.chain.id, consortium.address).digest(_ENTRY, keys.address, hashed(recipient))
        consortium.enter(recipient, sign(invitation, entry)).send(keys.account)
    return _registered_as(connection, keys, role)


def _registered_as(connection: Connection, keys: Keys, role: Role) -> Participant:
    known = connection.ledger.consortium.participant(keys.address)
    if not has_seat(known.roles, role):
        raise NotAllowed(
            f"{keys.address} is registered as {' and '.join(known.role_names)}, which cannot change. "
            "Use another `home` for another role."
        )
    return known


def participants(connection: Connection) -> dict[Address, Participant]:
    consortium = connection.ledger.consortium
    registered = EventFeed(connection.consortium.deployed_block, names=["Registered"]).read(consortium)
    return {event.args["account"]: consortium.participant(event.args["account"]) for event in registered.events}


def named(connection: Connection, texts: Iterable[str]) -> list[Address]:
    """Each is an address, or an admitted member's name."""
    found = []
    for text in texts:
        if re.fullmatch(r"0[xX][0-9a-zA-Z]{30,}", text):
            found.append(checked_address(text))
        # bytes.lower changes only ASCII, as the contract does.
        elif (bearer := connection.ledger.consortium.bearer_of(keccak(_spelt(text).encode().lower()))) != NO_ADDRESS:
            found.append(bearer)
        else:
            raise NotFound(f"{text!r} is no address, and no admitted member has that name.")
    return found


def admitted_as(connection: Connection, role: Role) -> list[Address]:
    records = participants(connection).items()
    return [account for account, one in records if one.admission == Admission.ADMITTED and has_seat(one.roles, role)]


def honour_erasures(view: TaskView) -> Erasure:
    """Deletes the updates of every trainer that has asked for it, from the hubs and from this home's own node."""
    erased = list(view.history.erased_updates(view.summary.trainers))
    if erased:
        view.connection.store.erase(view.id, erased)
    return Erasure(view.id, len(erased))


def withdraw(view: TaskView, keys: Keys, recipient: Address | None = None) -> Withdrawal:
    """First ends whatever has run out of time and stands between the member and its money."""
    tasks, now = view.tasks, view.tasks.clock()
    with suppress(Reverted):
        while not view.progress.phase.ended and now > tasks.ends_at(view.id):
            tasks.advance(view.id).send(keys.account, PHASE_CHANGE_GAS)
            view.refresh()
    member = view.member(keys.address)
    if member.standing == Standing.APPEALED and now > member.case_deadline:
        tasks.lapse(view.id, keys.address).send(keys.account)
    try:
        (event,) = tasks.emitted(tasks.withdraw(view.id, recipient or keys.account.address).send(keys.account))
        withdrawn = event.args["pay"] + event.args["returned"]
    except Reverted as refusal:
        if refusal.name != "NothingToWithdraw":
            raise
        withdrawn = 0
    if not view.progress.phase.ended and view.summary.terms.is_paid and view.member(keys.address).staked:
        review = view.policy.review_seconds * view.progress.phase.is_training
        free = datetime.fromtimestamp(tasks.ends_at(view.id) + review, UTC)
        notify(
            f"The stake stays until the task ends. If nobody acts, `withdraw` ends it after {free:%Y-%m-%d %H:%M} UTC."
        )
    return Withdrawal(view.id, withdrawn)


def _spelt(name: str) -> str:
    return unicodedata.normalize("NFC", name)
