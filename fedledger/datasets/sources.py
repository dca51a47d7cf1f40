"""From a public dataset's file to its numbers, in the same way whenever and wherever it is read."""

import io
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from fedledger.datasets import format1
from fedledger.protocol.records import Record, parse
from fedledger.tables import names
from fedledger.tables.numbers import read_numbers
from fedledger.tables.reading import read_table
from fedledger.tables.table import Table


class Source(Record):
    """How to read the file. It is recorded on the chain, where release 0.1.0 recorded the bare suffix."""

    format: int = 2
    suffix: str
    sheet: str | None = None
    time: int = 0
    """When it was put, which decides the century of a year of two digits."""

    @classmethod
    def of_file(cls, name: str, sheet: str | None) -> Source:
        return cls(suffix=Path(name).suffix.lower(), sheet=sheet, time=int(datetime.now(UTC).timestamp()))

    @classmethod
    def recorded(cls, text: str) -> Source:
        return parse(cls, text, "The dataset's record") if text.startswith("{") else cls(format=1, suffix=text)

    def numbers(self, content: bytes, name: str) -> Table:
        """`name` ends in the suffix."""
        if self.format == 1:
            return format1.read_numbers(content, name, self.suffix)
        return as_numbers(read_table(io.BytesIO(content), name, self.sheet), datetime.fromtimestamp(self.time, UTC))


def as_numbers(table: Table, today: datetime | None = None) -> Table:
    """Each column's `plain` then holds all its numbers. Its texts stay, for messages."""
    columns = {key: replace(c, plain=read_numbers(c, today=today).numbers) for key, c in table.columns.items()}
    return replace(table, columns=columns)


def require_numbers(table: Table, name: str, largest: float) -> None:
    column = table.column(name)
    for row in np.flatnonzero(~(np.abs(column.plain) < largest)).tolist():
        text = column.cell(row)
        cause = (
            "the cell is empty" if names.key(text) in names.MISSING else f"{text!r} is not a number below {largest:g}"
        )
        raise table.problem(row, column.name, f"{cause}, and a contract needs a number in every row")
