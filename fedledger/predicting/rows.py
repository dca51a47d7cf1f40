"""Which rows a model can answer for, and what to say about those that it answers with reservations."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fedledger.protocol.decision import Floats
from fedledger.protocol.errors import BadTable
from fedledger.protocol.schema import Number, Schema
from fedledger.tables.checking import impossibility, is_impossible, require_most_columns
from fedledger.tables.encoding import UNKNOWN, Features, column_for, indices_of, numbers_of
from fedledger.tables.table import Table

_UNUSUAL_SCALES = 6  # for a column that states no usual range


@dataclass(frozen=True)
class AskedRows:
    table: Table
    features: Floats
    refusals: dict[int, str]
    warnings: dict[int, list[str]]
    notes: list[str]
    faults: dict[tuple[int, str], str] = field(default_factory=dict)
    """By row and column."""
    missing: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    """By column, the rows in which it was filled in."""

    def require_answerable(self) -> None:
        for row in sorted(self.refusals):
            raise BadTable(f"{self.table.place(row)}: {self.refusals[row]}", int(self.table.origins[row, 1]))

    def remarks(self) -> list[str]:
        """For each row; empty if there is nothing to say."""
        said = {row: " ".join(warnings) for row, warnings in self.warnings.items()} | self.refusals
        return [said.get(row, "") for row in range(len(self.table))]


def asked_rows(table: Table, schema: Schema, may_be_sparse: bool = False) -> AskedRows:
    """Each row is judged by itself, so that its answer does not depend on its neighbours."""
    notes = [*table.notes, *([] if may_be_sparse else require_most_columns(table, schema))]
    features, faults, missing = Features(table, schema), {}, {}
    warnings = defaultdict[int, list[str]](list)
    for described in schema.columns:
        column, name = column_for(table, described), described.name
        if isinstance(described, Number):
            reading = numbers_of(column, described)
            numbers = reading.numbers
            for row, cause in zip(reading.fault_rows.tolist(), reading.causes, strict=True):
                faults[row, name] = f"{column.cell(row)!r} {cause}"
            for row in np.flatnonzero(is_impossible(numbers, described)).tolist():
                faults[row, name] = impossibility(numbers[row], described)
                numbers[row] = np.nan
            reach = _UNUSUAL_SCALES * described.scale
            low, high = described.usual or (described.mean - reach, described.mean + reach)
            for row in np.flatnonzero((numbers < low) | (numbers > high)).tolist():
                held = f", and counts as {min(max(numbers[row], low), high):g}" if described.usual else ""
                warnings[row].append(f"In column {name!r}, {numbers[row]:g} is unusual{held}.")
            features.add_numbers(numbers, described)
            missing[name] = np.isnan(numbers)
        else:
            indices = indices_of(column, described)
            for row in np.flatnonzero(indices == UNKNOWN).tolist():
                warnings[row].append(f"In column {name!r}, {column.cell(row)!r} is unknown, and counts as missing.")
            features.add_category(indices, described)
            missing[name] = indices < 0
    filled = sum(missing.values(), np.zeros(len(table), dtype=int))
    refusals = {row: f"In column {name!r}, {fault}." for (row, name), fault in reversed(faults.items())}
    for row in np.flatnonzero(2 * filled >= len(schema.columns)).tolist():
        if filled[row] == len(schema.columns):
            refusals.setdefault(row, "It has no value that the model can use.")
        warnings[row].append(f"{filled[row]} of its {len(schema.columns)} values are missing, and were filled in.")
    return AskedRows(table, features.matrix, refusals, dict(warnings), notes, faults, missing)
