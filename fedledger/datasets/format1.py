"""How release 0.1.0 read a public dataset's numbers. Its datasets commit to exactly these, so this never changes.

That release refused every file that it could not read, so nothing here checks.
"""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd

from fedledger.protocol.decision import Floats
from fedledger.tables.table import Column, Table

_MISSING = {"", "?", "na", "n/a", "nan", "null", "#n/a", "-", ".", "\N{EN DASH}", "\N{EM DASH}"}
_GROUPING = re.compile(r"(?<=\d)[ '\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}\b)")
_PLAIN_DIGITS = {ord("\N{MINUS SIGN}"): "-", **{ord(char) + 0xFEE0: char for char in "0123456789+-.,"}}
_NUMBERS = {
    mark: re.compile(rf"[-+]?((\d+|[1-9]\d{{0,2}}(\{group}\d{{3}})+)(\{mark}\d*)?|\{mark}\d+)([eE][-+]?\d+)?", re.ASCII)
    for mark, group in (".,", ",.")
}
_DATE_FORMATS = (
    "ISO8601", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%Y %H:%M",
    "%m/%d/%Y %H:%M", "%d.%m.%Y %H:%M", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y",
    "%d.%m.%y", "%d/%m/%y", "%m/%d/%y",
)  # fmt: skip
_SAMPLE_ROWS = 500


def read_numbers(content: bytes, name: str, suffix: str) -> Table:
    if suffix == ".parquet":
        frame, decimal = pd.read_parquet(io.BytesIO(content)), "."
    else:
        frame, decimal = _frame(_text(content, suffix))
    columns = [Column(str(heading), _numbers(series, decimal)) for heading, series in frame.items()]
    return Table.of(name, columns, np.arange(1, len(frame) + 1))


def _text(content: bytes, suffix: str) -> str:
    if suffix != ".xlsx":
        encodings = ["utf_8", "utf_16", "cp1252"]
        return str(
            charset_normalizer.from_bytes(content, cp_isolation=encodings, threshold=1, language_threshold=1).best()
        )
    book = pd.read_excel(io.BytesIO(content), sheet_name=None, header=None, dtype=object, na_filter=False)
    return next(sheet for sheet in book.values() if not sheet.empty).to_csv(header=False, index=False)


def _frame(text: str) -> tuple[pd.DataFrame, str]:
    lines = io.StringIO(text, newline="").readlines()
    delimiter = max("\t;|,", key=lambda candidate: _consistency(lines[:_SAMPLE_ROWS], candidate))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    sample = list(islice(csv.reader(lines, reader.dialect), _SAMPLE_ROWS))
    widest = max(map(_filled, sample))
    header = next(row for row in reader if _filled(row) >= max(widest - 1, min(widest, 2)))
    width = max(index for index, cell in enumerate(header, 1) if cell.strip())
    body, start = list[str](), reader.line_num
    for row in reader:
        body += lines[start : reader.line_num] if _filled(row) else []
        start = reader.line_num
    proofs = [next(iter(found)) for row in sample for found in map(_readings, row) if len(found) == 1]
    decimal = max(".,", key=proofs.count) if proofs else ""
    frame = pd.read_csv(
        io.BytesIO("".join(body).encode()),
        sep=delimiter,
        header=None,
        usecols=range(width),
        skipinitialspace=True,
        decimal=decimal or ("," if delimiter == ";" else "."),
        dtype=str if delimiter == ";" and not decimal else None,
        keep_default_na=False,
        na_values=sorted(_MISSING | {word.upper() for word in _MISSING}),
        low_memory=False,
    )
    return frame.set_axis(header[:width], axis=1), decimal


def _consistency(lines: list[str], delimiter: str) -> int:
    if delimiter == "\t" and all(re.search(r"[,;] *\t|\t *[,;]", line) for line in lines if "\t" in line):
        return 0
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return max(Counter(len(row) for row in rows if _filled(row) > 1).values(), default=0)


def _filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _numbers(series: pd.Series[Any], decimal: str) -> Floats:
    """Only a column with a number or a date in every row was packed, so others may stay incomplete."""
    if series.dtype.kind in "iuf":
        return series.to_numpy(dtype=np.float64, na_value=np.nan)
    codes, distinct = pd.factorize(series)
    texts = [" ".join(str(value).split()) for value in distinct]
    found = [each.get(decimal) if decimal else next(iter(each.values()), None) for each in map(_readings, texts)]
    numbers = np.array(found, dtype=np.float64)
    if np.isnan(numbers).all() and all(re.search(r"\d.*\W.*\W.*\d", text) for text in texts):
        readings = (pd.to_datetime(texts, format=form, errors="coerce", utc=True) for form in _DATE_FORMATS)
        if (dates := next((dates for dates in readings if not dates.hasnans), None)) is not None:
            numbers = 1970 + np.asarray((dates - pd.Timestamp(0, tz="UTC")).total_seconds()) / (365.2425 * 86_400)
    return np.append(numbers, np.nan)[codes]


def _readings(text: str) -> dict[str, float]:
    text = _GROUPING.sub("", " ".join(text.split()).translate(_PLAIN_DIGITS))
    return {
        mark: float(text.replace("," if mark == "." else ".", "").replace(",", "."))
        for mark, pattern in _NUMBERS.items()
        if pattern.fullmatch(text)
    }
