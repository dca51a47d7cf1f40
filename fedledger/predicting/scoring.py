"""From users' rows to a certified model's scores: with its contract's integers, or with a custom model's own code."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fedledger.decisions.model_code import ModelCode
from fedledger.models.families import family_of
from fedledger.models.metrics import calibrated
from fedledger.predicting.model_file import Certified
from fedledger.predicting.rows import AskedRows, asked_rows
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.decision import Floats
from fedledger.protocol.spec import Spec
from fedledger.tables.reading import Rows, as_table
from fedledger.tables.table import Table

if TYPE_CHECKING:
    from fedledger.models.learner import Learner


class Scorer(ABC):
    thresholds: tuple[float, ...]
    """It has them if its scores are calibrated log-odds."""

    @abstractmethod
    def asked(self, rows: Rows, sheet: str | None) -> AskedRows: ...

    @abstractmethod
    def scores(self, features: Floats) -> Floats: ...


class _Contract(Scorer):
    def __init__(self, spec: Spec, code: ModelCode) -> None:
        self._schema, self._code, self.thresholds = spec.data, code, code.thresholds

    def asked(self, rows: Rows, sheet: str | None) -> AskedRows:
        return asked_rows(as_table(rows, sheet, self._schema.names), self._schema)

    def scores(self, features: Floats) -> Floats:
        return self._code.scores(features)


class _Custom(Scorer):
    def __init__(self, certified: Certified, weights: Weights, code: Path | None) -> None:
        self._family, self._weights, self._code = family_of(certified.card.spec), weights, code
        self._calibration = certified.card.calibration
        self.thresholds = self._calibration.thresholds if self._calibration else ()

    @cached_property
    def _learner(self) -> Learner:
        return self._family.learner(self._code)

    def asked(self, rows: Rows, sheet: str | None) -> AskedRows:
        features = rows if isinstance(rows, np.ndarray) else self._family.load_rows(rows, self._code)[0].features
        return AskedRows(Table.of("the inputs", [], np.arange(1, len(features) + 1)), features, {}, {}, [])

    def scores(self, features: Floats) -> Floats:
        return calibrated(self._learner.scores(self._weights, features), self._calibration)


def scorer_of(certified: Certified, code: Path | None) -> Scorer:
    model = certified.model
    return _Contract(certified.card.spec, model) if isinstance(model, ModelCode) else _Custom(certified, model, code)
