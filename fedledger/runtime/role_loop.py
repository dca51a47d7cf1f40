"""The loop that every role runs: read the chain, do the one thing that is due, repeat.

A role keeps nothing that the chain or its outbox cannot give back, so a restart, a late start and a reorganisation
are all the same case.
"""

import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from fedledger.contracts.binding import Transaction
from fedledger.contracts.governance import PHASE_CHANGE_GAS
from fedledger.progress import notify, notify_round
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.task import Cid, Phase, Role, Standing, seats
from fedledger.runtime.blobs import MODEL, TaskBlobs, seal
from fedledger.runtime.connection import Connection
from fedledger.runtime.keys import Keys
from fedledger.runtime.retry import is_outage, retry
from fedledger.runtime.view import TaskView

if TYPE_CHECKING:
    from fedledger.runtime.local_task import LocalTask

_LONGEST_GRACE = 60
_TURN_TO_ADVANCE = (Role.OWNER, Role.VERIFIER, Role.AUDITOR, Role.TRAINER)


class RoleLoop:
    ROLE: ClassVar[Role]
    EVENTS: ClassVar[tuple[str, ...]] = ()
    """The events that the role reads; by default, all."""

    def __init__(self, connection: Connection, keys: Keys, task: int) -> None:
        self.connection, self.keys = connection, keys
        self.view = TaskView(connection, task, self.EVENTS)
        self.seat = self.view.member_as(keys.address, self.ROLE).seat
        self.blobs = TaskBlobs.of(self.view, keys.secret)
        self.node = connection.home.node_config(task)
        self.directory = connection.home.task_directory(task)
        self._overdue: tuple[int, float] | None = None
        self._checked_standing: tuple[int, Phase] | None = None

    @cached_property
    def local_task(self) -> "LocalTask":
        from fedledger.runtime.local_task import LocalTask  # imports torch, which an owner does without

        return LocalTask(self.blobs, self.view.summary.terms, self.node)

    def act(self) -> bool:
        """Do the one thing that is due, and say whether there was one."""
        raise NotImplementedError

    def is_done(self) -> bool:
        return self.view.progress.phase.ended

    def run(self, until: Callable[[], bool] = lambda: False) -> None:
        """Until the task has ended."""

        def recover(error: Exception) -> None:
            self.view.refresh()
            if is_outage(error):
                self._overdue = None

        while not until() and not retry(self._step, self.connection, recover):
            pass

    def catch_up(self) -> None:
        """Do what is due now and return, for a role that Flower's own runtime wakes."""
        while self._appeal() or self.act():
            self.view.refresh()

    def send(self, transaction: Transaction) -> None:
        transaction.send(self.keys.account, PHASE_CHANGE_GAS)

    def store_model(self, model: Weights) -> Cid:
        """A copy for the round's roster and for all who hold the task's key."""
        summary = self.view.summary
        roster = self.connection.recipients(*(summary.trainers[seat] for seat in seats(self.view.progress.roster)))
        return self.connection.store.put(seal(MODEL, model, [summary.approval.task_key, *roster]))

    def _step(self) -> bool:
        if self._appeal() or self._advance() or self.act():
            self.view.refresh()
        elif self.is_done():
            return True
        else:
            self.view.wait(each_phase=self.ROLE != Role.TRAINER)
        return False

    def _appeal(self) -> bool:
        """An appeal costs only its gas, and without one an innocent member would lose its stake."""
        progress = self.view.progress
        moment = (progress.round, max(progress.phase, Phase.AGGREGATE))
        if moment == self._checked_standing and progress.phase != Phase.REVIEW:
            return False
        member = self.view.member(self.keys.address)
        if member.standing == Standing.PUNISHED and self.view.time <= member.case_deadline:
            self.send(self.view.tasks.appeal(self.view.id))
            notify(f"Punished in task {self.view.id}, and appealed. An auditor's replay will decide.", warning=True)
            return True
        self._checked_standing = moment
        return False

    def _advance(self) -> bool:
        """Only after seeing the deadline past for a while: after an outage, the others need time to act first."""
        progress = self.view.progress
        if progress.phase.ended or self.view.time <= progress.deadline:
            return False
        if not self._overdue or self._overdue[0] != progress.deadline:
            self._overdue = progress.deadline, time.monotonic()
        # Members take turns, so that usually only one pays for it.
        turn = 1 + _TURN_TO_ADVANCE.index(self.ROLE) / 4 + self.seat / 16
        if time.monotonic() - self._overdue[1] < turn * min(progress.phase_seconds / 4, _LONGEST_GRACE):
            return False
        self.send(self.view.tasks.advance(self.view.id))
        notify_round(progress.round, f"ended the {progress.phase.words} phase, whose deadline had passed")
        return True
