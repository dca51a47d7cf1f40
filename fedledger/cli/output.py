"""What commands print. Participants write names and purposes, so nothing reaches the terminal unescaped."""

import csv
import dataclasses
import json
import logging
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Any

from fedledger.protocol.spreadsheet import as_text

if TYPE_CHECKING:
    from fedledger.protocol.findings import Evaluation


def plain(text: object) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def say(*lines: object) -> None:
    print("\n".join(map(plain, lines)), flush=True)


def note(*lines: object) -> None:
    for line in lines:
        print(plain(line), file=sys.stderr, flush=True)


def report(as_json: bool, payload: object, *lines: object) -> None:
    if as_json:
        print(json.dumps(payload, default=_jsonable))
    else:
        say(*lines)


def write_csv(header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    safe = cache(lambda text: as_text(plain(text)))
    lines = ([safe(cell) if isinstance(cell, str) else cell for cell in row] for row in chain([header], rows))
    csv.writer(sys.stdout, lineterminator="\n").writerows(lines)


def table(rows: Iterable[Sequence[object]]) -> list[str]:
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells
    ]


def evaluation_lines(evaluation: "Evaluation") -> list[str]:
    rows = [(name.replace("_", " "), figure) for name, figure in evaluation.figures.items()]
    for group in evaluation.groups:
        rows += [
            (f"{name.replace('_', ' ')}, {group.name} ({group.rows} rows)", figure)
            for name, figure in group.figures.items()
        ]
    extras = {"quality under attack": evaluation.robustness, "gap between groups": evaluation.group_gap}
    measured = [(name, f"{value:.3f}") for name, value in extras.items() if value is not None]
    hidden = [f"  {evaluation.suppressed_groups} groups are too small to show."] if evaluation.suppressed_groups else []
    return [
        f"On {evaluation.rows} rows that nobody trained on, with 95% intervals:",
        *table([*rows, *measured]),
        *hidden,
    ]


class PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return plain(record.getMessage())


def _jsonable(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return vars(value)
    return value.hex() if isinstance(value, bytes) else value.model_dump(mode="json")
