"""What anyone with a home can do, whatever its role."""

from typing import TYPE_CHECKING

from fedledger.participant import membership
from fedledger.participant.session import Session
from fedledger.participant.status import Status, status_of
from fedledger.protocol.task import Address
from fedledger.runtime import keys as key_files
from fedledger.runtime.view import TaskView, latest_task_of

if TYPE_CHECKING:
    from fedledger.predicting.model import Model


class Participant(Session):
    """A home's key, and its view of the consortium. Each role's class has these methods too.

    Example:
        with fedledger.Participant("clinic") as clinic:
            if clinic.status().contract:
                answers = clinic.model().predict("new-patients.csv")
    """

    @property
    def address(self) -> Address:
        """The address of the home's key. It needs no password."""
        return self._home.address()

    def create_key(self) -> Address:
        """Makes the home's key, in a keystore file under the password, and returns its address."""
        self._keys = key_files.create(self._home, self._password)
        return self._keys.address

    def status(self, task: int | None = None) -> Status:
        """Says what a task is waiting for, and from whom.

        Args:
            task: The task's number. By default the latest in which this key has a role, or else the latest.
        """
        own = self._home.address_if_any()
        with self._connected() as connection:
            chosen = latest_task_of(connection, own) if own and task is None else task
            return status_of(TaskView(connection, chosen), own)

    def model(self, task: int | None = None) -> "Model":
        """Returns a task's published model, and raises ModelStopped if an auditor has stopped it.

        Args:
            task: The task's number. By default the latest.
        """
        from fedledger.predicting.published import fetch_model  # pandas is slow to import, and most methods need none

        with self._reading(task) as view:
            return fetch_model(view, self._connected)

    def unpin(self, task: int | None = None) -> membership.Erasure:
        """Deletes from this home's IPFS node the updates of every trainer that has asked for it.

        Args:
            task: The task's number. By default the latest.
        """
        with self._reading(task) as view:
            return membership.honour_erasures(view)
