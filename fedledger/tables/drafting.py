"""Drafts a data dictionary from sample tables. It is public, so it must not spell out anyone's values."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from fedledger.protocol.errors import BadOption, BadTable
from fedledger.protocol.records import Record, parse
from fedledger.protocol.schema import MAX_CLASSES, Category, Label, Number, Schema
from fedledger.tables import names
from fedledger.tables.evidence import ColumnEvidence, People
from fedledger.tables.missing_codes import missing_codes
from fedledger.tables.statistics import (
    LEAST_PEOPLE_FOR_A_STATISTIC,
    LEAST_PEOPLE_FOR_A_VALUE,
    knots,
    ranges,
    significant,
    summarise,
)
from fedledger.tables.table import Table

MAX_CATEGORIES = 100
_RARE = 0.25  # of an even share
_IDENTIFIER = "an identifier"
_TOO_FEW = "too few people in the sample have a value, or another value than the rest"


class Choices(Record):
    """What the user says about the sample. The rest is guessed."""

    label: str
    regression: bool = False
    merge: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    """Each is CODE, or COLUMN=CODE."""
    group: str | None = None
    knots: bool = False
    """Whether numbers get them, as an additive model needs."""

    def codes_for(self, heading: str) -> tuple[str, ...]:
        pairs = (item.rpartition("=") for item in self.missing)
        return tuple(code for column, _, code in pairs if not column or names.key(column) == names.key(heading))


@dataclass(frozen=True)
class Draft:
    schema: Schema
    group: str | None
    notes: list[str]
    """What was guessed and left out. They are for the user alone, and are not published."""


def draft_schema(tables: Sequence[Table], choices: Choices) -> Draft:
    headings = {key: column.name for table in reversed(tables) for key, column in table.columns.items()}
    headings = {key: headings[key] for table in tables for key in table.columns}
    for table in tables:
        table.column(choices.label)
    named = [
        *choices.categorical,
        *choices.numeric,
        *filter(None, [choices.group, *(i.rpartition("=")[0] for i in choices.missing)]),
    ]
    for name in (*named, *choices.drop):
        if names.key(name) not in headings and not (
            name in choices.drop and any(repr(name) in n for t in tables for n in t.notes)
        ):
            tables[0].column(name)
    columns = {key: ColumnEvidence(tables, heading, choices.codes_for(heading)) for key, heading in headings.items()}
    label_column = columns.pop(names.key(choices.label))
    kinds = dict.fromkeys(map(names.key, choices.categorical), "category") | dict.fromkeys(
        map(names.key, choices.numeric), "number"
    )
    identifying = [
        key for key, column in columns.items() if key not in kinds and column.is_identifier(columns.values())
    ]
    people = People.of([columns[key] for key in identifying], sum(map(len, tables)))
    where = ", ".join(table.name for table in tables)
    if people.count < LEAST_PEOPLE_FOR_A_STATISTIC:
        by = f" (named in {', '.join(repr(headings[key]) for key in identifying)})" if identifying else ""
        raise BadTable(
            f"Too few rows: {where} describes {people.count} people{by}, and a public schema's figures must rest on "
            f"{LEAST_PEOPLE_FOR_A_STATISTIC} or more. Use a larger sample, or write the dictionary by hand."
        )
    notes = [note for table in tables for note in table.notes]
    label = (
        _regression_label(label_column, people, choices, where)
        if choices.regression
        else _class_label(label_column, people, choices, where, notes)
    )
    dropped = set(map(names.key, choices.drop))
    described = {
        column.name: _IDENTIFIER if key in identifying else _describe(column, people, kinds.get(key), choices.knots)
        for key, column in columns.items()
        if key not in dropped
    }
    kept = [found for found in described.values() if not isinstance(found, str)]
    left_out = _left_out({name: why for name, why in described.items() if isinstance(why, str)})
    if not kept:
        raise BadTable(" ".join([f"{where} has no column to learn from.", *left_out]))
    group = headings[names.key(choices.group)] if choices.group else None
    if group and names.key(group) in identifying:
        raise BadOption(
            f"Column {group!r} looks like an identifier, and a report would name its groups. Choose another `group`."
        )
    unused = [group] if group and group not in (label.name, *(column.name for column in kept)) else []
    schema = parse(Schema, {"label": label, "columns": kept, "unused": unused}, "The schema", BadTable)
    return Draft(schema, group, notes + left_out + _guesses(schema, choices))


def _regression_label(column: ColumnEvidence, people: People, choices: Choices, where: str) -> Label:
    if choices.merge:
        raise BadOption("Only classes can be merged, and a regression has none.")
    numbers, codes = column.measurements()
    if not (summary := summarise(people.one_each(numbers))):
        raise BadTable(f"Label {column.name!r} in {where} hardly varies, so there is nothing to learn.")
    return Label(name=column.name, unit=column.unit, missing=codes, mean=summary.mean, scale=summary.scale)


def _class_label(column: ColumnEvidence, people: People, choices: Choices, where: str, notes: list[str]) -> Label:
    merged = {value: index for index, (group, values) in enumerate(choices.merge.items()) for value in (group, *values)}
    vocabulary, groups = names.Vocabulary(merged), list(choices.merge)
    guessed = [] if column.has_words else missing_codes(column.numbers)
    guessed = [code for code in guessed if vocabulary.find(code) is None]
    codes, values = column.categories(guessed)
    renamed = [value if (index := vocabulary.find(value)) is None else groups[index] for value in values]
    counts = people.by_value(codes, renamed)
    if len(counts) < 2:
        found = f"only one class, {next(iter(counts))!r}" if counts else "no values"
        raise BadTable(f"Label {column.name!r} in {where} has {found}. Classification needs two or more.")
    if len(counts) > min(MAX_CLASSES, max(10, int((codes >= 0).sum()) // 8)):
        raise BadTable(
            f"Label {column.name!r} has {len(counts)} different values, too many for classes. "
            "For a number, use `regression`."
        )
    if unused := [group for group in groups if group not in counts]:
        raise BadTable(f"No row of {where} has a value that merges into {unused[0]!r}.")
    classes = _in_order([name for name, count in counts.items() if count >= LEAST_PEOPLE_FOR_A_VALUE])
    if rare := ", ".join(repr(name) for name in counts if name not in classes):
        cause = f"Fewer than {LEAST_PEOPLE_FOR_A_VALUE} people in {where} have the label {rare}, "
        cause += "so a public schema cannot name it."
        if len(classes) < 2:
            raise BadTable(f"{cause} That leaves fewer than two classes. Use a larger sample.")
        notes.append(f"{cause} It is left out; `merge` can count it as another class.")
    rows = Counter[str]()
    for name, count in zip(renamed, np.bincount(codes[codes >= 0], minlength=len(renamed)).tolist(), strict=True):
        rows[name] += count
    sizes = np.array([max(rows[name], LEAST_PEOPLE_FOR_A_STATISTIC) for name in classes])
    shares = sizes / sizes.mean()
    return Label(
        name=column.name,
        missing=(*column.missing, *guessed),
        classes=classes,
        merge={group: values for group, values in choices.merge.items() if group in classes},
        weights=tuple(significant(1 / share, 2) for share in shares) if shares.min() < _RARE else (),
    )


def _describe(column: ColumnEvidence, people: People, kind: str | None, with_knots: bool) -> Number | Category | str:
    """The column's part in the schema, or why it has none."""
    if kind == "number" or (kind is None and column.holds_measurements()):
        return describe_number(column, people, with_knots) or _TOO_FEW
    codes, values = column.categories()
    counts = people.by_value(codes, values)
    common = [value for value, count in counts.items() if count >= LEAST_PEOPLE_FOR_A_VALUE]
    covered = np.isin(codes, [at for at, value in enumerate(values) if counts[value] >= LEAST_PEOPLE_FOR_A_VALUE]).sum()
    if kind is None and len(counts) > 10 and (len(common) > MAX_CATEGORIES or 2 * covered < (codes >= 0).sum()):
        return "free text, or a code with too many values"
    if len(counts) < 2 or not common or (len(common) == 1 and (codes >= 0).sum() - covered < LEAST_PEOPLE_FOR_A_VALUE):
        return _TOO_FEW
    commonest = sorted(common, key=lambda value: -counts[value])[:MAX_CATEGORIES]
    return Category(name=column.name, missing=column.missing, values=_in_order(commonest))


