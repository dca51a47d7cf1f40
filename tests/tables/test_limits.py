"""Input past a limit, or broken, is refused before the work, with little memory."""

import resource
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.commands import run


def far_cell(path):
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(["age", "y"])
    sheet["XFD1048576"] = 1
    book.save(path)


def many_parquet_rows(path):
    zeros = pa.repeat(pa.scalar(0, pa.int8()), 10**7)
    with pq.ParquetWriter(path, pa.schema({"y": pa.int8()})) as writer:
        for _ in range(20):
            writer.write_table(pa.table({"y": zeros}))


def one_row_too_many(path):
    path.write_bytes(b"age,y\n" + b"1,0\n" * 10_000_001)


def broken_xml(path):
    far_cell(whole := path.with_stem("whole"))
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(path, "w") as broken:
        for name in source.namelist():
            broken.writestr(name, source.read(name)[:-150] if "worksheets/" in name else source.read(name))


def only_lists(path):
    pq.write_table(pa.table({"codes": [["a"], ["b", "c"]] * 20, "y": [0, 1] * 20}), path)


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("t.xlsx", far_cell, "passes the limit"),
        ("t.parquet", many_parquet_rows, "passes the limit"),
        ("t.csv", one_row_too_many, "passes the limit"),
        ("t.xlsx", broken_xml, "cannot be read as a table"),
        ("t.parquet", only_lists, "has no column to learn from"),
    ],
)
def test_a_refusal_fits_in_two_gigabytes(tmp_path, name, write, cause):
    write(tmp_path / name)

    def capped():
        resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))

    flags = ("--label", "y", "--output", tmp_path / "task.toml")
    done = run("coordinator", "init", tmp_path / name, *flags, status=2, preexec_fn=capped)
    assert cause in done.stderr and done.stderr.count("\n") == 1
