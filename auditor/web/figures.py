"""The pieces from which pages are made: sentences, and tables that also download as CSV."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from itertools import groupby
from string import Formatter
from typing import Any

from fedledger.protocol.spreadsheet import as_text
from fedledger.protocol.task import Cid
from fedledger.protocol.units import readable
from fedledger.storage import cid as cids

Page = dict[str, Any]


@dataclass(frozen=True)
class Link:
    value: object
    href: str
    short: str | None = None
    """Shown in place of a long hash."""


@dataclass(frozen=True)
class Party(Link):
    address: str = ""


@dataclass(frozen=True)
class Sentence:
    """Our words, each before a value. A page sets each value apart, so that no name can reorder what is around it."""

    parts: Sequence[tuple[str, object]]


def say(words: str, **values: object) -> Sentence:
    return Sentence([(own, values[name] if name else None) for own, name, _, _ in Formatter().parse(words)])


def joined(values: Iterable[object], between: str = ", ") -> Sentence:
    return Sentence([(between * bool(index), value) for index, value in enumerate(values)])


def date(time: int) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S} UTC"


def spans(numbers: Sequence[int]) -> str:
    """Such as "rounds 2 to 5, 9"."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    listed = ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"round{'s' * (len(numbers) > 1)} {listed}"


def shown(value: object) -> str:
    if isinstance(value, Sentence):
        return "".join(own + shown(part) for own, part in value.parts)
    if isinstance(value, Link):
        return shown(value.value)
    if isinstance(value, Decimal):
        return f"{value:f}" if 0 < abs(value) < 1e-5 else f"{value:.6f}"
    if isinstance(value, float):
        return readable(value)
    return f"{value:,}" if isinstance(value, int) else "" if value is None else str(value)


@dataclass(frozen=True)
class Sheet:
    name: str
    header: Sequence[object]
    rows: Sequence[Sequence[object]]

    def to_csv(self) -> str:
        """A column of names is followed by one of their addresses."""
        named = {at for row in self.rows for at, value in enumerate(row) if isinstance(value, Party)}

        def cell(value: object) -> object:
            value = value.value if isinstance(value, Link) else value
            value = f"{value:f}" if isinstance(value, Decimal) and value >= 0 else value
            return as_text(shown(value)) if isinstance(value, str | Sentence) else value

        def line(row: Sequence[object], address: Callable[[object], str]) -> list[object]:
            return [part for at, value in enumerate(row) for part in (cell(value), address(value))[: 1 + (at in named)]]

        writer = csv.writer(text := io.StringIO())
        writer.writerow(line(self.header, lambda name: f"{name}'s address"))
        writer.writerows(line(row, lambda value: getattr(value, "address", "")) for row in self.rows)
        return "\N{ZERO WIDTH NO-BREAK SPACE}" + text.getvalue()  # without it, Excel misreads UTF-8


def round_link(task: int, number: int) -> Link:
    return Link(number, f"/task/{task}/round/{number}")


def transaction(its_hash: str) -> Link:
    return Link(its_hash, f"/transaction/{its_hash}", f"{its_hash[:10]}…")


def blob(task: int, cid: Cid) -> Link:
    text = cids.to_text(cid)
    return Link(text, f"/task/{task}/blob/{text}", f"…{text[-10:]}")
