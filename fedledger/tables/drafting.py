"""Makes a schema from a sample table. The schema is public, so it must not spell out anyone's values."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from fedledger.protocol.errors import BadTable
from fedledger.protocol.spec import MAX_CLASSES, Category, Label, Number, Schema, parse
from fedledger.tables import cells
from fedledger.tables.encoding import encode_labels
from fedledger.tables.table import Column, Table

MAX_CATEGORIES = 100

_IDENTIFIER = re.compile(r"(^|[^a-z])(id|no|nr|index|row|mrn|key|unnamed)([^a-z]|$)|[a-z](?-i:I[dD])$", re.IGNORECASE)
_LEAST_CATEGORY_ROWS = 3
_RARE = 0.25  # of an even share


def infer_label(table: Table, name: str, regression: bool, merge: Mapping[str, Sequence[str]]) -> Label:
    column = table.column(name)
    if regression:
        if merge:
            raise BadTable("Only classes can be merged, and a regression has none.")
        values = encode_labels(table, Label(name=name))
        values = values[~np.isnan(values)]
        if len(np.unique(values)) < 2:
            raise BadTable(f"Label {column.name!r} in {table.name} never varies, so there is nothing to learn.")
        return Label(name=column.name, mean=values.mean(), scale=values.std())

    merged = {cells.key(value): group for group, values in merge.items() for value in (group, *values)}
    counts: Counter[str] = Counter()
    for value, count in _counts(column).items():
        counts[merged.get(cells.key(value), value)] += count
    if len(counts) < 2:
        found = f"only one class, {next(iter(counts))!r}" if counts else "no values"
        raise BadTable(f"Label {column.name!r} in {table.name} has {found}. Classification needs two or more.")
    if len(counts) > min(MAX_CLASSES, max(10, counts.total() // 8)):
        raise BadTable(
            f"Label {column.name!r} has {len(counts)} different values, too many for classes. "
            "For a number, use `regression`."
        )
    if unused := [group for group in merge if group not in counts]:
        raise BadTable(f"No row of {table.name} has a value that merges into {unused[0]!r}.")
    classes = _in_order(counts)
    shares = np.array([counts[name] for name in classes]) / counts.total() * len(classes)
    weights = tuple(np.round(1 / shares, 3).tolist()) if shares.min() < _RARE else ()
    return Label(
        name=column.name,
        classes=classes,
        merge={group: tuple(values) for group, values in merge.items()},
        weights=weights,
    )


def infer_schema(sample: Table, label: Label, drop: Sequence[str] = ()) -> tuple[Schema, list[str]]:
    """The schema, and a note on each column that was left out."""
    skipped = {sample.column(name).name for name in (label.name, *drop)}
    described = {
        column.name: _describe(sample, column) for column in sample.columns.values() if column.name not in skipped
    }
    columns = [found for found in described.values() if not isinstance(found, str)]
    notes = [f"Column {name!r} is left out: {found}." for name, found in described.items() if isinstance(found, str)]
    if not columns:
        raise BadTable(" ".join([f"{sample.name} has no column to learn from.", *notes[:3]]))
    return parse(Schema, {"label": label, "columns": columns}, "The schema"), notes


def _describe(sample: Table, column: Column) -> Number | Category | str:
    """The column's part in the schema, or why it has none."""
    numbers = column.numbers[~np.isnan(column.numbers)]
    text_rows = column.text_rows()
    counts = _counts(column) if len(text_rows) else Counter()
    distinct = len(counts) or len(np.unique(numbers))
    if distinct < 2:
        return "it never varies in the sample" if distinct else "it is empty in the sample"

    if not len(text_rows):
        whole = (numbers == np.rint(numbers)).all()
        if whole and _IDENTIFIER.search(column.name) and distinct > 0.8 * len(numbers):
            return "it looks like an identifier"
        # A column that is nearly always one value would otherwise turn its rare others into huge inputs.
        scale = max(numbers.std(), np.ptp(numbers) / 8)
        return Number(
            name=column.name,
            mean=_rounded(numbers.mean(), scale),
            scale=_rounded(scale, scale),
            fill=_rounded(np.median(numbers), scale),
        )

    if len(numbers) > 4 * len(text_rows) and len(np.unique(numbers)) > 10:
        assert column.codes is not None
        text = column.texts[column.codes[text_rows[0]]]
        raise sample.problem(
            text_rows[0],
            column.name,
            f"{text!r} is not a number, as the column's other cells are. Mend it, or drop the column",
        )
    common = Counter({value: count for value, count in counts.items() if count >= _LEAST_CATEGORY_ROWS})
    if (
        len(common) > MAX_CATEGORIES
        or common.total() < counts.total() / 2
        or (_IDENTIFIER.search(column.name) and distinct > 10)
    ):
        return "it looks like an identifier or free text"
    return Category(name=column.name, values=_in_order(common))


def _counts(column: Column) -> Counter[str]:
    """How often each value occurs, under its commonest spelling."""
    codes, names = column.values()
    spellings: Counter[str] = Counter()
    for name, count in zip(names, np.bincount(codes[codes >= 0], minlength=len(names)).tolist(), strict=True):
        spellings[name] += count
    chosen: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for name, count in spellings.most_common():
        counts[chosen.setdefault(cells.key(name), name)] += count
    return counts


def _in_order(values: Counter[str]) -> tuple[str, ...]:
    def rank(value: str) -> tuple[float, str]:
        number = cells.number(value, ".")
        return (np.inf if number is None else number, cells.key(value))

    return tuple(sorted(values, key=rank))


def _rounded(value: float, scale: float) -> float:
    """To about a thousandth of the scale: a median in full would be one person's exact value."""
    return round(float(value), 3 - int(np.floor(np.log10(scale)) + 1))
