"""The auditor's commands about a task's course: from approval to certificate, with the cases on the way."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

from fedledger.arguments import Names, PathLike, absolute, as_names
from fedledger.contracts.binding import Transaction
from fedledger.participant.member import Member
from fedledger.participant.membership import named
from fedledger.participant.status import Status
from fedledger.protocol.errors import BadOption
from fedledger.protocol.findings import Evaluation, Findings
from fedledger.protocol.task import NO_CID, Address, Phase
from fedledger.runtime.addresses import checked_address
from fedledger.runtime.home import NodeConfig
from fedledger.runtime.view import TaskView

# Methods import pandas and torch when they need them, so that the others stay quick.
if TYPE_CHECKING:
    from fedledger.auditor.replay import Ruling
    from fedledger.tables.reading import Rows


@dataclass(frozen=True)
class Assessment:
    """Whether a `task`'s model `passed`, the `objections` if not, and its `evaluation` on the auditor's rows."""

    task: int
    passed: bool
    objections: tuple[str, ...]
    evaluation: Evaluation | None


@dataclass(frozen=True)
class Rulings:
    """The cases of a `task` that were closed. Each of the `rulings`, by address, has `guilty` and a `reason`."""

    task: int
    rulings: "dict[Address, Ruling]"


def assessment_of(task: int, findings: Findings) -> Assessment:
    return Assessment(task, not findings.objections, findings.objections, findings.evaluation)


class TaskCommands(Member):
    def approve(
        self,
        task: int,
        data: "Rows",
        *,
        certification_data: "Rows | None" = None,
        sheet: str | None = None,
        verifiers: Names | None = None,
        code: PathLike | None = None,
        loader: PathLike | None = None,
        device: str = "cpu",
        wait: bool = False,
    ) -> list[str]:
        """Approves a proposed task, appoints its verifiers, and returns notes on the rows. Then call `run`.

        Args:
            task: The task's number.
            data: The auditor's own labelled rows, as a DataFrame or a path. They are split into its two sets.
            certification_data: The certification set. `data` is then all for the verifiers.
            sheet: Which sheet of a workbook. By default the one that has the columns.
            verifiers: Their names or addresses. By default those that the owner accepts, or else all who are admitted.
            code: The file that defines a custom model.
            loader: A file with the auditor's own load(), for a custom model.
            device: The torch device, such as "cuda".
            wait: Whether to wait until the task is proposed.
        """
        from fedledger.auditor import approval

        node = NodeConfig(sheet=sheet, code=absolute(code), loader=absolute(loader), device=device)
        with self._acting(task, Phase.PROPOSED if wait else None) as (view, keys):
            panel = named(view.connection, as_names(verifiers))
            return approval.approve(view, keys, panel, data, certification_data, node)

    def reject(self, task: int, reason: str) -> None:
        """Ends a task without a certificate, before training or at its review. Unspent money goes back.

        Args:
            task: The task's number.
            reason: It is recorded on the chain, for all to read.
        """
        self._record(task, reason, lambda view: view.tasks.reject(task, reason, NO_CID))

    def halt(self, task: int, reason: str) -> None:
        """Stops training, and brings the task to review with the model that stands.

        Args:
            task: The task's number.
            reason: It is recorded on the chain, for all to read.
        """
        self._record(task, reason, lambda view: view.tasks.halt(task, reason))

    def sanction(self, task: int, address: str, reason: str) -> None:
        """Punishes a member during the review, for instance for a backdoor. It may appeal.

        Args:
            task: The task's number.
            address: The member's.
            reason: It is recorded on the chain, for all to read.
        """
        self._record(task, reason, lambda view: view.tasks.sanction(task, named(view.connection, [address])[0], reason))

    def expel(self, task: int, member: str, reason: str) -> None:
        """Puts a trainer or a verifier out of a running task. It keeps its pay, and its stake unless it is sanctioned.

        Args:
            task: The task's number.
            member: Its name or its address.
            reason: It is recorded on the chain, for all to read.
        """
        self._record(task, reason, lambda view: view.tasks.expel(task, named(view.connection, [member])[0], reason))

    def run_all(self, *, decide: bool = False) -> NoReturn:
        """Follows each of this auditor's tasks, later ones too, until it is interrupted.

        Args:
            decide: Whether also to certify or reject each, and to close its cases.
        """
        from fedledger.auditor.loop import AuditorLoop, DecidingAuditorLoop

        self._serve_all(DecidingAuditorLoop if decide else AuditorLoop)

    def run(self, task: int | None = None, *, decide: bool = False) -> Status:
        """Keeps every blob and follows the model's quality, and returns when training has ended.

        Args:
            task: The task's number. By default this key's latest.
            decide: Whether also to certify or reject, and to stay until every case has closed.
        """
        from fedledger.auditor.loop import AuditorLoop, DecidingAuditorLoop

        return self._take_part(DecidingAuditorLoop if decide else AuditorLoop, task)

    def rule(self, task: int | None = None, address: str | None = None, *, guilty: bool | None = None) -> Rulings:
        """Decides appeals by replay, and closes cases that have run out of time.

        Args:
            task: The task's number. By default the latest in which this key has a role, or else the latest.
            address: One member's. By default every open case is taken.
            guilty: The ruling on that member, for a sanction that no replay can decide.
        """
        from fedledger.auditor import cases

        only = checked_address(address) if address else None
        if guilty is not None and not only:
            raise BadOption("To decide a case with `guilty`, give the address of one member.")
        with self._acting(task) as (view, keys):
            if only and guilty is not None:
                return Rulings(view.id, cases.rule_by_hand(view, keys, only, guilty))
            return Rulings(view.id, cases.settle(view, keys, only))

    def certify(self, task: int | None = None, *, wait: bool = False) -> Assessment:
        """Audits a finished task and tests its model. Then it certifies it, or rejects it with the reasons.

        Args:
            task: The task's number. By default the latest in which this key has a role, or else the latest.
            wait: Whether to wait until training has ended.
        """
        from fedledger.auditor import certification

        with self._acting(task, Phase.REVIEW if wait else None) as (view, keys):
            return assessment_of(view.id, certification.certify(view, keys))

    def _record(self, task: int, reason: str, step: Callable[[TaskView], Transaction]) -> None:
        require_reason(reason)
        with self._acting(task) as (view, keys):
            step(view).send(keys.account)


def require_reason(reason: str) -> None:
    if not reason.strip():
        raise BadOption("Say why with `reason`; it is recorded on the chain.")
