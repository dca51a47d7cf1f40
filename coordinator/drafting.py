"""A first task file, from a sample table, from the owner's own model, or from a published model."""

from collections.abc import Mapping
from pathlib import Path

from fedledger.coordinator.task_file import Offer, TaskFile
from fedledger.models.families import FAMILIES
from fedledger.models.families.custom import code_hash
from fedledger.protocol.errors import BadOption, WrongPhase
from fedledger.protocol.records import parse
from fedledger.protocol.schema import Label, Schema
from fedledger.protocol.spec import Architecture, OperatingPoint
from fedledger.protocol.task import Phase
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.view import TaskView
from fedledger.tables.drafting import Choices, draft_schema
from fedledger.tables.reading import Rows, as_table


def from_sample(data: Rows, sheet: str | None, choices: Choices, family: str) -> tuple[TaskFile, list[str]]:
    model = parse(Architecture, {"family": family}, "An option", BadOption)
    choices = choices.model_copy(update={"knots": FAMILIES.load(family).USES_KNOTS})
    draft = draft_schema([as_table(data, sheet, [choices.label])], choices)
    task = TaskFile(purpose=f"Predict {draft.schema.label.name}.", group=draft.group, data=draft.schema, model=model)
    ranges = "Each number's usual and possible range is guessed from the sample: check them in the task file."
    return task, [*draft.notes, ranges]


def from_code(code: Path, classes: int) -> TaskFile:
    """No classes means regression."""
    label = parse(
        Label, {"name": "target", "classes": list(map(str, range(classes))), "mean": 0}, "An option", BadOption
    )
    model = Architecture(family="custom", code=code_hash(code))
    return TaskFile(purpose=f"Train the model in {code.name}.", data=Schema(label=label), model=model)


def from_task(view: TaskView) -> TaskFile:
    if view.progress.phase != Phase.CERTIFIED:
        raise WrongPhase(f"Task {view.id} has no certified model to start from; it is {view.progress.phase.words}.")
    kept = TaskBlobs.of(view).spec.model_dump(
        include={"purpose", "seed", "group", "model", "recipe", "operating_point", "data"}
    )
    trainers = view.summary.trainers if view.summary.terms.names_trainers else ()
    terms = Offer.of(view.summary.terms, view.currency).model_copy(update={"only_trainers": trainers})
    return TaskFile(**kept, terms=terms, predecessor=view.id)


def amended(
    draft: TaskFile, purpose: str | None, terms: Mapping[str, float | None], point: Mapping[str, float | None]
) -> TaskFile:
    offer = draft.terms.model_dump() | {name: value for name, value in terms.items() if value is not None}
    changes = {"purpose": purpose or draft.purpose, "terms": parse(Offer, offer, "An option", BadOption)}
    if any(value is not None for value in point.values()):
        changes["operating_point"] = parse(OperatingPoint, dict[str, object](point), "An option", BadOption)
    (draft := draft.model_copy(update=changes)).spec()
    return draft
