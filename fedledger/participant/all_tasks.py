"""One long-running command for all of a member's tasks, each in a thread of its own."""

import threading
import time
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NoReturn

from fedledger.progress import Notice, listening, notify, reporting_to
from fedledger.protocol.errors import FedledgerError
from fedledger.protocol.task import Phase, Role
from fedledger.runtime.connection import Connection, connect
from fedledger.runtime.keys import Keys
from fedledger.runtime.retry import retry
from fedledger.runtime.view import TaskView

if TYPE_CHECKING:
    from fedledger.runtime.role_loop import RoleLoop

_LOOKING_SECONDS = 1
_PAUSE_AFTER_ERROR = 30


@dataclass
class AllTasks:
    connection: Connection
    keys: Keys
    role: Role
    kind: Callable[[Connection, Keys, int], RoleLoop]
    join: Callable[[TaskView], object] | None
    """Accepts an appointment."""
    _over: set[int] = field(default_factory=set)
    _threads: dict[int, threading.Thread] = field(default_factory=dict)

    def serve(self) -> NoReturn:
        while True:
            retry(self._look, self.connection)
            time.sleep(_LOOKING_SECONDS)

    def _look(self) -> None:
        _ = self.connection.store  # starts the home's own network, if it has one, so that it outlasts each task
        earlier = self.connection.consortium.earlier
        for task in range(earlier.last_task + 1 if earlier else 1, self.connection.ledger.tasks.task_count() + 1):
            is_served = task in self._threads and self._threads[task].is_alive()
            if task not in self._over and not is_served and self._is_due(TaskView(self.connection, task)):
                self._threads[task] = threading.Thread(target=copy_context().run, args=(self._serve, task), daemon=True)
                self._threads[task].start()

    def _is_due(self, view: TaskView) -> bool:
        member = view.member(self.keys.address)
        if view.progress.phase.ended and not (member.role and view.history.open_cases()):
            self._over.add(view.id)
            return False
        if self.role == Role.AUDITOR:
            return view.summary.auditor == self.keys.address
        may_join = bool(self.join) and view.progress.phase == Phase.ENROLLING
        return member.role == self.role and (member.staked or may_join)

    def _serve(self, task: int) -> None:
        """One task's fault must not stop the others."""
        tell = listening()

        def tell_with_task(notice: Notice) -> None:
            tell(replace(notice, message=f"Task {task}: {notice.message}"))

        with reporting_to(tell_with_task):
            try:
                with connect(self.connection.home) as connection:
                    view = retry(lambda: TaskView(connection, task), connection)
                    if self.join and not view.member(self.keys.address).staked:
                        self.join(view)
                    retry(lambda: self.kind(connection, self.keys, task), connection).run()
            except FedledgerError as error:
                notify(f"{error} Trying again in {_PAUSE_AFTER_ERROR} seconds.", warning=True)
        time.sleep(_PAUSE_AFTER_ERROR)  # a trainer that has left may join again
