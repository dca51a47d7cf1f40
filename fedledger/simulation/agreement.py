"""Whether several sites' files mean the same by their columns. A schema drafted from them all would hide it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fedledger.protocol.errors import BadTable
from fedledger.protocol.schema import Category, Label
from fedledger.tables import names
from fedledger.tables.checking import Findings, compare_numbers, compare_values
from fedledger.tables.drafting import Choices, describe_number
from fedledger.tables.encoding import classes_of
from fedledger.tables.evidence import ColumnEvidence, People
from fedledger.tables.numbers import is_number
from fedledger.tables.table import Table

_MOST_NOTES = 4
_UNLIKE_PATIENTS = 5  # by this factor a lab value may differ between the ill and the well


def compare_sites(tables: Sequence[Table], choices: Choices) -> list[str]:
    """Checks each file, column by column, against the most typical one. Returns notes, or refuses."""
    findings = [Findings(table) for table in tables]
    mixes = [Counter() if choices.regression else _mix(table, choices.label) for table in tables]
    headings = {key: column.name for table in tables for key, column in table.columns.items()}
    skipped = {names.key(name) for name in (*choices.drop, *([] if choices.regression else [choices.label]))}
    for heading in (heading for key, heading in headings.items() if key not in skipped):
        evidence = {
            at: ColumnEvidence([t], heading, choices.codes_for(heading))
            for at, t in enumerate(tables)
            if t.find(heading)
        }
        if len(evidence) < 2 or any(column.is_identifier([]) for column in evidence.values()):
            continue
        is_category = names.key(heading) in map(names.key, choices.categorical)
        measured = {
            at: column
            for at, column in evidence.items()
            if not is_category and not column.has_words and column.holds_measurements()
        }
        _compare_measurements(findings, measured, mixes)
        if len(measured) < len(evidence):
            _compare_categories(findings, evidence)
    for found in findings:
        found.raise_refusals("the other files")
    # One unit is seldom wrong in many columns at once.
    many = "{}: {} columns' medians lie far from the other files'. Check that its patients really differ so."
    return [
        note
        for found in findings
        for note in (
            found.notes if len(found.notes) <= _MOST_NOTES else [many.format(found.table.name, len(found.notes))]
        )
    ]


def compare_labels(tables: Sequence[Table], label: Label) -> list[str]:
    """A site may lack classes. Two sets of classes of one size, which no file has all of, are two codings."""
    classes = [
        {label.classes[at] for at in np.unique(classes_of(t.column(label.name), label)) if at >= 0} for t in tables
    ]
    if set(label.classes) in classes:
        return []
    fullest = {
        frozenset(own): t for own, t in zip(classes, tables, strict=True) if not any(own < other for other in classes)
    }
    codings = "; ".join(f"{table.name} has {', '.join(sorted(own))}" for own, table in fullest.items())
    sizes, kinds = set(map(len, fullest)), {all(map(is_number, own)) for own in fullest}
    if min(sizes) > 1 and len(sizes) == 1 and (len(fullest) == 2 or len(kinds) > 1):
        raise BadTable(
            f"The files seem to code the label {label.name!r} differently: {codings}. "
            "Recode one, use `merge`, or give a `test` table with every class."
        )
    return [f"No file has every class of the label {label.name!r}: {codings}. Check that they code it alike."]


def _mix(table: Table, label: str) -> Counter[str]:
    """Each class's share of the rows, in hundredths."""
    codes, spellings = table.column(label).values()
    counts = np.bincount(codes[codes >= 0], minlength=len(spellings))
    return Counter(dict(zip(spellings, (100 * counts // max(1, int(counts.sum()))).tolist(), strict=True)))


def _compare_measurements(
    findings: list[Findings], measured: dict[int, ColumnEvidence], mixes: list[Counter[str]]
) -> None:
    described = {at: describe_number(column, People(np.arange(len(column.numbers)))) for at, column in measured.items()}
    if standards := {at: number for at, number in described.items() if number}:
        middle = np.median([number.mean for number in standards.values()])
        typical = min(standards, key=lambda at: abs(standards[at].mean - middle))
        for at, column in measured.items():
            leeway = {"leeway": _UNLIKE_PATIENTS} if (mixes[at] - mixes[typical]).total() > 50 else {}
            compare_numbers(findings[at], column.measurements()[0], standards[typical], **leeway)


def _compare_categories(findings: list[Findings], evidence: dict[int, ColumnEvidence]) -> None:
    """Only columns of two values, since wards and the like rightly differ from site to site."""
    each = (tuple(sorted(column.categories()[1])) for column in evidence.values())
    if pairs := [own for own in each if len(own) == 2]:
        values = max(pairs, key=pairs.count)
        for at, column in evidence.items():
            checked = Findings(findings[at].table, refusals=findings[at].refusals)
            standard = Category(name=column.name, missing=column.missing, values=values)
            compare_values(checked, findings[at].table.column(column.name), standard)
