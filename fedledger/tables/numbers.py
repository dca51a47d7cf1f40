"""A column's cells as numbers. Each column is read by itself, so that no other can change what it says."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fedledger.protocol.decision import Floats
from fedledger.tables import names
from fedledger.tables.dates import read_dates
from fedledger.tables.table import Column, Indices, Marks, Table

DECIMAL_POINT = Marks(point_groups=False, comma_groups=True)
DECIMAL_COMMA = Marks(point_groups=True, comma_groups=False)
UNKNOWN_MARKS = Marks(point_groups=None, comma_groups=None)
NOT_A_NUMBER = "is not a number. Mend it, or leave the cell empty"

_AMBIGUOUS = "could have a decimal mark or a thousands separator. Save numbers without thousands separators"
_NO_NUMBER = names.MISSING | {"unknown", "missing"}
# Not NFKC, which would read 10² as 102.
_PLAIN_SIGNS = {ord("\N{MINUS SIGN}"): "-", **{ord(char) + 0xFEE0: char for char in "0123456789+-.,%<>$"}}
_GROUPING = re.compile(r"(?<=\d)[ '\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}\b)")
_MONEY = r"[$€£¥₹]|US\$|USD|EUR|GBP|CHF"
_DRESSED = re.compile(
    rf"(?P<limit>[<>]=?|[≤≥])? ?(?P<open>\()?(?P<sign>[-+])?(?P<before>{_MONEY})? ?"
    rf"(?P<digits>[-+]?[\d.,]+(?:[eE][-+]?\d+)?) ?(?P<after>{_MONEY}|%)?(?(open)\))",
    re.ASCII,
)
_FORMS = {
    mark: re.compile(rf"[-+]?((\d+|[1-9]\d{{0,2}}(\{group}\d{{3}})+)(\{mark}\d*)?|\{mark}\d+)([eE][-+]?\d+)?")
    for mark, group in (".,", ",.")
}
_SIMPLE = r"^-?(\d+|\d+[.,](\d{1,2}|\d{4,})|0[.,]\d{3})$"  # has one reading, whatever the file's marks


@dataclass(frozen=True)
class Reading:
    numbers: Floats
    """NaN where the cell is missing, or has a fault."""
    fault_rows: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    causes: NDArray[Any] = field(default_factory=lambda: np.empty(0, dtype=object))
    """One for each of `fault_rows`. It follows the cell's text in a message."""
    censored_rows: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    """Cells such as <0.5, which count as half their limit, and >90, which count as it."""
    unit: str | None = None
    has_dates: bool = False

    def checked(self, table: Table, column: Column) -> Floats:
        for row, cause in zip(self.fault_rows, self.causes, strict=True):
            raise table.problem(row, column.name, f"{column.cell(row)!r} {cause}")
        return self.numbers


@dataclass
class _Spellings:
    """What each of a column's distinct texts could be."""

    with_point: Floats
    with_comma: Floats
    is_censored: NDArray[np.bool_]
    units: NDArray[Any]
    words: dict[int, str]
    """Those that are neither numbers nor missing."""

    def proofs(self) -> set[Marks]:
        point, comma = np.isnan(self.with_point), np.isnan(self.with_comma)
        return {
            marks for marks, proof in ((DECIMAL_POINT, comma & ~point), (DECIMAL_COMMA, point & ~comma)) if proof.any()
        }


def read_numbers(
    column: Column, missing: Collection[str] = (), dates: bool = True, today: datetime | None = None
) -> Reading:
    """`missing` are the column's own codes for no value."""
    if column.is_typed and not (len(column.text_rows) or missing or np.isinf(column.plain).any()):
        return Reading(column.plain.copy())  # what follows would be most of the time of a request for one row
    encoded = column.texts.dictionary_encode()
    spelt, codes = _spellings(encoded.dictionary, missing), encoded.indices.to_numpy()
    marks = _marks(column, spelt)
    values, causes = _resolved(spelt, marks)
    words = spelt.words
    found = read_dates(list(words.values()), today or datetime.now(UTC)) if dates else [None] * len(words)
    for at, date in zip(words, found, strict=True):
        values[at], causes[at] = (date, None) if isinstance(date, float) else (np.nan, date or NOT_A_NUMBER)

    numbers, by_row = column.plain.copy(), np.empty(len(column.plain), dtype=object)
    if not column.is_typed and marks.point_groups is not False:
        grouped = _may_be_grouped(numbers)
        numbers[grouped], by_row[grouped] = (
            (np.rint(numbers[grouped] * 1000), None) if marks.point_groups else (np.nan, _AMBIGUOUS)
        )
    numbers[column.text_rows], by_row[column.text_rows] = values[codes], causes[codes]
    by_row[np.isinf(numbers)] = "is infinite. Mend it, or leave the cell empty"
    unit = next((unit for unit in spelt.units if unit), None)
    if unit == "%" and np.nanmax(numbers, initial=0) > 1:
        bare = np.setdiff1d(np.flatnonzero((numbers > 0) & (numbers < 1)), column.text_rows[spelt.units[codes] == "%"])
        by_row[bare] = "could be a share or a percentage, among cells with a percent sign. Write them all alike"
    fault_rows = np.flatnonzero(by_row.astype(bool))
    numbers[fault_rows] = np.nan
    if missing:
        numbers[np.isin(numbers, _spellings(pa.array(list(missing), pa.string()), ()).with_point)] = np.nan
    censored_rows = column.text_rows[spelt.is_censored[codes]]
    return Reading(
        numbers, fault_rows, by_row[fault_rows], censored_rows, unit, any(isinstance(d, float) for d in found)
    )