def describe_number(column: ColumnEvidence, people: People, with_knots: bool = False) -> Number | None:
    numbers, codes = column.measurements()
    if not (summary := summarise(values := people.one_each(numbers))):
        return None
    usual, possible = ranges(column.name, summary, numbers)
    return Number(
        name=column.name, unit=column.unit, missing=codes, dates=column.has_dates,
        mean=summary.mean, scale=summary.scale, fill=summary.fill, usual=usual, possible=possible,
        knots=knots(values, summary, usual) if with_knots else (),
    )  # fmt: skip


def _in_order(values: list[str]) -> tuple[str, ...]:
    def rank(value: str) -> tuple[float, str, str]:
        return (float(value) if re.fullmatch(r"-?\d+(\.\d+)?", value, re.ASCII) else np.inf, names.key(value), value)

    return tuple(sorted(values, key=rank))


def _left_out(reasons: Mapping[str, str]) -> list[str]:
    by_reason = defaultdict(list)
    for name, why in reasons.items():
        by_reason[why].append(name)
    notes = []
    for why, headings in by_reason.items():
        verb, subject = ("is", "it") if len(headings) == 1 else ("are", "each")
        notes.append(
            f"{_listed(headings)} {verb} left out: {why if why == _TOO_FEW else f'{subject} looks like {why}'}."
        )
    return notes


def _guesses(schema: Schema, choices: Choices) -> list[str]:
    numbers = [column for column in schema.columns if isinstance(column, Number)]
    kinds = {
        "as categories": [column.name for column in schema.columns if isinstance(column, Category)],
        "as dates, in years": [column.name for column in numbers if column.dates],
    }
    notes = [f"{_listed(headings)}: read {how}." for how, headings in kinds.items() if headings]
    guessed = {c.name: sorted(set(c.missing) - set(choices.codes_for(c.name))) for c in (schema.label, *numbers)}
    if codes := [f"{' and '.join(found)} in {name!r}" for name, found in guessed.items() if found]:
        notes.append(f"These look like codes for no value, and count as missing: {'; '.join(codes)}.")
    return notes


def _listed(headings: list[str]) -> str:
    more = f" and {len(headings) - 12} more" if len(headings) > 12 else ""
    return f"Column{'s' * (len(headings) > 1)} {', '.join(map(repr, headings[:12]))}{more}"
