"""The one door by which users' tables come in: CSV, TSV, xlsx, Parquet and DataFrames, as people save them."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from fedledger.files import opened_to_read
from fedledger.protocol.errors import BadOption, BadTable, FedledgerError
from fedledger.tables import layout, names, typed
from fedledger.tables.table import Table
from fedledger.tables.text_files import read_text

Rows = str | Path | pd.DataFrame


def as_table(rows: Rows, sheet: str | None = None, wanted: Collection[str] = (), name: str = "the DataFrame") -> Table:
    """`sheet`, or else the `wanted` columns, say which sheet of a workbook. `name` stands for a DataFrame."""
    if isinstance(rows, pd.DataFrame):
        return typed.from_frame(rows, name)
    if not isinstance(rows, str | os.PathLike):
        raise BadOption(f"A table must be a path or a pandas DataFrame, and this is a {type(rows).__name__}.")
    with opened_to_read(Path(rows)) as file:
        return read_table(file, str(rows), sheet, wanted)


def read_table(file: BinaryIO, name: str, sheet: str | None = None, wanted: Collection[str] = ()) -> Table:
    """`name` is for messages, and its suffix says whether this is a workbook, Parquet or text."""
    suffix = Path(name).suffix.lower()
    try:
        if suffix == ".parquet":
            return typed.read_parquet(file, name)
        if suffix == ".xlsx":
            from fedledger.tables.workbooks import read_workbook  # openpyxl is slow to import

            table = read_workbook(file, name, sheet, wanted)
        else:
            table = read_text(file, name)
    except FedledgerError, MemoryError:
        raise
    except Exception as error:  # a damaged file fails in a parser of zip, XML, Thrift or CSV, each with its own errors
        cause = names.tidy(str(error)) or type(error).__name__
        raise BadTable(f"{name} cannot be read as a table: {cause}. Save it again as CSV or xlsx.") from None
    return layout.patients_only(table)
