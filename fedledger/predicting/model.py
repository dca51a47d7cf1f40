"""A published model's decisions on a table, in the table's own words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fedledger.decisions.contract import published_model
from fedledger.decisions.engines.fixed_point import OutOfRange
from fedledger.decisions.model_code import from_wad
from fedledger.models import metrics
from fedledger.models.explaining import contributions
from fedledger.protocol.errors import BadInput
from fedledger.protocol.task import ModelStatus
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.view import TaskView
from fedledger.tables.encoding import encode_features, misfits
from fedledger.tables.table import Table


@dataclass(frozen=True)
class Answers:
    predictions: list[Any]
    """Each row's class as the schema spells it, or its number."""
    scores: list[float]
    """The margin of the second of two classes, or the chosen class's score among more."""


class Predictor:
    def __init__(self, view: TaskView) -> None:
        self.contract = published_model(view.connection.ledger.registry, view.id)
        self.schema = TaskBlobs(view, view.connection.store.get).spec.data
        self._code, self._successor = self.contract.code, self.contract.successor()
        if (status := self.contract.status()) != ModelStatus.ACTIVE:
            raise BadInput(
                (
                    f"An auditor has stopped the model of task {view.id}: it is {status.words}. {self._succession()}"
                ).strip()
            )

    def answer(self, table: Table, on_chain: bool = False) -> Answers:
        try:
            scores = from_wad(
                (self.contract if on_chain else self._code).integer_scores(encode_features(table, self.schema))
            )
        except OutOfRange as error:
            column = self.schema.feature_columns[error.feature or 0]
            raise table.problem(error.row, column, "the number is outside the model's range. Check its unit") from None
        label = self.schema.label
        answers = metrics.answers(scores, label)
        predictions = np.array(label.classes, dtype=object)[answers] if label.classes else answers
        return Answers(predictions.tolist(), scores.max(axis=1).tolist())

    def explain(self, table: Table) -> dict[str, list[float]]:
        baseline, parts = contributions(self._code.scores, encode_features(table, self.schema), self.schema)
        by_column = {
            f"contribution:{column.name}": part.tolist()
            for column, part in zip(self.schema.columns, parts.T, strict=True)
        }
        return {"baseline": baseline.tolist(), **by_column}

    def notes(self, table: Table) -> list[str]:
        return [*misfits(table, self.schema), *filter(None, [self._succession()])]

    def _succession(self) -> str:
        return f"Its successor is the contract at {self._successor}." if self._successor else ""
