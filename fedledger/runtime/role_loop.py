"""The loop that every role runs: read the chain, do the one thing that is due, repeat.

A role keeps nothing that the chain or its outbox cannot give back, so a restart, a late start and a reorganisation
are all the same case.
"""

import logging
import time
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from fedledger.protocol.aggregation import Weights
from fedledger.protocol.errors import BadBlob, Reverted, Unavailable
from fedledger.protocol.task import Cid, Phase, Role, Standing, seats
from fedledger.runtime.blobs import MODEL, TaskBlobs, seal
from fedledger.runtime.connection import Connection
from fedledger.runtime.keys import Keys
from fedledger.runtime.view import TaskView

log = logging.getLogger("fedledger")

T = TypeVar("T")

_FIRST_PAUSE = 0.02
_LONGEST_PAUSE = 3.0
_LONGEST_GRACE = 60
_TURN_TO_ADVANCE = (Role.OWNER, Role.VERIFIER, Role.AUDITOR, Role.TRAINER)


def patiently(
    step: Callable[[], T], connection: Connection, recover: Callable[[Exception], None] = lambda _: None
) -> T:
    """Repeats a step until it works. Whatever may pass, such as an outage or a full disk, is waited out."""
    failure: Exception | None = None
    pause, said = _FIRST_PAUSE, ""
    while True:
        try:
            if failure:
                connection.revive()
                recover(failure)
            return step()
        except (Reverted, Unavailable, BadBlob, OSError) as error:
            # A first revert usually means only that another member acted sooner.
            if str(error) != said and (failure or not isinstance(error, Reverted)):
                log.warning("%s Trying again.", said := str(error))
            failure = error
            time.sleep(pause)
            pause = min(_LONGEST_PAUSE, 3 * pause)


class RoleLoop:
    ROLE: ClassVar[Role]
    EVENTS: ClassVar[tuple[str, ...]] = ()
    """The events that the role reads; by default, all."""

    def __init__(self, connection: Connection, keys: Keys, task: int) -> None:
        self.connection, self.keys = connection, keys
        self.view = TaskView(connection, task, self.EVENTS)
        self.seat = self.view.seat_of(keys.address, self.ROLE)
        self.blobs = TaskBlobs.of(self.view, keys.secret)
        self.node = connection.home.node_config(task)
        self.directory = connection.home.task_directory(task)
        self._overdue: tuple[int, float] | None = None
        self._checked_standing: tuple[int, Phase] | None = None

    def act(self) -> bool:
        """Do the one thing that is due, and say whether there was one."""
        raise NotImplementedError

    def is_done(self) -> bool:
        return self.view.progress.phase.ended

    def run(self, until: Callable[[], bool] = lambda: False) -> None:
        """Until the task has ended."""

        def recover(error: Exception) -> None:
            self.view.refresh()
            if isinstance(error, Unavailable | OSError):
                self._overdue = None

        while not until() and not patiently(self._step, self.connection, recover):
            pass

    def catch_up(self) -> None:
        """Do what is due now and return, for a role that Flower's own runtime wakes."""
        while self._appeal() or self.act():
            self.view.refresh()

    def send(self, function: str, *args: Any) -> None:
        self.view.tasks.act(self.keys.account, function, self.view.id, *args)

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
            self.send("appeal")
            log.warning("Punished in task %d, and appealed. An auditor's replay will decide.", self.view.id)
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
        self.send("advance")
        log.info("Round %d: ended the %s phase, whose deadline had passed.", progress.round, progress.phase.words)
        return True
