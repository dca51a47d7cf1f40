"""Turns a table into the numbers that a schema describes. Each column is read as its entry there says."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedledger.protocol.decision import Floats, Limits, Scaler
from fedledger.protocol.errors import TooLarge
from fedledger.protocol.schema import Category, Label, Number, Schema
from fedledger.tables import names
from fedledger.tables.limits import MAX_CELLS
from fedledger.tables.numbers import Reading, read_numbers
from fedledger.tables.table import Column, Indices, Table

MISSING, UNKNOWN = -1, -2


@dataclass(frozen=True)
class Dataset:
    features: NDArray[Any]
    """As a decision contract takes them: unscaled, with categories one-hot."""
    targets: NDArray[Any]
    """Each row's class as an index, or its number."""

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: NDArray[Any]) -> Dataset:
        return Dataset(self.features[rows], self.targets[rows])

    @classmethod
    def stack(cls, parts: Sequence[Dataset]) -> Dataset:
        return cls(np.concatenate([part.features for part in parts]), np.concatenate([part.targets for part in parts]))

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {"features": np.ascontiguousarray(self.features), "targets": np.ascontiguousarray(self.targets)}


def scaler_of(schema: Schema) -> Scaler:
    one_hot = (0, 1, 0, 1, 0, 1)
    rows = [
        row
        for c in schema.columns
        for row in (
            [(c.mean, c.scale, *c.usual_range, *c.possible_range)]
            if isinstance(c, Number)
            else [one_hot] * len(c.values)
        )
    ]
    mean, scale, *ranges = np.array(rows, dtype=np.float64).T
    has_ranges = any(isinstance(c, Number) and (c.usual or c.possible) for c in schema.columns)
    return Scaler(mean, scale, limits=Limits(*ranges) if has_ranges else None)


def column_for(table: Table, described: Number | Category) -> Column:
    """A column that the table lacks is empty in every row."""
    return table.find(described.name) or Column(described.name, np.full(len(table), np.nan))


def numbers_of(column: Column, described: Number) -> Reading:
    return read_numbers(column, described.missing, described.dates)


def indices_of(column: Column, described: Category) -> Indices:
    """Each row's value as an index; or MISSING, or UNKNOWN."""
    return _indices(column, {value: index for index, value in enumerate(described.values)}, described.missing)


def classes_of(column: Column, label: Label) -> Indices:
    """Each row's class as an index; or MISSING, or UNKNOWN."""
    index_of = {value: at for at, name in enumerate(label.classes) for value in (name, *label.merge.get(name, ()))}
    return _indices(column, index_of, label.missing)


def encode_labels(table: Table, label: Label) -> Floats:
    """NaN where the label is missing."""
    column = table.column(label.name)
    if not label.classes:
        return read_numbers(column, label.missing).checked(table, column)
    indices = classes_of(column, label)
    for row in np.flatnonzero(indices == UNKNOWN).tolist():
        known = ", ".join(label.classes[:20])
        raise table.problem(row, column.name, f"{column.cell(row)!r} is none of the task's classes, {known}")
    return np.where(indices == MISSING, np.nan, indices)


def encode(table: Table, schema: Schema, drain: bool = False) -> Dataset:
    """For a table that `checking.usable_rows` gave. With `drain` it is emptied, so that it is never held twice."""
    targets, features = encode_labels(table, schema.label), Features(table, schema)
    for described in schema.columns:
        column = column_for(table, described)
        if isinstance(described, Number):
            features.add_numbers(numbers_of(column, described).checked(table, column), described)
        else:
            features.add_category(indices_of(column, described), described)
        if drain:
            table.columns.pop(names.key(described.name), None)
    return Dataset(features.matrix, targets.astype(np.int64) if schema.label.classes else targets)


class Features:
    """A table's features, filled in column by column."""

    def __init__(self, table: Table, schema: Schema) -> None:
        rows, width = len(table), len(schema.feature_columns)
        if rows * width > MAX_CELLS:
            raise TooLarge(
                f"{table.name} has {rows:,} rows of {width:,} features, and the limit is {MAX_CELLS:,} numbers."
            )
        self.matrix = np.zeros((rows, width), order="F")  # so that memory is taken only as the columns come
        self._filled = 0

    def add_numbers(self, numbers: Floats, described: Number) -> None:
        self.matrix[:, self._filled] = np.where(np.isnan(numbers), described.fill, numbers)
        self._filled += 1

    def add_category(self, indices: Indices, described: Category) -> None:
        known = np.flatnonzero(indices >= 0)
        self.matrix[known, self._filled + indices[known]] = 1
        self._filled += len(described.values)


def _indices(column: Column, index_of: Mapping[str, int], missing: tuple[str, ...]) -> Indices:
    vocabulary, no_value = names.Vocabulary(index_of), names.MISSING | set(map(names.number_key, missing))
    codes, spellings = column.values()
    found = [vocabulary.find(text) for text in spellings]
    others = [MISSING if names.number_key(text) in no_value else UNKNOWN for text in spellings]
    indices = [other if index is None else index for index, other in zip(found, others, strict=True)]
    return np.array([*indices, MISSING], dtype=np.intp)[codes]
