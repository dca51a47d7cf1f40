"""A file as people save it gives the same numbers as the clean one, or an error that says where and why."""

import unicodedata

import numpy as np
import pytest

from fedledger.protocol.errors import BadInput
from fedledger.tables import reading
from fedledger.tables.drafting import infer_label, infer_schema
from fedledger.tables.encoding import encode, labelled_rows, misfits
from fedledger.tables.reading import from_frame, parse_table, read_table
from tests.made_up import only, patients

CLEAN = only("ill", patients(200)).replace({"east": "Zürich"})
TEXT = CLEAN.to_csv(index=False)


def schema_of(frame, label="ill", **merge):
    table = from_frame(frame, "sample")
    return infer_schema(table, infer_label(table, label, False, merge))


SCHEMA = schema_of(CLEAN)[0]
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
}


def assert_same_as_clean(table):
    found, expected = encode(table, SCHEMA), encode(from_frame(CLEAN, "clean"), SCHEMA)
    np.testing.assert_array_equal(found.features, expected.features)
    np.testing.assert_array_equal(found.targets, expected.targets)


@pytest.mark.parametrize("form", SAVED)
def test_text_files(form):
    assert_same_as_clean(parse_table(SAVED[form], "saved.csv"))


def test_workbooks_and_parquet(tmp_path):
    CLEAN.to_excel(tmp_path / "a.xlsx", index=False, startrow=2)
    CLEAN.to_parquet(tmp_path / "a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        assert_same_as_clean(read_table(tmp_path / name))
    assert_same_as_clean(from_frame(read_table(tmp_path / "a.xlsx").to_frame(), "written back"))


def test_dates_in_any_clear_format_are_the_same_number():
    forms = ["2020-07-25\n2021-01-02", "25.07.2020\n02.01.2021", "07/25/2020\n01/02/2021", "25 Jul 2020\n2 Jan 2021"]
    for form in forms:
        assert parse_table(f"seen\n{form}".encode(), "d.csv").column("seen").numbers == pytest.approx(
            [2020.56, 2021.0], abs=0.01
        )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a,seen\n1,01/02/2020\n2,03/04/2020", "row 2, column 'seen': '01/02/2020' could be day first"),
        (b"a;b\n1.234;x\n2;y", "row 2, column 'a': '1.234' could have a decimal mark"),
        (b"a,b,c\n1,2,3\n4,5\n", "row 3: it has 2 cells"),
        (b"id,b\n1,2\n2,3\nTotal,5\n", "row 4: it looks like a row of totals"),
        (b"a,A\n1,2", "two columns named"),
        (b"a,b\n1,inf", "row 2, column 'b': the number is infinite"),
        (b"", "is empty"),
        (b"a,b\n", "no rows"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(content, message):
    with pytest.raises(BadInput, match=f"^f.csv.*{message}"):
        parse_table(content, "f.csv")


def test_limits_are_refused(monkeypatch):
    monkeypatch.setattr(reading, "MAX_ROWS", 100)
    with pytest.raises(BadInput, match="passes the limit"):
        parse_table(TEXT.encode(), "f.csv")


def test_identifiers_free_text_and_constants_are_left_out_and_named():
    schema, notes = schema_of(CLEAN.assign(name=[f"Patient {n}" for n in range(200)], site="A"))
    assert [column.name for column in schema.columns] == ["age", "dose", "year", "ward"]
    assert [note.split("'")[1] for note in notes] == ["patient id", "name", "site"]


def test_other_units_unknown_categories_and_unlabelled_rows_are_reported():
    site = CLEAN.assign(dose=CLEAN.dose * 18, ward=CLEAN.ward.replace({"west": "south"})).drop(columns="year")
    site.loc[5, "ill"] = None
    table, notes = labelled_rows(parse_table(site.to_csv(index=False).encode(), "site.csv"), SCHEMA.label)
    said = " ".join(notes + misfits(table, SCHEMA))
    assert len(table) == 199
    for expected in (
        "row 7, column 'ill': it has no label",
        "no column 'year'",
        "column 'dose': its median",
        "'south' is not in",
    ):
        assert expected in said
    assert misfits(from_frame(CLEAN, "clean"), SCHEMA) == []


def test_label_values_merge_and_only_a_rare_class_is_weighted():
    graded = CLEAN.assign(ill=np.arange(200) % 5)
    schema = schema_of(graded, disease=["1", "2", "3", "4"])[0]
    assert (schema.label.classes, schema.label.weights) == (("0", "disease"), ())
    assert encode(from_frame(graded.astype({"ill": float}), "site"), schema).targets.sum() == 160
    assert schema_of(CLEAN.assign(ill=np.arange(200) < 10))[0].label.weights == (0.526, 10.0)
