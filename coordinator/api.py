"""The owner's commands, as a class."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import safetensors.numpy

from fedledger.arguments import Codes, Merges, Names, PathLike, absolute, as_budget, as_codes, as_merges, as_names
from fedledger.files import write_own
from fedledger.participant import membership
from fedledger.participant.member import StakedMember
from fedledger.participant.status import Status
from fedledger.progress import notify, reporting_to
from fedledger.protocol.errors import BadOption
from fedledger.protocol.task import AMOUNTS, DEFAULT_EPSILON, Address, Role
from fedledger.protocol.units import Currency

# Methods import pandas, torch and Flower when they need them, so that `status` and `withdraw` stay quick.
if TYPE_CHECKING:
    from fedledger.coordinator.proposing import Cost, Draft
    from fedledger.coordinator.task_file import TaskFile
    from fedledger.tables.reading import Rows


@dataclass(frozen=True)
class Proposal:
    """A new `task`, with what went into its `escrow` and the owner's `bond`, in the `currency`'s smallest units."""

    task: int
    escrow: int
    bond: int
    currency: Currency


@dataclass(frozen=True)
class Publication:
    """A `task`'s certified `model_digest`, and its decision `contract`. A custom model has none."""

    task: int
    model_digest: str
    contract: Address | None


class Coordinator(StakedMember):
    """A model's owner: it proposes a task, pays for it, aggregates each round and publishes the result.

    Example:
        owner = fedledger.Coordinator("owner", password_file="password")
        task = owner.propose(owner.init("sample.csv", label="diagnosis", rounds=5)).task
        owner.run(task)
        contract = owner.publish(task).contract
    """

    _ROLE = Role.OWNER

    def init(
        self,
        sample: "Rows | None" = None,
        label: str | None = None,
        *,
        model: str = "mlp",
        regression: bool = False,
        merge: Merges | None = None,
        drop: Names | None = None,
        categorical: Names | None = None,
        numeric: Names | None = None,
        missing: Codes | None = None,
        sheet: str | None = None,
        group: str | None = None,
        purpose: str | None = None,
        rounds: int | None = None,
        trainers: int | None = None,
        verifiers: int | None = None,
        epsilon: float | str | None = DEFAULT_EPSILON,
        unpaid: bool = False,
        threshold: float | None = None,
        sensitivity: float | None = None,
        code: PathLike | None = None,
        classes: int = 0,
        from_task: int | None = None,
        output: PathLike | None = None,
    ) -> "TaskFile":
        """Drafts a task from a sample table, from the owner's own model, or from an earlier task. Nothing is sent.

        Args:
            sample: A DataFrame or a path: rows of the owner's own, from which the public schema is made.
            label: The column to predict.
            model: The family: "linear", "additive", "mlp" or "svm".
            regression: Whether to predict a number, and not a class.
            merge: For a class, the label's values that count as it.
            drop: Columns to leave out.
            categorical: Columns to read as categories, such as codes that are written as numbers.
            numeric: Columns to read as numbers, whatever was guessed.
            missing: Codes for no value, each as "999" or "COLUMN=999"; or as {"COLUMN": [999]}.
            sheet: Which sheet of a workbook. By default the one that has the label.
            group: The column across whose groups the auditor compares quality.
            purpose: What the model is for.
            rounds: By default 20.
            trainers: How many must join before training starts. By default 3.
            verifiers: By default 3.
            epsilon: Each trainer's differential privacy budget. None, or "none", adds no noise.
            unpaid: Whether to have no rewards and no stakes.
            threshold: Of two classes, answer with the second above this probability.
            sensitivity: Or so that it finds this share of that class in the verification set.
            code: The file that defines a custom model.
            classes: How many classes a custom model tells apart.
            from_task: Start from this task's certified model.
            output: Also write the task to this new file, as commented TOML.
        """
        from fedledger.coordinator import drafting
        from fedledger.tables.drafting import Choices

        notes: list[str] = []
        if from_task is not None:
            with self._reading(from_task) as view:
                draft = drafting.from_task(view)
        elif code and bool(classes) != regression:
            draft = drafting.from_code(Path(code), classes)
        elif sample is not None and label:
            choices = Choices(
                label=str(label), regression=regression, merge=as_merges(merge), drop=as_names(drop), group=group,
                categorical=as_names(categorical), numeric=as_names(numeric), missing=as_codes(missing),
            )  # fmt: skip
            draft, notes = drafting.from_sample(sample, sheet, choices, model)
        else:
            raise BadOption(
                "Give a sample table and `label`; or `code` with `classes` or `regression`; or `from_task`."
            )
        terms = {"rounds": rounds, "trainers": trainers, "verifiers": verifiers, "epsilon": as_budget(epsilon)}
        draft = drafting.amended(
            draft,
            purpose,
            terms | dict.fromkeys(AMOUNTS if unpaid else (), 0),
            {"threshold": threshold, "sensitivity": sensitivity},
        )
        if output:
            draft.save(output)
        with reporting_to(self._on_progress):
            for note in notes:
                notify(note, warning=True)
        return draft

    def cost(self, task: "TaskFile | PathLike" = "task.toml", *, code: PathLike | None = None) -> "Cost":
        """Says what proposing a task would cost, gas included. Nothing is sent.

        Args:
            task: What `init` returned, or a task file's path.
            code: The file that defines a custom model.
        """
        with self._drafted(task, code) as draft:
            return draft.cost

    def propose(self, task: "TaskFile | PathLike" = "task.toml", *, code: PathLike | None = None) -> Proposal:
        """Tells the whole cost, then proposes a task and puts its rewards and the bond in escrow.

        Args:
            task: What `init` returned, or a task file's path.
            code: The file that defines a custom model.
        """
        with self._drafted(task, code) as draft:
            for line in draft.cost.describe():
                notify(line)
            return Proposal(draft.propose(self._keys), draft.cost.escrow, draft.cost.bond, draft.cost.currency)

    def accept(self, members: Names, task: int | None = None) -> int:
        """Accepts verifiers that the auditor has appointed, or names more who may train. Returns the task's number.

        Args:
            members: Their names or addresses. A majority of the verifiers decides who is paid, so know each one.
            task: The task's number. By default this key's latest.
        """
        with self._acting(task) as (view, keys):
            view.tasks.name(view.id, membership.named(view.connection, as_names(members))).send(keys.account)
            return view.id

    def cancel(self, task: int | None = None) -> int:
        """Ends a task before its training starts, and returns its number. `withdraw` then gives all the money back.

        Args:
            task: The task's number. By default this key's latest.
        """
        with self._acting(task) as (view, keys):
            view.tasks.cancel(view.id).send(keys.account)
            return view.id

    def run_all(self) -> NoReturn:
        """Aggregates in each of this key's tasks, later ones too, until it is interrupted."""
        from fedledger.coordinator.loop import OwnerLoop

        self._serve_all(OwnerLoop)

    def run(self, task: int | None = None) -> Status:
        """Aggregates each round, and returns when the task has ended.

        Args:
            task: The task's number. By default this key's latest.
        """
        from fedledger.coordinator.loop import OwnerLoop

        return self._take_part(OwnerLoop, task)

    def publish(self, task: int | None = None) -> Publication:
        """Deploys the certified model as a decision contract. Its weights become public, for ever.

        Args:
            task: The task's number. By default this key's latest.
        """
        from fedledger.coordinator import publishing

        with self._acting(task) as (view, keys):
            return Publication(view.id, view.progress.model_digest.hex(), publishing.publish(view, keys))

    def save_weights(self, path: PathLike, task: int | None = None) -> Publication:
        """Writes the certified weights as safetensors, and publishes nothing. The file's SHA-256 is their digest.

        Args:
            path: The file to write. Only other weights are replaced.
            task: The task's number. By default this key's latest.
        """
        from fedledger.coordinator import publishing

        with self._acting(task) as (view, keys):
            content = safetensors.numpy.save(publishing.certified_weights(view, keys))
            write_own(Path(path), content, "a model's weights", _holds_tensors)
            return Publication(view.id, view.progress.model_digest.hex(), view.ledger.registry.published(view.id))

    @contextmanager
    def _drafted(self, task: "TaskFile | PathLike", code: PathLike | None) -> "Iterator[Draft]":
        from fedledger.coordinator import proposing
        from fedledger.coordinator.task_file import TaskFile, read_task_file

        task_file = task if isinstance(task, TaskFile) else read_task_file(Path(task))
        with self._signing() as (connection, keys):
            yield proposing.draft(connection, keys, task_file, absolute(code))


def _holds_tensors(path: Path) -> bool:
    with suppress(safetensors.SafetensorError), safetensors.safe_open(path, "numpy"):
        return True
    return False