def is_number(text: str) -> bool:
    return _undressed(text) is not None


def are_lists(spellings: Iterable[str]) -> bool:
    """Whether cells such as 1,2 are the boxes that were ticked. Decimals would not all be digits in rising order."""
    lists = [text.replace(" ", "").split(",") for text in spellings if "," in text]
    return bool(lists) and all(set(items) <= set("123456789") and items == sorted(set(items)) for items in lists)


def proven_marks(columns: Iterable[Column]) -> Marks | None:
    """The marks on which a file's columns of numbers agree."""
    proofs: set[Marks] = set()
    for column in columns:
        distinct = column.texts.unique()
        if not (spelt := _spellings(distinct, ())).words and not are_lists(distinct.to_pylist()):
            proofs |= _proofs(column, spelt)
    return _agreed(proofs)


def _agreed(proofs: set[Marks]) -> Marks | None:
    return UNKNOWN_MARKS if len(proofs) > 1 else next(iter(proofs), None)


def _marks(column: Column, spelt: _Spellings) -> Marks:
    if column.marks == DECIMAL_POINT and DECIMAL_COMMA not in spelt.proofs():
        return DECIMAL_POINT
    return _agreed(_proofs(column, spelt)) or column.marks


def _proofs(column: Column, spelt: _Spellings) -> set[Marks]:
    has_fractions = not column.is_typed and ((column.plain % 1 > 0) & ~_may_be_grouped(column.plain)).any()
    return spelt.proofs() | ({DECIMAL_POINT} if has_fractions else set())


def _may_be_grouped(plain: Floats) -> NDArray[np.bool_]:
    """Those that were written like 1.234."""
    size = np.abs(plain).clip(max=1000)
    return np.asarray((size >= 1) & (size < 1000) & (size.round(3) == size) & (size.round(2) != size))


def _resolved(spelt: _Spellings, marks: Marks) -> tuple[Floats, NDArray[Any]]:
    point, comma = spelt.with_point, spelt.with_comma
    values, causes = np.where(np.isnan(point), comma, point), np.empty(len(point), dtype=object)
    has_point, has_comma = np.abs(comma) > np.abs(point), np.abs(comma) < np.abs(point)
    for shaped, groups, if_grouped in ((has_point, marks.point_groups, comma), (has_comma, marks.comma_groups, point)):
        values[shaped] = (if_grouped if groups else np.where(has_point, point, comma))[shaped]
        causes[shaped] = _AMBIGUOUS if groups is None else None
    if len(units := [unit for unit in dict.fromkeys(spelt.units) if unit]) > 1:
        causes[np.isin(spelt.units, units[1:])] = f"is in another unit than the cells with {units[0]}. Convert it"
    return values, causes


def _spellings(distinct: pa.Array, missing: Collection[str]) -> _Spellings:
    simple = pc.match_substring_regex(distinct, _SIMPLE)
    values = pc.replace_substring(pc.if_else(simple, distinct, None), ",", ".").cast(pa.float64())
    with_point, with_comma = (
        np.where(pc.match_substring(distinct, other), np.nan, values.to_numpy(zero_copy_only=False)) for other in ",."
    )
    spelt = _Spellings(
        with_point, with_comma, np.zeros(len(distinct), dtype=bool), np.full(len(distinct), "", dtype=object), {}
    )
    no_number, others = _NO_NUMBER | set(map(names.key, missing)), np.flatnonzero(pc.invert(simple))
    for at, text in zip(others.tolist(), distinct.take(others).to_pylist(), strict=True):
        if (word := names.key(text)) in no_number:
            continue
        if found := _undressed(text):
            with_point[at], with_comma[at], spelt.is_censored[at], spelt.units[at] = found
        else:
            spelt.words[at] = word
    return spelt


def _undressed(text: str) -> tuple[float, float, bool, str] | None:
    """Its value with a decimal point and with a decimal comma, whether it is censored, and its unit."""
    parts = _DRESSED.fullmatch(_GROUPING.sub("", names.tidy(text).translate(_PLAIN_SIGNS)))
    if not parts or (parts["open"] and not (parts["before"] or parts["after"])):
        return None
    digits, limit = parts["digits"], parts["limit"] or ""
    values = [
        float(digits.replace(group, "").replace(",", ".")) if _FORMS[mark].fullmatch(digits) else np.nan
        for mark, group in (".,", ",.")
    ]
    if all(value != value for value in values):
        return None
    sign = -1 if parts["open"] or parts["sign"] == "-" else 1
    point, comma = (sign * value / (2 if limit.startswith(("<", "≤")) and sign * value > 0 else 1) for value in values)
    return point, comma, bool(limit), parts["before"] or parts["after"] or ""
