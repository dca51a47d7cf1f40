"""A user's table in memory. Every value remembers its file and row, so that an error can name them."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fedledger.protocol.decision import Floats
from fedledger.protocol.errors import BadTable
from fedledger.tables import cells


@dataclass(frozen=True)
class Column:
    name: str
    numbers: Floats
    """NaN where the cell is missing or is text."""
    codes: NDArray[np.int32] | None = None
    """For cells that are text, an index into `texts`; elsewhere -1."""
    texts: tuple[str, ...] = ()

    def text_rows(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.codes >= 0) if self.codes is not None else np.empty(0, dtype=np.intp)

    def values(self) -> tuple[NDArray[np.intp], list[str]]:
        """Every cell as a name: an index for each row (-1 if missing), and the names, which may differ only in case."""
        codes, numbers = pd.factorize(self.numbers)
        names = [cells.spell(number) for number in numbers]
        if self.codes is not None:
            rows = self.text_rows()
            codes[rows], used = pd.factorize(self.codes[rows])
            codes[rows] += len(names)
            names += [self.texts[code] for code in used]
        return codes, names

    def take(self, rows: NDArray[np.intp]) -> "Column":
        return Column(self.name, self.numbers[rows], None if self.codes is None else self.codes[rows], self.texts)


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]
    """By the key of their name."""
    files: tuple[str, ...]
    origins: NDArray[np.int64]
    """For each row, the index of its file and its row number there."""

    def __len__(self) -> int:
        return len(self.origins)

    @property
    def name(self) -> str:
        return ", ".join(self.files)

    def find(self, name: str) -> Column | None:
        return self.columns.get(cells.key(name))

    def column(self, name: str) -> Column:
        if found := self.find(name):
            return found
        names = [column.name for column in self.columns.values()]
        close = difflib.get_close_matches(name, names, 1)
        hint = f"Did you mean {close[0]!r}?" if close else f"It has {', '.join(map(repr, names[:30]))}."
        raise BadTable(f"{self.name} has no column {name!r}. {hint}")

    def problem(self, row: int, column: str, cause: str) -> BadTable:
        file, line = self.origins[row]
        return BadTable(f"{self.files[file]}, row {line}, column {column!r}: {cause}.", int(line), column)

    def take(self, rows: NDArray[np.intp]) -> "Table":
        return Table({key: column.take(rows) for key, column in self.columns.items()}, self.files, self.origins[rows])

    def to_frame(self) -> pd.DataFrame:
        """Reading it back gives the same values."""

        def series(column: Column) -> NDArray[Any]:
            if not len(column.text_rows()):
                return column.numbers
            codes, names = column.values()
            return np.array([*names, ""], dtype=object)[codes]

        return pd.DataFrame({column.name: series(column) for column in self.columns.values()})

    @classmethod
    def stack(cls, tables: Sequence["Table"]) -> "Table":
        """A column that one table lacks is missing in its rows."""
        if len(tables) == 1:
            return tables[0]
        columns = {}
        for key in dict.fromkeys(key for table in tables for key in table.columns):
            parts = [table.columns.get(key) or Column("", np.full(len(table), np.nan)) for table in tables]
            texts: list[str] = []
            codes = []
            for part in parts:
                own = np.full(len(part.numbers), -1, dtype=np.int32) if part.codes is None else part.codes
                codes.append(np.where(own >= 0, own + len(texts), own))
                texts += part.texts
            numbers = np.concatenate([part.numbers for part in parts])
            name = next(part.name for part in parts if part.name)
            columns[key] = Column(name, numbers, np.concatenate(codes) if texts else None, tuple(texts))
        firsts = np.cumsum([0, *(len(table.files) for table in tables[:-1])])
        origins = np.concatenate(
            [table.origins + np.array([first, 0]) for table, first in zip(tables, firsts, strict=True)]
        )
        return cls(columns, tuple(file for table in tables for file in table.files), origins)
