"""What the four roles do alike: registering, taking part, and taking their money out."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NoReturn

from fedledger.arguments import PathLike
from fedledger.participant import key_sharing, membership
from fedledger.participant.all_tasks import AllTasks
from fedledger.participant.membership import Registration, Withdrawal
from fedledger.participant.participant import Participant
from fedledger.participant.status import Status, status_of
from fedledger.progress import notify
from fedledger.protocol.errors import BadOption, NotFound
from fedledger.protocol.task import Admission, Role
from fedledger.runtime.addresses import checked_address
from fedledger.runtime.connection import Connection
from fedledger.runtime.home import read_consortium
from fedledger.runtime.keys import Keys
from fedledger.runtime.retry import retry, wait_until
from fedledger.runtime.view import TaskView, latest_task_of

if TYPE_CHECKING:
    from fedledger.runtime.role_loop import RoleLoop


class Member(Participant):
    _ROLE: ClassVar[Role]

    def register(
        self, name: str | None = None, consortium: PathLike | None = None, *, wait: bool = False
    ) -> Registration:
        """Asks the consortium for admission in this role. With an invitation, that is granted at once.

        A home that has no key gets one. Repeating it changes nothing.

        Args:
            name: The organisation's name, for all to read. An invitation has its own.
            consortium: An invitation, or the file that the auditor's `deploy` or `upgrade` wrote. A home needs it once.
            wait: Whether to wait until an auditor has admitted this key.
        """
        given = read_consortium(Path(consortium)) if consortium else None
        invitation = given and given.invitation
        if given:
            if not self._home.key_file.exists():
                notify(f"Made the key of {self.create_key()}. Back up {self._home.key_file} and its password.")
            self._home.adopt(given.without_secret())
        with self._signing() as (connection, keys):

            def record() -> Registration:
                return Registration.of(keys.address, connection.ledger.consortium.participant(keys.address))

            if invitation:
                membership.enter(connection, keys, bytes.fromhex(invitation), self._ROLE)
            elif not (name := name or record().name):
                raise BadOption("Give the organisation's `name`, or an invitation as `consortium`.")
            elif membership.register(connection, keys, name, self._ROLE).admission == Admission.REQUESTED:
                notify(f"An auditor admits it with `fedledger auditor admit {keys.address}`.")
            if wait:
                wait_until(lambda: record().admission != Admission.REQUESTED.words, connection)
            return record()

    def share_keys(self, task: int, member: str) -> None:
        """Gives the task's auditor, or one of its verifiers or its owner, the keys to its blobs that this home has.

        That is for one that has recovered a lost key, or an auditor that has taken the task over.

        Args:
            task: The task's number.
            member: Its name or its address.
        """
        with self._acting(task) as (view, keys):
            key_sharing.share(view, keys, *membership.named(view.connection, [member]))

    def _serve_all(
        self, kind: Callable[[Connection, Keys, int], RoleLoop], join: Callable[[TaskView], object] | None = None
    ) -> NoReturn:
        with self._signing() as (connection, keys):
            notify(f"Serving all of this key's tasks as {self._ROLE.words}, until it is stopped.")
            AllTasks(connection, keys, self._ROLE, kind, join).serve()

    def _take_part(self, kind: Callable[[Connection, Keys, int], RoleLoop], task: int | None) -> Status:
        def seated() -> RoleLoop:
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
