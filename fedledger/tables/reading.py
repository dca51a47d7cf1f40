"""Reads CSV, TSV, xlsx and Parquet as people save them. This is the only place where users' tables are parsed."""

import csv
import io
import os
import re
import zipfile
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd

from fedledger.files import read_file
from fedledger.protocol.errors import BadInput, BadOption, BadTable, TooLarge
from fedledger.tables import cells
from fedledger.tables.table import Column, Table

Rows = str | Path | pd.DataFrame | Table

MAX_ROWS = 10_000_000
MAX_COLUMNS = 5000

_DELIMITERS = "\t;|,"  # a tie goes to the earlier, since commas also turn up inside cells
_SAMPLE_ROWS = 500
_TOTAL = re.compile(r'^[\s",;|]*((?:grand )?totals?|sum|summe|gesamt):?[ "]*[\t,;|]', re.IGNORECASE)


def as_table(rows: Rows, name: str = "the DataFrame") -> Table:
    """`name` stands for a DataFrame in messages, where its rows count from 1."""
    if isinstance(rows, Table):
        return rows
    if isinstance(rows, pd.DataFrame):
        return from_frame(rows.set_axis(range(1, len(rows) + 1)), name)
    if isinstance(rows, str | os.PathLike):
        return read_table(Path(rows))
    raise BadOption(f"A table must be a path or a pandas DataFrame, and this is a {type(rows).__name__}.")


def read_table(path: Path) -> Table:
    return parse_table(read_file(path), str(path))


def parse_table(content: bytes, name: str) -> Table:
    """`name` is for messages, and its suffix says whether this is a workbook, Parquet or text."""
    suffix = Path(name).suffix.lower()
    try:
        if suffix == ".parquet":
            frame = pd.read_parquet(io.BytesIO(content))
            return from_frame(frame.set_axis(range(1, len(frame) + 1)), name)
        return _parse_text(_sheet_text(content, name) if suffix == ".xlsx" else _decode(content, name), name)
    except BadInput:
        raise
    except (ValueError, KeyError, OSError, csv.Error, zipfile.BadZipFile) as error:
        raise BadTable(
            f"{name} cannot be read as a table: {cells.tidy(str(error))}. Save it again as CSV or xlsx."
        ) from None


def from_frame(frame: pd.DataFrame, name: str, decimal: str | None = ".") -> Table:
    """The frame's index gives the row numbers."""
    _require_size(name, *frame.shape)
    if frame.empty:
        raise BadTable(f"{name} has no rows below its header.")
    table = Table({}, (name,), np.column_stack([np.zeros(len(frame), dtype=np.int64), frame.index]))
    for position, (title, series) in enumerate(frame.items(), 1):
        heading = cells.tidy(str(title))
        if not heading and series.isna().all():
            continue
        heading = heading or f"Unnamed {position}"
        if table.find(heading):
            raise BadTable(f"{name} has two columns named {heading!r}. Rename one.")
        table.columns[cells.key(heading)] = _column(table, heading, series, decimal)
    return table


def _decode(content: bytes, name: str) -> str:
    text = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1, language_threshold=1
    ).best()
    if text is None or "\0" in str(text):
        raise BadTable(f"{name} is not a text file in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8 or xlsx.")
    return str(text)


def _sheet_text(content: bytes, name: str) -> str:
    book = pd.read_excel(
        io.BytesIO(content), sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
    )
    sheets = {title: sheet for title, sheet in book.items() if not sheet.empty}
    if len(sheets) != 1:
        raise BadTable(f"{name} has {len(sheets)} sheets with data ({', '.join(sheets)}). Keep exactly one.")
    return next(iter(sheets.values())).to_csv(header=False, index=False)


