"""Whether a site's file means what the schema means. Trainers, the auditor and a simulation all check by this."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from fedledger.progress import with_progress
from fedledger.protocol.decision import Floats
from fedledger.protocol.errors import BadTable
from fedledger.protocol.schema import Category, Label, Number, Schema
from fedledger.tables import names
from fedledger.tables.encoding import MISSING, UNKNOWN, column_for, encode_labels, indices_of, numbers_of
from fedledger.tables.missing_codes import missing_codes
from fedledger.tables.table import Column, Table, column_memory

_ROWS_TO_COMPARE = 10
_NEARLY_EMPTY = 0.9
_STRAY_SHARE = 0.01  # more impossible rows than this, and it is the file that is wrong


@dataclass
class Findings:
    table: Table
    notes: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    def note(self, column: str, what: str) -> None:
        self.notes.append(f"{self.table.name}, column {column!r}: {what}.")

    def refuse(self, column: str, what: str) -> None:
        self.refusals.append(f"column {column!r}: {what}")

    def raise_refusals(self, standard: str = "the task") -> None:
        if self.refusals:
            raise BadTable(
                f"{self.table.name} disagrees with {standard} in {'; '.join(self.refusals[:5])}. "
                "Convert the file, or leave such a column out."
            )


def usable_rows(table: Table, schema: Schema, group: str | None = None) -> Table:
    """The labelled and possible rows of the schema's columns, with numbers as numbers, and notes on the rest.

    It empties `table`, so that a large one is never held twice.
    """
    wanted = {names.key(name) for name in (*schema.names, *filter(None, [group]))}
    table.column(schema.label.name)
    for key in table.columns.keys() - wanted:
        del table.columns[key]
    absences = require_most_columns(table, schema)
    table = _labelled(table, schema.label)
    lacking = absent_columns(table, schema)
    found, empty = Findings(table, absences), []
    impossible, first_problem = np.zeros(len(table), dtype=bool), None
    if not schema.label.classes:
        label = schema.label
        like_a_column = Number(name=label.name, mean=label.mean, scale=label.scale, fill=label.mean)
        compare_numbers(found, table.column(label.name).plain, like_a_column)
    for described in with_progress(schema.columns, "Columns checked"):
        column = column_for(table, described)
        if isinstance(described, Number):
            numbers = _measurements(found, column, described)
            compare_numbers(found, numbers, described)
            absent, beyond = np.isnan(numbers), is_impossible(numbers, described)
            if beyond.any() and not first_problem:
                row = int(beyond.argmax())
                first_problem = table.problem(row, column.name, impossibility(numbers[row], described))
            impossible |= beyond
            (memory := column_memory(numbers.nbytes)).write(numbers.tobytes())
            table.columns[names.key(column.name)] = Column(column.name, np.frombuffer(memory, count=len(numbers)))
        else:
            absent = compare_values(found, column, described) == MISSING
        empty += [described.name] if absent.mean() >= _NEARLY_EMPTY else []
    found.raise_refusals()
    if 2 * len(empty) > len(schema.columns):
        raise BadTable(f"{table.name} is empty, or nearly, in most of the task's columns, such as {empty[0]!r}.")
    if empty := [name for name in empty if name not in lacking]:
        found.notes.append(f"{table.name} has no value in nine rows of ten or more for {', '.join(map(repr, empty))}.")
    table = replace(table, notes=(*table.notes, *found.notes))
    if first_problem:
        if (count := int(impossible.sum())) > max(1, _STRAY_SHARE * len(table)) or impossible.all():
            advice = "Mend them, or ask the task's owner to widen the range or list the code under `missing`."
            raise BadTable(
                f"{first_problem} {count} rows have such a cell. {advice}", first_problem.row, first_problem.column
            )
        return table.drop_rows(impossible, f"{first_problem} Such rows are left out: {count} in all.")
    return table


def absent_columns(table: Table, schema: Schema) -> list[str]:
    return [described.name for described in schema.columns if not table.find(described.name)]


def require_most_columns(table: Table, schema: Schema) -> list[str]:
    """Returns a note on each that is absent."""
    if 2 * len(absent := absent_columns(table, schema)) > len(schema.columns):
        raise BadTable(
            f"{table.name} lacks most of the task's columns, such as {absent[0]!r}. Check that it is the right file."
        )
    return [f"{table.name} has no column {name!r}; it counts as missing in every row." for name in absent]


def is_impossible(numbers: Floats, described: Number) -> NDArray[np.bool_]:
    least, most = described.possible_range
    return (numbers < least) | (numbers > most)


def impossibility(number: float, described: Number) -> str:
    least, most = described.possible_range
    bound = f"below {least:g}, the least" if number < least else f"above {most:g}, the most"
    return f"{number:g} is {bound} that is possible{f' in {described.unit}' if described.unit else ''}"


def compare_numbers(found: Findings, numbers: Floats, described: Number, leeway: float = 1.5) -> None:
    """Sites differ, and that is only noted. A measurement at several times its size is in another unit."""
    if len(present := numbers[~np.isnan(numbers)]) < _ROWS_TO_COMPARE:
        return
    median, typical, scale = float(np.median(present)), described.fill, described.scale
    distance = abs(median - described.mean) / scale
    # A smaller unit shrinks a column towards zero, which may be only a scale or two below its mean.
    is_shrunk = typical > scale and np.quantile(present, 0.95) < typical / 4
    ratio = median / typical if typical > scale and (present > 0).mean() > 0.9 else 1
    expected = f"{described.mean:g} ± {scale:g}{f' {described.unit}' if described.unit else ''}"
    what = f"its median is {median:g}, where {expected} is expected"
    if (distance > 4 or is_shrunk) and not 1 / leeway < ratio < leeway:
        factor = f"{ratio:.2g} times larger" if ratio > 1 else f"{1 / ratio:.2g} times smaller"
        found.refuse(described.name, f"{what}; at {factor}, it seems to be in another unit")
    elif distance > 2 or is_shrunk:
        found.note(described.name, f"{what}. Check its unit")


def compare_values(found: Findings, column: Column, described: Category) -> NDArray[np.intp]:
    indices = indices_of(column, described)
    if len(unknown := np.flatnonzero(indices == UNKNOWN)):
        spellings = sorted({column.cell(row) for row in unknown[:100].tolist()})
        # Two values in place of two others are the same thing in another coding, as M and F are of 0 and 1.
        if len(described.values) == 2 == len(spellings) and len(unknown) > _NEARLY_EMPTY * (indices != MISSING).sum():
            found.refuse(
                column.name, f"it has {' and '.join(spellings)}, where {' and '.join(described.values)} are expected"
            )
        else:
            cause = f"{column.cell(int(unknown[0]))!r} is not in the task's schema. "
            cause += f"Such cells count as missing: {len(unknown)} in all"
            found.notes.append(str(found.table.problem(int(unknown[0]), column.name, cause)))
    return indices


def _measurements(found: Findings, column: Column, described: Number) -> Floats:
    """A site's own code for no value is none of its measurements, though the schema does not list it."""
    numbers = numbers_of(column, described).checked(found.table, column)
    return _without_codes(found, numbers, described.name, described.usual or _around(described.mean, described.scale))


