"""Trying a prediction from a form."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fedledger.auditor.web.figures import Page, Sentence, say
from fedledger.auditor.web.model_pages import model_of
from fedledger.auditor.web.records import TaskRecords
from fedledger.predicting.rows import asked_rows
from fedledger.protocol.errors import BadInput
from fedledger.protocol.schema import LARGEST, Category, Number, Schema
from fedledger.tables.table import Table
from fedledger.tables.typed import column_of_objects


@dataclass(frozen=True)
class Field:
    column: Number | Category
    typed: str
    fault: str | None

    @property
    def hint(self) -> str:
        column, parts = self.column, [self.column.description, self.column.unit and f"in {self.column.unit}"]
        if isinstance(column, Number):
            low, high = column.usual or (column.mean - 3 * column.scale, column.mean + 3 * column.scale)
            least, most = column.possible or (-LARGEST, LARGEST)
            parts += [f"usually {low:g} to {high:g}", f"at least {least:g}" * (least > -LARGEST)]
            parts += [f"at most {most:g}" * (most < LARGEST)]
        return "; ".join(filter(None, parts))


@dataclass(frozen=True)
class Bar:
    column: str
    typed: str
    contribution: float
    length: float
    """Of the longest."""
    effect: Sentence


def trial(task: TaskRecords, form: dict[str, str] | None) -> Page:
    """With no `form`, only the empty fields."""
    if not (spec := task.spec) or not (columns := spec.data.columns):
        return {"fields": []}
    typed = {column.name: (form or {}).get(column.name, "").strip() for column in columns}
    cells = [column_of_objects(name, [text]) for name, text in typed.items()]
    asked = asked_rows(Table.of("the form", list(filter(None, cells)), np.array([1])), spec.data, may_be_sparse=True)
    page: Page = {"fields": [Field(one, typed[one.name], asked.faults.get((0, one.name))) for one in columns]}
    if form is None:
        return page
    if asked.refusals:
        return page | {"refusal": "Mend the marked fields." if asked.faults else "Fill in at least one field."}
    try:
        (found,) = model_of(task).answer(pd.DataFrame([typed]), explain=True).table.to_dict("records")
    except BadInput as error:
        return page | {"refusal": str(error)}
    filled = [column for column in columns if asked.missing[column.name][0]]
    parts = {one.name: found[f"contribution:{one.name}"] for one in columns if one not in filled}
    longest, answer, classes = max(map(abs, parts.values())) or 1, found["prediction"], spec.data.label.classes
    bars = [
        Bar(name, typed[name], part, abs(part) / longest, _effect(part, answer, spec.data))
        for name, part in sorted(parts.items(), key=lambda pair: -abs(pair[1]))
    ]
    return page | {
        "answer": answer,
        "probability": None if pd.isna(found.get("probability")) else found["probability"],
        "probable": classes[1] if len(classes) == 2 else answer,
        "warning": found["warning"],
        "filled": [(one.name, f"{one.fill:g}" if isinstance(one, Number) else "no value") for one in filled],
        "bars": bars,
    }


def _effect(contribution: float, answer: object, schema: Schema) -> Sentence:
    classes, is_up = schema.label.classes, contribution > 0
    if not contribution:
        return say("changes nothing")
    if not classes:
        return say(f"{'raises' if is_up else 'lowers'} it by {{size}}", size=abs(contribution))
    if len(classes) == 2:
        return say("favours {answer}", answer=classes[is_up])
    return say("favours {answer}" if is_up else "speaks against {answer}", answer=answer)
