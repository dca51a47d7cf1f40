"""The loop that every role runs: read the chain and the messages, do what is due, repeat.

A role keeps nothing that the chain, the hubs or its own key and rows cannot give back. So a restart, a late start and a
reorganisation are all the same case.
"""

from collections.abc import Callable
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from fedledger.contracts.binding import FORMER_CONTRACTS, Transaction
from fedledger.contracts.governance import PHASE_CHANGE_GAS
from fedledger.progress import notify, notify_round
from fedledger.protocol.aggregation import Weights, digest
from fedledger.protocol.errors import NotAllowed
from fedledger.protocol.messages import Kind, model_body
from fedledger.protocol.task import NO_ADDRESS, Model, Role, Standing, seats
from fedledger.runtime.blobs import MODEL, TaskBlobs, seal
from fedledger.runtime.connection import Connection
from fedledger.runtime.keys import Keys
from fedledger.runtime.mailbox import Mailbox
from fedledger.runtime.retry import is_outage, retry
from fedledger.runtime.stopwatch import Stopwatch
from fedledger.runtime.view import TaskView
from fedledger.storage import cid as cids

if TYPE_CHECKING:
    from fedledger.runtime.local_task import LocalTask

_LONGEST_GRACE = 60
_GAS_TO_READ_A_MEMBER = 8000
_TURN_TO_ADVANCE = (Role.OWNER, Role.VERIFIER, Role.AUDITOR, Role.TRAINER)


class RoleLoop:
    ROLE: ClassVar[Role]
    READS: ClassVar[tuple[Kind, ...]] = ()
    """The kinds of message."""
    EACH_PHASE: ClassVar[bool] = True
    """Otherwise it is woken only for a new round."""

    def __init__(self, connection: Connection, keys: Keys, task: int) -> None:
        self.connection, self.keys, self.view = connection, keys, TaskView(connection, task)
        if self.view.ledger.version == 1:
            raise NotAllowed(FORMER_CONTRACTS)
        self.seat = self.view.member_as(keys.address, self.ROLE).seat
        self.blobs = TaskBlobs.of(self.view, keys.secret)
        self.mailbox = Mailbox(self.view, self.READS, self.EACH_PHASE)
        self.node = connection.home.node_config(task)
        self.directory = connection.home.task_directory(task)
        self.stopwatch = Stopwatch()
        """It starts afresh with each step, and after an outage."""
        self._timed: object = None
        self._revision: int | None = None

    @cached_property
    def local_task(self) -> LocalTask:
        from fedledger.runtime.local_task import LocalTask  # imports torch, which an owner does without

        return LocalTask(self.blobs, self.view.summary.terms, self.node)

    @property
    def phase_seconds(self) -> int:
        return self.view.summary.terms.phase_seconds

    def act(self) -> bool:
        """Do what is due, and say whether that changed the chain."""
        raise NotImplementedError

    def is_done(self) -> bool:
        return self.view.progress.phase.ended

    def run(self, until: Callable[[], bool] = lambda: False) -> None:
        """Until the task has ended."""

        def recover(error: Exception) -> None:
            self.mailbox.refresh(afresh=is_outage(error))
            if is_outage(error):
                self.stopwatch.reset()

        with closing(self.mailbox):
            while not until() and not retry(self._step, self.connection, recover):
                pass

    def catch_up(self) -> None:
        """Do what is due now and return, for a role that Flower's own runtime wakes."""
        while self._appeal() or self.act():
            self.view.refresh()

    def send(self, transaction: Transaction) -> None:
        # If an admission or a key changes before a result is mined, the contract reads every member's again.
        transaction.send(self.keys.account, PHASE_CHANGE_GAS + _GAS_TO_READ_A_MEMBER * len(self.view.signers))

    def say(self, kind: Kind, body: bytes, blob: bytes | None = None) -> None:
        self.mailbox.send(self.keys.account, kind, body, blob)

    def offer_model(self, model: Weights) -> Model:
        """Stores and signs a copy for the holders of the task's key, and for each trainer that has been accepted."""
        summary = self.view.summary
        readers = self.connection.recipients(*(summary.trainers[seat] for seat in seats(self.view.progress.accepted)))
        blob = seal(MODEL, model, [summary.approval.task_key, *readers])
        self.blobs.remember(model, (offered := Model(digest(model), cids.of(blob))).digest)
        self.say(Kind.MODEL, model_body(offered), blob)
        return offered

    def _step(self) -> bool:
        if self._timed != (timed := (self.view.progress.phase, self.view.step, self.mailbox.reconnections)):
            self._timed = timed
            self.stopwatch.reset()
        self.stopwatch.since("phase")
        if self._defend_key() or self._appeal() or (self._is_heard() and self.act()) or self._advance():
            self.mailbox.refresh()
        elif self.is_done():
            return True
        else:
            self.mailbox.wait()
        return False

    def _is_heard(self) -> bool:
        """A suspended member waits, since the suspension may be lifted."""
        return self.ROLE == Role.AUDITOR or self.keys.account.address in self.view.signers

    def _defend_key(self) -> bool:
        """Someone who asks to recover this member's key is wrong, since here it is."""
        if self._revision == self.view.revision:
            return False
        consortium, account = self.view.ledger.consortium, self.keys.address
        offer, record = consortium.key_offer(account), self.connection.identity(account)
        if record.key not in (self.keys.account.address, NO_ADDRESS):
            raise NotAllowed(f"The key of {account} has been replaced. Run this again with the new one.")
        if is_contested := offer.key != NO_ADDRESS and offer.ready_at > self.view.tasks.clock():
            self.send(consortium.offer_key(account, NO_ADDRESS))
            notify(f"Someone asked to make {offer.key} this member's key, and that is now refused.", warning=True)
        elif not self._is_heard():
            notify("This member is suspended, and takes no part until an auditor lifts that.", warning=True)
        self._revision = self.view.revision
        return is_contested

    def _appeal(self) -> bool:
        """An appeal costs only its gas, and without one an innocent member would lose its stake."""
        if self.view.history.open_cases().get(self.keys.address) != Standing.PUNISHED:
            return False
        member = self.view.member(self.keys.address)
        if member.standing != Standing.PUNISHED or self.view.time > member.case_deadline:
            return False
        self.send(self.view.tasks.appeal(self.view.id))
        notify(f"Punished in task {self.view.id}, and appealed. An auditor's replay will decide.", warning=True)
        return True

    def _advance(self) -> bool:
        """Only after seeing the time run out for a while: after an outage, the others need time to act first."""
        progress, tasks = self.view.progress, self.view.tasks
        # Members take turns, so that usually only one pays for it.
        turn = 1 + _TURN_TO_ADVANCE.index(self.ROLE) / 4 + self.seat / 16
        grace = turn * min(self.phase_seconds / 4, _LONGEST_GRACE) + 2 * self.phase_seconds * progress.phase.is_training
        if progress.phase.ended or self.stopwatch.since("phase") < grace or not self.stopwatch.every("clock", 1):
            return False
        if tasks.clock() <= tasks.ends_at(self.view.id) or self.stopwatch.since("overdue") < turn:
            return False
        self.send(tasks.advance(self.view.id))
        notify_round(progress.round, f"ended the {progress.phase.words} phase, whose time had run out")
        return True
