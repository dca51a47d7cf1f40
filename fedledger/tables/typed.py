"""DataFrames and Parquet, whose cells already have types. A number stays a number, and text stays text."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fedledger.tables.limits import require_size
from fedledger.tables.table import Column, Table


def from_frame(frame: pd.DataFrame, name: str) -> Table:
    """Its rows count from 1, whatever its index."""
    require_size(name, *frame.shape)
    columns = [
        column_of_objects(str(heading), series.tolist())
        if series.dtype == object
        else _column(str(heading), pa.array(series))
        for heading, series in frame.items()
    ]
    return _table(name, list(zip(map(str, frame.columns), columns, strict=True)), len(frame))


def read_parquet(file: BinaryIO, name: str) -> Table:
    import pyarrow.parquet as pq  # slow to import

    with pq.ParquetFile(file) as parquet:
        about = parquet.metadata
        unpacked = sum(about.row_group(index).total_byte_size for index in range(about.num_row_groups))
        require_size(name, about.num_rows, len(parquet.schema_arrow), unpacked)
        columns = [
            (field.name, None if pa.types.is_nested(field.type) else _column(field.name, parquet.read([field.name])[0]))
            for field in parquet.schema_arrow
            if not field.name.startswith("__index_level_")
        ]
    return _table(name, columns, about.num_rows)


def column_of_objects(heading: str, cells: Sequence[Any]) -> Column | None:
    """For cells of mixed types, as a workbook has them. None if one holds several values."""
    plain, text_rows, texts = np.full(len(cells), np.nan), [], []
    for row, cell in enumerate(cells):
        if isinstance(cell, Real | Decimal) and not isinstance(cell, bool):
            plain[row] = cell
        elif pd.api.types.is_list_like(cell):
            return None
        elif not pd.isna(cell) and (text := str(cell).strip()):
            text_rows.append(row)
            texts.append(text)
    return Column(heading, plain, np.array(text_rows, dtype=np.intp), pa.array(texts, pa.large_string()))


def _column(heading: str, cells: pa.Array | pa.ChunkedArray) -> Column | None:
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return _column(heading, cells.cast(kind.value_type))
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return Column(heading, cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        texts = pc.utf8_trim_whitespace(cells.cast(pa.large_string()))
        texts = texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
        rows = np.flatnonzero(pc.binary_length(texts).fill_null(0))
        return Column(heading, np.full(len(texts), np.nan), rows, texts.take(rows))
    return column_of_objects(heading, cells.to_pylist())


def _table(name: str, columns: Sequence[tuple[str, Column | None]], rows: int) -> Table:
    table = Table.of(name, [column for _, column in columns if column], np.arange(1, rows + 1))
    nested = [heading for heading, column in columns if not column]
    return replace(
        table, notes=tuple(f"{name}, column {heading!r} is left out: its cells hold lists." for heading in nested)
    )
