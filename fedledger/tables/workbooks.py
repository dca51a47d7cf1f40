"""xlsx workbooks. Cells keep their types, and are read as their formats show them."""

import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Any, BinaryIO

import openpyxl

from fedledger.protocol.errors import BadTable
from fedledger.tables import layout, names
from fedledger.tables.limits import require_size
from fedledger.tables.table import Table
from fedledger.tables.typed import column_of_objects

Row = tuple[int, list[Any]]


def read_workbook(file: BinaryIO, name: str, sheet: str | None, wanted: Collection[str]) -> Table:
    """Without `sheet`, it reads the one whose header has the most of the `wanted` columns."""
    with zipfile.ZipFile(file) as archive:
        require_size(name, unpacked_bytes=sum(entry.file_size for entry in archive.infolist()))
    # openpyxl warns of each style and extension that it leaves out.
    with (
        warnings.catch_warnings(action="ignore"),
        closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
    ):
        rows = _rows(_chosen(book.worksheets, name, sheet, wanted), name)
        header, body = _split(rows, name)
        places = [place for place, heading in enumerate(header) if heading.strip()]
        # A stray cell beside the table belongs to no column.
        cut = ((line, [cells[place] if place < len(cells) else None for place in places]) for line, cells in body)
        kept = [(line, cells) for line, cells in cut if any(_text(cell).strip() for cell in cells)]
    columns = (column_of_objects(header[place], [cells[at] for _, cells in kept]) for at, place in enumerate(places))
    return Table.of(name, list(filter(None, columns)), [line for line, _ in kept])


def _chosen(sheets: list[Any], name: str, sheet: str | None, wanted: Collection[str]) -> Any:
    if sheet is not None:
        if found := [each for each in sheets if names.key(each.title) == names.key(sheet)]:
            return found[0]
        raise BadTable(f"{name} has no sheet {sheet!r}. It has {', '.join(repr(each.title) for each in sheets)}.")
    filled = [each for each in sheets if each.sheet_state == "visible" and any(_rows(each, name))]
    if len(filled) > 1:
        keys = set(map(names.key, wanted))
        matches = [len(keys & set(map(names.key, _split(_rows(each, name), name)[0]))) for each in filled]
        filled = [each for each, count in zip(filled, matches, strict=True) if count == max(matches)]
    if len(filled) > 1:
        titles = ", ".join(repr(each.title) for each in filled)
        raise BadTable(f"{name} has several sheets that could be the table: {titles}. Name one with `sheet`.")
    return (filled or sheets)[0]


def _rows(sheet: Any, name: str) -> Iterator[Row]:
    """Those that are not empty."""
    sheet.reset_dimensions()  # or one far cell would pad every row out to it
    width = 0
    for line, cells in enumerate(sheet.iter_rows(), 1):
        values = [_shown(cell) for cell in cells]
        while values and not _text(values[-1]).strip():
            values.pop()
        require_size(name, line - layout.SAMPLE_ROWS, width := max(width, len(values)))
        if values:
            yield line, values


def _split(rows: Iterator[Row], name: str) -> tuple[list[str], Iterator[Row]]:
    if not (sample := list(islice(rows, layout.SAMPLE_ROWS))):
        raise BadTable(f"{name} is empty.")
    width = max(len(cells) for _, cells in sample)
    texts = [[*map(_text, cells), *[""] * (width - len(cells))] for _, cells in sample]
    at = layout.header_of(texts)
    return texts[at], chain(sample[at + 1 :], rows)


def _shown(cell: Any) -> Any:
    """A percentage and a code with leading zeros are stored as other numbers than people see, and a CSV file has."""
    value = cell.value
    if type(value) not in (int, float) or (style := cell.number_format) == "General":
        return value
    if re.fullmatch(r"[#0.,]+ ?%", style):
        return f"{100 * value:.12f}%"
    return f"{value:0{len(style)}.0f}" if re.fullmatch("00+", style) and value % 1 == 0 else value


def _text(value: Any) -> str:
    return "" if value is None else str(value)