def _parse_text(text: str, name: str) -> Table:
    _require_size(name, text.count("\n") // 2, 0)  # before any slow work; half, since empty lines do not count
    lines = io.StringIO(text, newline="").readlines()
    delimiter = max(_DELIMITERS, key=lambda candidate: _consistency(lines, candidate))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    sample = [row for row in islice(csv.reader(lines, reader.dialect), _SAMPLE_ROWS) if _filled(row)]
    if not sample:
        raise BadTable(f"{name} is empty.")

    # Titles above the header fill few cells; the header fills all, or all but one over an index.
    widest = max(map(_filled, sample))
    header = next(row for row in reader if _filled(row) >= max(widest - 1, min(widest, 2)))
    _require_size(name, 0, len(header))
    width = max(index for index, cell in enumerate(header, 1) if cell.strip())
    body: list[str] = []
    row_numbers = []
    start = reader.line_num
    for row in reader:
        if "".join(row).strip():
            if len(row) < width or _filled(row[width:]):
                raise BadTable(
                    f"{name}, row {start + 1}: it has {len(row)} cells, and the header has {width}. Mend or remove it."
                )
            body += lines[start : reader.line_num]
            row_numbers.append(start + 1)
        start = reader.line_num
    if not body:
        raise BadTable(f"{name} has no rows below its header.")

    if len(body) > 1 and (total := _TOTAL.search(body[-1])) and not any(total[1] in line for line in body[:-1]):
        raise BadTable(f"{name}, row {row_numbers[-1]}: it looks like a row of totals. Remove it.")

    decimal = cells.decimal_mark(cell for row in sample for cell in row)
    frame = pd.read_csv(
        io.BytesIO("".join(body).encode()),
        sep=delimiter,
        header=None,
        usecols=range(width),
        skipinitialspace=True,
        # With no proof of the mark, a semicolon file's 1.234 stays text here, so that it is refused as ambiguous.
        decimal=decimal or ("," if delimiter == ";" else "."),
        dtype=str if delimiter == ";" and not decimal else None,
        keep_default_na=False,
        na_values=sorted(cells.MISSING | {word.upper() for word in cells.MISSING}),
        low_memory=False,
    )
    return from_frame(frame.set_axis(header[:width], axis=1).set_axis(row_numbers), name, decimal)


def _column(table: Table, name: str, series: "pd.Series[Any]", decimal: str | None) -> Column:
    if series.dtype.kind in "iuf":
        column = Column(name, series.to_numpy(dtype=np.float64, na_value=np.nan))
    else:
        codes, distinct = pd.factorize(series)
        texts = [cells.tidy(str(value)) for value in distinct]
        try:
            column = _text_column(name, codes, texts, decimal)
        except cells.Ambiguous as error:
            raise table.problem(int(np.argmax(codes == texts.index(error.text))), name, str(error)) from None
    if (infinite := np.isinf(column.numbers)).any():
        raise table.problem(int(infinite.argmax()), name, "the number is infinite. Mend it, or leave the cell empty")
    return column


def _text_column(name: str, codes: Any, texts: list[str], decimal: str | None) -> Column:
    # One place more than there are texts, for the code -1 of a missing cell.
    numbers = np.array([*(cells.number(text, decimal) for text in texts), None], dtype=np.float64)
    words = [
        index for index, text in enumerate(texts) if np.isnan(numbers[index]) and text.casefold() not in cells.MISSING
    ]
    if words and np.isnan(numbers).all() and (dates := cells.years([texts[index] for index in words])) is not None:
        numbers[words], words = dates, []
    if not words:
        return Column(name, numbers[codes])
    word_codes = np.full(len(numbers), -1, dtype=np.int32)
    word_codes[words] = words
    return Column(name, numbers[codes], word_codes[codes], tuple(texts))


def _consistency(lines: list[str], delimiter: str) -> int:
    """How many of the first rows have the commonest number of cells, if that is more than one."""
    rows = csv.reader(lines[:_SAMPLE_ROWS], delimiter=delimiter, skipinitialspace=True)
    # A tab beside a comma or a semicolon is padding.
    is_padding = delimiter == "\t" and all(
        re.search(r"[,;] *\t|\t *[,;]", line) for line in lines[:_SAMPLE_ROWS] if "\t" in line
    )
    widths = Counter(len(row) for row in rows if _filled(row) > 1 and not is_padding)
    return max(widths.values(), default=0)


def _filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _require_size(name: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise TooLarge(f"{name} passes the limit for a table: {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns.")
