"""CSV and TSV, read in pieces so that a large file is never held as text."""

import array
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import BinaryIO

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fedledger.protocol.errors import BadTable
from fedledger.tables import layout, numbers
from fedledger.tables.limits import require_size
from fedledger.tables.table import Column, Marks, Table, column_memory

_DELIMITERS = "\t;|,"  # a tie goes to the earlier, since commas also turn up inside cells
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK_BYTES = 2**22
_CELLS_AT_ONCE = 2**17
_PLAIN = r"^-?(0|[1-9]\d{0,14})(\.\d*[1-9])?$"

Row = tuple[int, list[str]]
"""A row's first line, and its cells."""


def read_text(file: BinaryIO, name: str) -> Table:
    encoding, line_count = _scan(file, name)
    file.seek(0)
    with io.TextIOWrapper(file, "utf-8-sig" if encoding == "utf_8" else encoding, newline="") as text:
        head = list(islice(text, layout.SAMPLE_ROWS))
        delimiter = max(_DELIMITERS, key=lambda candidate: _fitness(head, candidate))
        rows = _rows(chain(head, text), delimiter, name)
        if not (sample := list(islice(rows, layout.SAMPLE_ROWS))):
            raise BadTable(f"{name} is empty.")
        at = layout.header_of([cells for _, cells in sample])
        header, body = sample[at][1], sample[at + 1 :]
        if (
            body
            and all(len(cells) == len(header) + 1 for _, cells in body)
            and len({c[0] for _, c in body}) == len(body)
        ):
            header = (
                [*header, ""] if not any(cells[-1].strip() for _, cells in body) else ["", *header]
            )  # R's row names
        width = max(place for place, cell in enumerate(header, 1) if cell.strip())
        require_size(name, line_count - at - 1, width)
        table = _table(name, header[:width], _of_width(chain(body, rows), width, name))
    sample_columns = table.take(np.arange(min(len(table), layout.SAMPLE_ROWS))).columns.values()
    marks = numbers.DECIMAL_POINT if delimiter == "," else numbers.proven_marks(sample_columns)
    marks = marks or (numbers.UNKNOWN_MARKS if delimiter == ";" else Marks())
    return replace(table, columns={key: replace(column, marks=marks) for key, column in table.columns.items()})


def _scan(file: BinaryIO, name: str) -> tuple[str, int]:
    """The encoding, and the number of lines that are not empty. One block that is not ASCII shows the encoding."""
    telling, lines = b"", 0
    while block := file.read(_BLOCK_BYTES) + file.readline():
        telling = block if telling.isascii() else telling
        lines += block.count(b"\n") - block.count(b"\n\n") - block.count(b"\n\r\n")
        require_size(name, lines - layout.SAMPLE_ROWS)
    # A block ends after a line feed's first byte, which in UTF-16 is half a character.
    telling = telling[:-1] if len(telling) % 2 and telling.endswith(b"\n") else telling
    readings = charset_normalizer.from_bytes(telling, cp_isolation=_ENCODINGS, threshold=1, language_threshold=1)
    # Nearly all bytes are valid Windows-1252, so the stricter encodings go first however the text looks.
    found = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if found is None or "\0" in str(found):
        raise BadTable(f"{name} is not a text file in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8 or xlsx.")
    return found.encoding, lines


def _fitness(lines: list[str], delimiter: str) -> tuple[int, float]:
    """How many of the first rows have the commonest number of cells, if that is over one; then the share of numbers."""
    # A tab beside a comma or a semicolon is padding.
    if delimiter == "\t" and all(re.search(r"[,;] *\t|\t *[,;]", line) for line in lines if "\t" in line):
        return 0, 0
    rows = [row for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True) if len(row) > 1]
    cells = [cell for row in rows[-5:] for cell in row]
    return max(Counter(map(len, rows)).values(), default=0), sum(map(numbers.is_number, cells)) / max(1, len(cells))


def _rows(lines: Iterator[str], delimiter: str, name: str) -> Iterator[Row]:
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
    for cells in reader:
        # A quotation mark alone in a cell opens a quotation, which swallows the rows up to the next one.
        if reader.line_num > line and any(cell[:1] in f"\r\n{delimiter}" and delimiter in cell for cell in cells):
            raise BadTable(f'{name}, row {line}: a lone " joins it to the next rows. Remove or double it.', line)
        if any(map(str.strip, cells)):
            yield line, cells
        line = reader.line_num + 1


def _of_width(rows: Iterator[Row], width: int, name: str) -> Iterator[Row]:
    for line, cells in rows:
        if len(cells) != width:
            fitted = (cells + [""] * width)[:width]
            if "".join(cells[width:]).strip() or (len(cells) < width and not layout.is_footnote(fitted)):
                cause = f"it has {len(cells)} cells, and the header has {width}"
                raise BadTable(f"{name}, row {line}: {cause}. Mend or remove it.", line)
            cells = fitted
        yield line, cells


def _table(name: str, header: list[str], rows: Iterator[Row]) -> Table:
    width, lines = len(header), array.array("q")
    plain, text_rows = [column_memory() for _ in header], [array.array("q") for _ in header]
    texts: list[list[pa.Array]] = [[pa.array([], pa.large_string())] for _ in header]
    while piece := list(islice(rows, max(layout.SAMPLE_ROWS, _CELLS_AT_ONCE // width))):
        cells = pc.utf8_trim_whitespace(pa.array(list(chain.from_iterable(row for _, row in piece)), pa.large_string()))
        is_plain = pc.match_substring_regex(cells, _PLAIN)
        values = pc.if_else(is_plain, cells, None).cast(pa.float64()).to_numpy(zero_copy_only=False).reshape(-1, width)
        is_text = np.isnan(values) & (pc.binary_length(cells).to_numpy().reshape(-1, width) > 0)
        for place in range(width):
            plain[place].resize(values.itemsize * (len(lines) + len(piece)))
            plain[place].write(values[:, place].tobytes())
            if len(found := np.flatnonzero(is_text[:, place])):
                text_rows[place].frombytes((found + len(lines)).tobytes())
                texts[place].append(cells.take(found * width + place))
        lines.extend(line for line, _ in piece)
        require_size(name, len(lines), width)
    columns = [
        Column(
            heading,
            np.frombuffer(plain[at], count=len(lines)),
            np.asarray(text_rows[at]),
            pa.concat_arrays(texts.pop(0)),
            is_typed=False,
        )
        for at, heading in enumerate(header)
    ]
    return Table.of(name, columns, np.asarray(lines))
