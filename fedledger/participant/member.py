"""What the four roles do alike: registering, taking part, and taking their money out."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from fedledger.arguments import PathLike
from fedledger.participant import membership
from fedledger.participant.membership import Registration, Withdrawal
from fedledger.participant.participant import Participant
from fedledger.participant.status import Status, status_of
from fedledger.progress import notify
from fedledger.protocol.errors import NotFound
from fedledger.protocol.task import Admission, Role
from fedledger.runtime.addresses import checked_address
from fedledger.runtime.connection import Connection
from fedledger.runtime.home import read_consortium
from fedledger.runtime.keys import Keys
from fedledger.runtime.retry import retry, wait_until
from fedledger.runtime.view import latest_task_of

if TYPE_CHECKING:
    from fedledger.runtime.role_loop import RoleLoop


class Member(Participant):
    _ROLE: ClassVar[Role]

    def register(self, name: str, consortium: PathLike | None = None, *, wait: bool = False) -> Registration:
        """Asks the consortium for admission in this role. Repeating it changes nothing.

        Args:
            name: The organisation's name, for all to read.
            consortium: The file that the auditor's `deploy` wrote. A home needs it once.
            wait: Whether to wait until an auditor has admitted this key.
        """
        if consortium:
            self._home.adopt(read_consortium(Path(consortium)))
        with self._signing() as (connection, keys):

            def record() -> Registration:
                return Registration.of(keys.address, connection.ledger.consortium.participant(keys.address))

            if membership.register(connection, keys, name, self._ROLE).admission == Admission.REQUESTED:
                notify(f"An auditor admits it with `fedledger auditor admit {keys.address}`.")
            if wait:
                wait_until(lambda: record().admission != Admission.REQUESTED.words, connection)
            return record()

    def _take_part(self, kind: "Callable[[Connection, Keys, int], RoleLoop]", task: int | None) -> Status:
        def seated() -> "RoleLoop":
            if not (chosen := task or latest_task_of(connection, keys.address)):
                raise NotFound(f"{keys.address} has no role in any task. Propose, approve or join one first.")
            _ = connection.store  # the others may need this home's blobs before it needs theirs
            return kind(connection, keys, chosen)

        with self._signing() as (connection, keys):
            loop = retry(seated, connection)
            notify(f"Taking part in task {loop.view.id} as {self._ROLE.words}. It can be stopped, and run again.")
            loop.run()
            return retry(lambda: status_of(loop.view, keys.address), connection)


class StakedMember(Member):
    def withdraw(self, task: int | None = None, *, to: str | None = None) -> Withdrawal:
        """Takes out the pay and, once the task has ended, the stake and any escrow that was not spent.

        Args:
            task: The task's number. By default the latest in which this key has a role, or else the latest.
            to: The address to which the money goes. By default this key's.
        """
        recipient = checked_address(to) if to else None
        with self._acting(task) as (view, keys):
            return membership.withdraw(view, keys, recipient)

    def appeal(self, task: int | None = None) -> int:
        """Asks the auditor to replay a punishment, and returns the task's number. `run` does this by itself.

        Args:
            task: The task's number. By default the latest in which this key has a role, or else the latest.
        """
        with self._acting(task) as (view, keys):
            view.tasks.appeal(view.id).send(keys.account)
            return view.id
