"""A user's table in memory, as it was saved. What a cell means is decided later, by the column's kind.

Every row remembers its file and line, so that an error can name them.
"""

import difflib
import mmap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fedledger.protocol.decision import Floats
from fedledger.protocol.errors import BadTable
from fedledger.tables import names

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Marks:
    """Whether the point in 1.234, and the comma in 1,234, separate thousands. None means that nothing tells."""

    point_groups: bool | None = False
    comma_groups: bool | None = None


@dataclass(frozen=True)
class Column:
    name: str
    plain: Floats
    """The cells that are numbers and lose nothing as such: 0.5, but not 0.50 or 007. NaN elsewhere."""
    text_rows: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    texts: pa.Array = field(default_factory=lambda: pa.array([], pa.large_string()))
    """One for each of `text_rows`. A cell that is neither plain nor text is empty."""
    marks: Marks = Marks()
    """What the file suggests, for a column whose own cells prove nothing."""
    is_typed: bool = True
    """False if `plain` was read from text, where 1.234 may mean 1234."""

    def values(self) -> tuple[Indices, list[str]]:
        """Every cell as it is spelt: an index for each row (-1 if empty), and the spellings."""
        codes, numbers = pd.factorize(self.plain)
        encoded = self.texts.dictionary_encode()
        codes[self.text_rows] = encoded.indices.to_numpy() + len(numbers)
        return codes, [*map(names.spell, numbers), *map(names.tidy, encoded.dictionary.to_pylist())]

    def cell(self, row: int) -> str:
        at = np.searchsorted(self.text_rows, row)
        if at < len(self.text_rows) and self.text_rows[at] == row:
            return names.tidy(self.texts[at].as_py())
        return "" if np.isnan(self.plain[row]) else names.spell(self.plain[row])

    def take(self, rows: Indices) -> Column:
        place = np.full(len(self.plain), -1)
        place[self.text_rows] = np.arange(len(self.text_rows))
        text_rows = np.flatnonzero((place := place[rows]) >= 0)
        return replace(self, plain=self.plain[rows], text_rows=text_rows, texts=self.texts.take(place[text_rows]))


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]
    """By the key of their name."""
    files: tuple[str, ...]
    origins: NDArray[np.int64]
    """For each row, the index of its file and its row number there."""
    notes: tuple[str, ...] = ()
    """What reading left out."""

    @classmethod
    def of(cls, name: str, columns: Sequence[Column], lines: Sequence[int] | Indices) -> Table:
        """A column with neither a name nor a cell is left out."""
        if not len(lines):
            raise BadTable(f"{name} has no rows below its header.")
        table = cls({}, (name,), np.column_stack([np.zeros(len(lines), dtype=np.int64), lines]))
        for position, column in enumerate(columns, 1):
            heading = names.tidy(column.name)
            if heading or len(column.text_rows) or not np.isnan(column.plain).all():
                if table.find(heading := heading or f"Unnamed {position}"):
                    raise BadTable(f"{name} has two columns named {heading!r}. Rename one.")
                table.columns[names.key(heading)] = replace(column, name=heading)
        return table

    def __len__(self) -> int:
        return len(self.origins)

    @property
    def name(self) -> str:
        return ", ".join(self.files)

    def find(self, name: str) -> Column | None:
        return self.columns.get(names.key(name))

    def column(self, name: str) -> Column:
        if found := self.find(name):
            return found
        headings = [column.name for column in self.columns.values()]
        close = difflib.get_close_matches(name, headings, 1)
        hint = f"Did you mean {close[0]!r}?" if close else f"It has {', '.join(map(repr, headings[:30]))}."
        raise BadTable(f"{self.name} has no column {name!r}. {hint}", column=name)

    def place(self, row: int) -> str:
        file, line = self.origins[row]
        return f"{self.files[file]}, row {line}"

    def problem(self, row: int, column: str, cause: str) -> BadTable:
        return BadTable(f"{self.place(row)}, column {column!r}: {cause}.", int(self.origins[row, 1]), column)

    def take(self, rows: Indices) -> Table:
        columns = {key: column.take(rows) for key, column in self.columns.items()}
        return replace(self, columns=columns, origins=self.origins[rows])

    def drop_rows(self, unwanted: NDArray[np.bool_], note: str) -> Table:
        """Empties this table as it fills the new one, so that a large table is never held twice."""
        kept = np.flatnonzero(~unwanted)
        columns = {key: self.columns.pop(key).take(kept) for key in list(self.columns)}
        return Table(columns, self.files, self.origins[kept], (*self.notes, note))

    def copy(self) -> Table:
        """For a function that empties its table. The cells are shared."""
        return replace(self, columns=dict(self.columns))

    def to_frame(self) -> pd.DataFrame:
        def series(column: Column) -> NDArray[Any]:
            if not len(column.text_rows):
                return column.plain
            codes, spellings = column.values()
            return np.asarray(np.array([*spellings, None], dtype=object)[codes])

        return pd.DataFrame({column.name: series(column) for column in self.columns.values()})

    @classmethod
    def stack(cls, tables: Sequence[Table]) -> Table:
        """For tables that write their numbers alike. A column that one of them lacks is empty in its rows."""
        if len(tables) == 1:
            return tables[0]
        starts, columns = np.cumsum([0, *map(len, tables[:-1])]), {}
        for key in dict.fromkeys(key for table in tables for key in table.columns):
            parts = [table.columns.get(key) or Column("", np.full(len(table), np.nan)) for table in tables]
            columns[key] = replace(
                next(part for part in parts if part.name),
                plain=np.concatenate([part.plain for part in parts]),
                text_rows=np.concatenate([part.text_rows + start for part, start in zip(parts, starts, strict=True)]),
                texts=pa.concat_arrays([part.texts for part in parts]),
            )
        firsts = np.cumsum([0, *(len(table.files) for table in tables[:-1])])
        origins = [table.origins + np.array([first, 0]) for table, first in zip(tables, firsts, strict=True)]
        return cls(columns, tuple(file for table in tables for file in table.files), np.concatenate(origins))


def column_memory(size: int = 0) -> mmap.mmap:
    """Unlike the heap's, it goes back to the system as soon as its column has been turned into features."""
    return mmap.mmap(-1, max(1, size), mmap.MAP_PRIVATE)