def _around(mean: float, scale: float) -> tuple[float, float]:
    return mean - 4 * scale, mean + 4 * scale


def _without_codes(found: Findings, numbers: Floats, name: str, usual: tuple[float, float]) -> Floats:
    low, high = usual
    if ((numbers < low) | (numbers > high)).any():
        for code in (code for code in missing_codes(numbers) if not low <= float(code) <= high):
            cells = numbers == float(code)
            found.note(
                name, f"{code} looks like a code for no value. Such cells count as missing: {cells.sum()} in all"
            )
            numbers[cells] = np.nan
    return numbers


def _labelled(table: Table, label: Label) -> Table:
    targets, found = encode_labels(table, label), Findings(table)
    if not label.classes:
        targets = _without_codes(found, targets, label.name, _around(label.mean, label.scale))
        table.columns[names.key(label.name)] = Column(label.name, targets)
    table = replace(table, notes=(*table.notes, *found.notes))
    if (unlabelled := np.isnan(targets)).all():
        raise BadTable(f"No row of {table.name} has a value for the label {label.name!r}.")
    if not unlabelled.any():
        return table
    cause = f"it has no label. Such rows are left out: {unlabelled.sum()} in all"
    return table.drop_rows(unlabelled, str(table.problem(int(unlabelled.argmax()), label.name, cause)))
