"""Turns a table into the numbers that a schema describes, and says what does not fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedledger.protocol.decision import Floats, Scaler
from fedledger.protocol.errors import BadTable, TooLarge
from fedledger.protocol.spec import Category, Label, Number, Schema
from fedledger.tables import cells
from fedledger.tables.table import Column, Table

MAX_CELLS = 2**29
RANGE_IN_SCALES = 500
"""How far from its mean a number may lie. Every decision contract accepts at least this."""

_ROWS_TO_JUDGE_UNITS = 10
_UNITS_DIFFER = 3  # scales between a site's median and the schema's mean


@dataclass(frozen=True)
class Dataset:
    features: NDArray[Any]
    """As a decision contract takes them: unscaled, with categories one-hot."""
    targets: NDArray[Any]
    """Each row's class as an index, or its number."""

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: NDArray[Any]) -> "Dataset":
        return Dataset(self.features[rows], self.targets[rows])

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {"features": np.ascontiguousarray(self.features), "targets": np.ascontiguousarray(self.targets)}


def scaler_of(schema: Schema) -> Scaler:
    pairs = [
        pair
        for c in schema.columns
        for pair in ([(c.mean, c.scale)] if isinstance(c, Number) else [(0, 1)] * len(c.values))
    ]
    return Scaler(*np.array(pairs, dtype=np.float64).T)


def labelled_rows(table: Table, label: Label) -> tuple[Table, list[str]]:
    """The rows that have a label, and a note if some do not."""
    unlabelled = np.isnan(encode_labels(table, label))
    if not unlabelled.any():
        return table, []
    if unlabelled.all():
        raise BadTable(f"No row of {table.name} has a value for the label {label.name!r}.")
    note = table.problem(
        int(unlabelled.argmax()), label.name, f"it has no label. Such rows are left out: {unlabelled.sum()} in all"
    )
    return table.take(np.flatnonzero(~unlabelled)), [str(note)]


def encode(table: Table, schema: Schema) -> Dataset:
    """For a table whose every row has a label."""
    targets = encode_labels(table, schema.label)
    return Dataset(encode_features(table, schema), targets.astype(np.int64) if schema.label.classes else targets)


def encode_features(table: Table, schema: Schema) -> Floats:
    """A column that the table lacks is missing in every row."""
    width = len(schema.feature_columns)
    if len(table) * width > MAX_CELLS:
        raise TooLarge(
            f"{table.name} has {len(table):,} rows of {width:,} features, and the limit is {MAX_CELLS:,} numbers."
        )
    if 2 * len(absent := absent_columns(table, schema)) > len(schema.columns):
        raise BadTable(
            f"{table.name} lacks most of the task's columns, such as {absent[0]!r}. Check that it is the right file."
        )
    features = np.zeros((len(table), width))
    at = 0
    for described in schema.columns:
        column = table.find(described.name) or Column(described.name, np.full(len(table), np.nan))
        if isinstance(described, Number):
            features[:, at] = _filled_numbers(table, column, described)
            at += 1
        else:
            indices = _indices(column, {value: index for index, value in enumerate(described.values)})
            known = np.flatnonzero(indices >= 0)
            features[known, at + indices[known]] = 1
            at += len(described.values)
    return features


def encode_labels(table: Table, label: Label) -> Floats:
    """NaN where the label is missing."""
    column = table.column(label.name)
    if not label.classes:
        return _numbers(table, column)
    index_of = {
        value: index for index, name in enumerate(label.classes) for value in (name, *label.merge.get(name, ()))
    }
    indices = _indices(column, index_of)
    if (unknown := indices == _UNKNOWN).any():
        row = int(unknown.argmax())
        raise table.problem(
            row, column.name, f"{_cell(column, row)!r} is none of the task's classes, {', '.join(label.classes[:20])}"
        )
    return np.where(indices == _MISSING, np.nan, indices)


def absent_columns(table: Table, schema: Schema) -> list[str]:
    return [described.name for described in schema.columns if not table.find(described.name)]


def misfits(table: Table, schema: Schema) -> list[str]:
    """What is worth a look in a table that can be used as it is."""
    notes = [
        f"{table.name} has no column {name!r}; it counts as missing in every row."
        for name in absent_columns(table, schema)
    ]
    for described in schema.columns:
        if not (column := table.find(described.name)):
            continue
        if isinstance(described, Category):
            unknown = np.flatnonzero(_indices(column, dict.fromkeys(described.values, 0)) == _UNKNOWN)
            if len(unknown):
                cause = (
                    f"{_cell(column, unknown[0])!r} is not in the task's schema. "
                    f"Such cells count as missing: {len(unknown)} in all"
                )
                notes.append(str(table.problem(unknown[0], column.name, cause)))
        elif len(present := column.numbers[~np.isnan(column.numbers)]) >= _ROWS_TO_JUDGE_UNITS and _units_differ(
            present, described
        ):
            notes.append(
                f"{table.name}, column {column.name!r}: its median is {np.median(present):g}, and the task expects "
                f"{described.mean:g} ± {described.scale:g}. Check its unit."
            )
    return notes


def _units_differ(present: Floats, described: Number) -> bool:
    median = np.median(present)
    # A smaller unit shrinks a column towards zero, which may be only a scale or two below its mean.
    shrunk = described.fill > described.scale and np.quantile(present, 0.95) < described.fill / 4
    return bool(abs(median - described.mean) > _UNITS_DIFFER * described.scale or shrunk)


_MISSING, _UNKNOWN = -1, -2


def _indices(column: Column, index_of: Mapping[str, int]) -> NDArray[np.intp]:
    by_key = {cells.key(value): index for value, index in index_of.items()}
    codes, names = column.values()
    return np.array([*(by_key.get(cells.key(name), _UNKNOWN) for name in names), _MISSING], dtype=np.intp)[codes]


def _cell(column: Column, row: int) -> str:
    return column.take(np.array([row])).values()[1][0]


def _numbers(table: Table, column: Column) -> Floats:
    if len(rows := column.text_rows()):
        raise table.problem(
            rows[0], column.name, f"{_cell(column, rows[0])!r} is not a number. Mend it, or leave the cell empty"
        )
    return column.numbers


def _filled_numbers(table: Table, column: Column, described: Number) -> Floats:
    numbers = np.nan_to_num(_numbers(table, column), nan=described.fill)
    if (far := np.abs(numbers - described.mean) > RANGE_IN_SCALES * described.scale).any():
        row = int(far.argmax())
        cause = (
            f"{numbers[row]:g} is out of range; the task expects {described.mean:g} ± {described.scale:g}. "
            "Check its unit"
        )
        raise table.problem(row, column.name, cause)
    return numbers
