"""Where a sheet's table starts, and which of its rows are not patients."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from fedledger.protocol.errors import BadTable
from fedledger.tables import names
from fedledger.tables.numbers import is_number, read_numbers
from fedledger.tables.table import Table

SAMPLE_ROWS = 500
_HEADER_WITHIN = 20
_SUMMARIES_WITHIN = 4
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|(sums?|summe|gesamt|mean|average|mittelwert):?")


def header_of(sample: Sequence[Sequence[str]]) -> int:
    """Among a sheet's first rows that are not empty. A title fills few cells, and a header all or all but one."""
    filled = [[cell for cell in row if cell.strip()] for row in sample]
    is_words = [not any(map(is_number, row)) for row in filled[:_HEADER_WITHIN]]
    # Not the widest row, which may have a stray cell beside it.
    width = max(
        sorted(map(len, filled))[3 * len(filled) // 4], *(len(r) * w for r, w in zip(filled, is_words, strict=False))
    )
    first = next(at for at, row in enumerate(filled) if len(row) >= max(width - 1, min(width, 2)))
    # A header that lacks a cell lacks the first, over row names. A title lacks the last.
    is_title = len(filled[first]) < width and sample[first][0].strip() and is_words[first + 1 : first + 2] == [True]
    return first + 1 if is_title and len(filled[first + 1]) >= width and len(sample[first]) >= width else first


def patients_only(table: Table) -> Table:
    """Without a second header, a header that is repeated, a footnote, and rows of sums or means."""
    if (repeats := _repeated_headers(table)).any():
        table = _without(table, repeats, "it repeats the header")
    if len(table) > 2 and _starts_with_a_header(table):
        table = _without(table, np.arange(len(table)) == 0, "it is a second header")
    while len(table) > 1 and is_footnote([column.cell(len(table) - 1) for column in table.columns.values()]):
        table = _without(table, np.arange(len(table)) == len(table) - 1, "it is a footnote")
    if (summaries := _summaries(table)).any():
        table = _without(table, summaries, "it sums up the other rows")
    return table


def is_footnote(cells: Sequence[str]) -> bool:
    return len(cells) > 2 and len(cells[0].split()) > 2 and not "".join(cells[1:]).strip()


def _without(table: Table, unwanted: np.ndarray, why: str) -> Table:
    if unwanted.all():
        raise BadTable(f"{table.name} has no rows below its header.")
    return table.drop_rows(unwanted, f"{table.place(int(unwanted.argmax()))} is left out: {why}.")


def _repeated_headers(table: Table) -> np.ndarray:
    """As when exports are pasted one below another."""
    matches = np.zeros(len(table), dtype=np.int32)
    for column in table.columns.values():
        matches[column.text_rows[np.asarray(pc.equal(column.texts, column.name), dtype=bool)]] += 1
    return matches >= max(2, len(table.columns) - 1)


def _starts_with_a_header(table: Table) -> bool:
    """Such as a row of units or of labels: words above numbers, and no number."""
    cells = [column.cell(0) for column in table.columns.values()]
    if any(map(is_number, cells)):
        return False
    head = table.take(np.arange(min(len(table), SAMPLE_ROWS)))
    readings = [read_numbers(column) for column in head.columns.values()]
    words_above = sum(1 for r in readings if list(r.fault_rows) == [0] and not np.isnan(r.numbers).all())
    return words_above >= 2 and all(np.isnan(reading.numbers[0]) for reading in readings)


def _summaries(table: Table) -> np.ndarray:
    """Among the first row and the last few. A word such as Total may be an operation, so the numbers must agree."""
    found = np.zeros(len(table), dtype=bool)
    last = range(max(2, len(table) - _SUMMARIES_WITHIN), len(table))
    candidates = [*([0] if len(table) > 3 else []), *last]
    worded = [row for row in candidates if _says_total(table, row)]
    end = min((row for row in worded if row), default=len(table))
    sums, means, counted = np.zeros((3, len(candidates)), dtype=int)
    for column in table.columns.values():
        if not any(is_number(column.cell(row)) for row in candidates):
            continue
        numbers = read_numbers(column, dates=False).numbers
        for at, row in enumerate(candidates):
            others = numbers[1:] if row == 0 else numbers[: min(row, end)]
            if np.isfinite(numbers[row]) and np.count_nonzero(others := others[np.isfinite(others)]) > 1:
                half_a_digit = 0.51 * 10.0 ** -len(names.spell(numbers[row]).partition(".")[2])
                counted[at] += 1
                sums[at] += (
                    abs(numbers[row] - others.sum()) <= half_a_digit < np.ptp(np.append(others, numbers[row])) / 2
                )
                means[at] += abs(numbers[row] - others.mean()) <= half_a_digit
    for at, row in enumerate(candidates):
        word, most = row in worded, counted[at] / 2
        found[row] = (
            max(sums[at], means[at] * (counted[at] > 1)) > most if word else sums[at] > max(most, 1) and len(table) > 3
        )
    return found


def _says_total(table: Table, row: int) -> bool:
    """Or the like, in a column where no other row does."""
    for column in table.columns.values():
        if (
            _SUMMARY.fullmatch(names.key(text := column.cell(row)))
            and pc.sum(pc.equal(column.texts, text)).as_py() <= 1
        ):
            return True
    return False
