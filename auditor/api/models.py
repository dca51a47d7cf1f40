"""The auditor's commands about a published model."""

from typing import TYPE_CHECKING

from fedledger.auditor.api.tasks import Assessment, assessment_of, require_reason
from fedledger.participant.member import Member
from fedledger.progress import notify
from fedledger.protocol.errors import NotAllowed, NotFound
from fedledger.protocol.task import ModelStatus
from fedledger.runtime.blobs import TaskBlobs

if TYPE_CHECKING:
    from fedledger.tables.reading import Rows


class ModelCommands(Member):
    def monitor(self, data: "Rows", task: int | None = None, *, sheet: str | None = None) -> Assessment:
        """Tests a published model on new rows, and records the result on the chain.

        Args:
            data: Labelled rows, as a DataFrame or a path.
            task: The task's number. By default the latest in which this key has a role, or else the latest.
            sheet: Which sheet of a workbook. By default the one that has the columns.
        """
        from fedledger.auditor import monitoring  # imports pandas and torch, which the other methods do without

        with self._acting(task) as (view, keys):
            findings, notes = monitoring.monitor(view, keys, data, sheet)
            for note in notes:
                notify(note, warning=True)
            return assessment_of(view.id, findings)

    def suspend(self, task: int | None = None, *, reason: str, lift: bool = False) -> int:
        """Stops a certified model from being published or answering, for now, and returns the task's number.

        Args:
            task: The task's number. By default the latest in which this key has a role, or else the latest.
            reason: It is recorded on the chain, for all to read.
            lift: Whether to undo a suspension instead.
        """
        return self._set_status(task, ModelStatus.ACTIVE if lift else ModelStatus.SUSPENDED, reason)

    def revoke(self, task: int, reason: str) -> None:
        """Withdraws a certificate for good. A published model stops answering, and its weights stay public.

        Args:
            task: The task's number.
            reason: It is recorded on the chain, for all to read.
        """
        self._set_status(task, ModelStatus.REVOKED, reason)

    def supersede(self, task: int | None = None) -> tuple[int, int]:
        """Makes the model from which a task started name that task's as its successor. Returns both tasks, in order.

        Args:
            task: The later task's number. By default this key's latest.
        """
        with self._acting(task) as (view, keys):
            if not (earlier := TaskBlobs.of(view).spec.predecessor):
                raise NotFound(f"Task {view.id} started from no other task's model.")
            if view.connection.ledgers.of(earlier)[0] != view.ledger:
                raise NotAllowed(
                    f"The contract of task {earlier} obeys release 0.1.0's registry, which cannot name a later model."
                )
            view.ledger.registry.name_successor(earlier, view.id).send(keys.account)
            return earlier, view.id

    def _set_status(self, task: int | None, status: ModelStatus, reason: str) -> int:
        require_reason(reason)
        with self._acting(task) as (view, keys):
            view.ledger.registry.set_status(view.id, status, reason).send(keys.account)
            return view.id
