"""A file as people save it gives the same numbers as the clean one, or an error that says where and why."""

import unicodedata
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedledger.protocol.errors import BadTable
from fedledger.tables import text_files
from fedledger.tables.numbers import read_numbers
from fedledger.tables.reading import as_table
from tests.made_up import only, patients
from tests.tables.helpers import assert_same_rows, drafted, numbers_in, parsed

CLEAN = only("ill", patients(200)).replace({"east": "Zürich"})
TEXT = CLEAN.to_csv(index=False)
HEADER, BODY = TEXT.split("\n", 1)
SCHEMA = drafted(CLEAN).schema
SUMS = ",".join(str(round(CLEAN[name].sum(), 6)) for name in ("age", "dose", "year"))
MEANS = ",".join(str(round(CLEAN[name].mean(), 4)) for name in ("age", "dose", "year"))
SAVED = {
    "semicolons and decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=",").encode(),
    "tabs": CLEAN.to_csv(index=False, sep="\t").encode(),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "Windows": TEXT.replace("\n", "\r\n").encode("cp1252"),
    "UTF-16": CLEAN.to_csv(index=False, sep="\t").encode("utf-16"),
    "a title": f"Ward survey,,,,,\nexported today\n\n{TEXT}".encode(),
    "empty rows": TEXT.replace("no\n", "no\n,,,,,\n\n").encode(),
    "padding": TEXT.replace(",", " ,\t").encode(),
    "decomposed accents": unicodedata.normalize("NFD", TEXT).encode(),
    "full-width digits": TEXT.replace("7", "\N{FULLWIDTH DIGIT SEVEN}").encode(),
    "letter case": TEXT.upper().encode(),
    "other order and an extra column": CLEAN.iloc[:, ::-1].assign(note="a, b").to_csv(index=False).encode(),
    **{f"{word} for missing": CLEAN.to_csv(index=False, na_rep=word).encode() for word in ("?", "NA", "N/A", "n/a")},
    "Excel's errors for missing": CLEAN.to_csv(index=False, na_rep="#NULL!").encode(),
    "R's row names": f"{HEADER}\n{CLEAN.to_csv(header=False)}".encode(),
    "an unnamed index": CLEAN.to_csv().encode(),
    "a title that nearly fills its row": f"Survey,of,all,the,wards,\n{TEXT}".encode(),
    "a row of labels": f"{HEADER}\nPatient,Age,Dose,Year,Ward,Outcome\n{BODY}".encode(),
    "a row of units": f"{HEADER}\n,years,g,calendar year,,\n{BODY}".encode(),
    "a repeated header": TEXT.replace("\n1100,", f"\n{HEADER}\n1100,").encode(),
    "a row of sums": f"{TEXT},{SUMS},,no\n".encode(),
    "sums above": f"{HEADER}\nTotal,{SUMS},,no\n{BODY}".encode(),
    "totals and means": f"{TEXT}Total,{SUMS},,no\nMean,{MEANS},,no\n".encode(),
    "a footnote": f"{TEXT}\nSource: the ward's own register\n".encode(),
    "carriage returns": TEXT.replace("\n", "\r").encode(),
    "a line end within quotes": CLEAN.assign(note="seen, and\nsent home").to_csv(index=False).encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_text_files(form):
    assert_same_rows(parsed(SAVED[form]), CLEAN, SCHEMA)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_file_that_is_read_in_pieces_and_has_its_first_accent_late(monkeypatch, encoding):
    monkeypatch.setattr(text_files, "_BLOCK_BYTES", 501)
    monkeypatch.setattr(text_files, "_CELLS_AT_ONCE", 1)
    rows = pd.concat([CLEAN] * 6).sort_values("ward", ascending=False)
    assert_same_rows(parsed(rows.to_csv(index=False).encode(encoding)), rows, SCHEMA)


def test_workbooks_and_parquet(tmp_path):
    CLEAN.to_excel(tmp_path / "a.xlsx", index=False, startrow=2, startcol=1)
    CLEAN.astype({"ward": "category", "age": "Int64"}).assign(codes=[["a"]] * 200).to_parquet(tmp_path / "a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        assert_same_rows(as_table(tmp_path / name), CLEAN, SCHEMA)
    assert "'codes' is left out: its cells hold lists" in as_table(tmp_path / "a.parquet").notes[0]
    assert_same_rows(as_table(as_table(tmp_path / "a.xlsx").to_frame()), CLEAN, SCHEMA)


def test_a_workbook_with_a_codebook_and_stray_cells(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        pd.DataFrame({"column": CLEAN.columns, "meaning": "see the protocol"}).to_excel(book, sheet_name="Codebook")
        CLEAN.to_excel(book, sheet_name="Data", index=False)
        book.sheets["Data"]["H7"], book.sheets["Data"]["K300"] = ".", "checked"
    for choice in ({"wanted": ["ill"]}, {"sheet": "data"}):
        assert_same_rows(as_table(path, **choice), CLEAN, SCHEMA)
    with pytest.raises(BadTable, match=r"'Codebook', 'Data'. Name one with `sheet`"):
        as_table(path)
    with pytest.raises(BadTable, match="has no sheet 'Dtaa'"):
        as_table(path, "Dtaa")


def test_a_workbooks_cells_keep_their_types_and_are_read_as_shown(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(["boxes", "gravity", "share", "zip", "seen"])
    for boxes in ("1,2", "2,4"):
        sheet.append([boxes, 1.025, 0.57, 501, datetime(2020, 7, 2)])
        sheet.cell(sheet.max_row, 3).number_format, sheet.cell(sheet.max_row, 4).number_format = "0%", "00000"
    book.save(tmp_path / "a.xlsx")
    table = as_table(tmp_path / "a.xlsx")
    assert [numbers_in(table, name)[0] for name in ("gravity", "share")] == [1.025, 57]
    assert (table.column("zip").cell(0), numbers_in(table, "seen")[0]) == ("00501", pytest.approx(2020.5, abs=0.01))


def test_a_dataframe_of_any_types():
    frame = pd.DataFrame(
        {"mixed": [1.5, "<1", None], "exact": [Decimal("2.5")] * 3, 7: pd.to_datetime(["2020-07-02"] * 3)}
    )
    table = as_table(frame.set_axis(["x", "y", "z"]))
    np.testing.assert_array_equal(numbers_in(table, "mixed"), [1.5, 0.5, np.nan])
    assert (numbers_in(table, "exact")[0], round(numbers_in(table, "7")[0], 1)) == (2.5, 2020.5)


@pytest.mark.parametrize("delimiter", [",", "\t", "|"])
def test_a_column_of_ticked_boxes_changes_no_other_column(delimiter):
    frame = pd.DataFrame({"boxes": ["1,3", "2", "2,5"], "gravity": ["1.030", "1.012", "1.005"]})
    assert numbers_in(parsed(frame.to_csv(index=False, sep=delimiter)), "gravity") == [1.03, 1.012, 1.005]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('a,b\n"310,000",1\n"95,500",2', [310_000, 95_500]),
        ("a;b\n310.000;70,5\n95.501;81,0", [310_000, 95_501]),
        ("a;b\n1.234;x\n2.5;y", [1.234, 2.5]),
        ('a,b\n1.234,x\n"2.500,5",y', [1234, 2500.5]),
        ('a,b\n"0,75",x\n1.5,y', [0.75, 1.5]),
        ("a;b\n1 234,5;x\n1'000;y", [1234.5, 1000]),
        ('a,b\n"$2,300.75",x\n($40.50),y\n-$3,z', [2300.75, -40.5, -3]),
        ("a;b\n12,50 €;x\n1.200,00 €;y", [12.5, 1200]),
        ("a,b\n62%,x\n7.5 %,y", [62, 7.5]),
        ("a,b\n<0.8,x\n> 120,y\n≤4,z\n1e-3,w", [0.4, 120, 2, 0.001]),
        ("a,drugs (x;y),b\n50,x;y,0\n60,y;z,1", [50, 60]),
        ("a;height, cm\n70,5;1,8\n80,5;1,7", [70.5, 80.5]),
        ("op,a,b\nPartial,50,0\nRevision,55,1\nPartial,58,0\nTotal,61,1", [50, 55, 58, 61]),
        ("a,b\n1,1\n2,2\n3,3", [1, 2, 3]),
        ("id,a\n1,2\n2,3\nTotal,5\n", [2, 3]),
    ],
)
def test_numbers_as_people_write_them(content, expected):
    assert numbers_in(parsed(content), "a") == expected


@given(
    st.lists(st.decimals(-(10**7), 10**7, places=2), min_size=1, max_size=2), st.sampled_from([",.", ".,", " ,", "'."])
)
def test_any_amount_survives_any_locale(amounts, marks):
    cells = [f"{amount:,}".translate(str.maketrans(",.", marks)) for amount in amounts]
    table = parsed(pd.DataFrame({"a": cells, "b": "x"}).to_csv(index=False, sep=";" if marks[1] == "," else ","))
    assert numbers_in(table, "a") == list(map(float, amounts))


@pytest.mark.parametrize(
    "cells",
    [
        ("2020-07-25", "2021-01-02T00:00:00+01:00"),
        ("25.07.2020", "02.01.21"),
        ("07/25/2020 2:30 PM", "01/02/2021 09:00:15"),
        ("25/7/20", "2/1/21"),
        ("25 Jul 2020", "January 2, 2021"),
        ("25-Jul-20", "02JAN2021:08:00:00"),
    ],
)
def test_dates_in_any_clear_format_are_the_same_number(cells):
    assert numbers_in(as_table(pd.DataFrame({"seen": cells})), "seen") == pytest.approx([2020.56, 2021.0], abs=0.01)


def test_a_year_of_two_digits_is_never_in_the_future():
    def born(*cells):
        return read_numbers(
            as_table(pd.DataFrame({"born": cells})).column("born"), today=datetime(2027, 1, 4, tzinfo=UTC)
        )

    assert np.floor(born("14-Jun-41", "14-Jun-67", "14-Jun-03", "14-Jun-27").numbers).tolist() == [
        1941,
        1967,
        2003,
        1927,
    ]
    assert list(born("14-Jun-29", "14-Jun-55", "14-Jun-25").causes) == [
        "could be in either century. Save dates as YYYY-MM-DD"
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"b,a\n1,01/02/2020\n2,03/04/2020", "row 2, column 'a': '01/02/2020' could be day first"),
        (b"b,a\n1,13/02/2020\n2,03/14/2020\n3,03/04/2020", "row 4, column 'a': '03/04/2020' could be day first"),
        (b"a;b\n1.234;x\n2;y", "row 2, column 'a': '1.234' could have a decimal mark"),
        (b"a;boxes\n1.020;1,2\n2;2,3", "row 2, column 'a': '1.020' could have a decimal mark"),
        (b"a,b\n40%,x\n0.4,y", "row 3, column 'a': '0.4' could be a share or a percentage"),
        ("a,b\n$4,x\n£4,y".encode(), "row 3, column 'a': '£4' is in another unit"),
        (b"a,b,c\n1,2,3\n4,5\n", "row 3: it has 2 cells"),
        (b'a\tb\tnote\n1\t0\t"\n2\t1\tx\n3\t1\t"\n4\t0\tz\n', 'row 2: a lone " joins'),
        (b"a,b\n1,2\n2,3\n4,4\nTotal,70\n", "row 5, column 'a': 'Total' is not a number"),
        (b"a,A\n1,2", "two columns named"),
        (b"b,a\n1,1e999", "row 2, column 'a': '1e999' is infinite"),
        (b"b,a\n1,inf", "row 2, column 'a': 'inf' is not a number"),
        (b"", "is empty"),
        (b"a,b\n", "no rows"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(content, message):
    with pytest.raises(BadTable, match=f"^f.csv.*{message}"):
        numbers_in(parsed(content), "a")
