"""A drafted schema names nobody, takes no identifier, and gives each column its true kind."""

import uuid

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fedledger.protocol.errors import BadOption, BadTable
from fedledger.tables.encoding import encode
from tests.made_up import only, patients
from tests.tables.helpers import checked, drafted, entry

ROWS = only("ill", patients(240)).drop(columns="patient id")
RNG = np.random.default_rng(0)
PERSON = np.repeat(np.arange(30), 8)
SURNAMES = np.array(
    [f"{first}{last}" for first in ("Ab", "Ko", "Mu", "Ri", "Ta", "We") for last in ("ler", "ton", "man", "ski", "ez")]
)


def cycled(*values):
    return np.resize(np.array(values, dtype=object), len(ROWS))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("rownames", np.arange(240)),
        ("SEQN", RNG.choice(90_000, 240, replace=False)),
        ("patid", RNG.choice(90_000, 240, replace=False)),
        ("PatientID", RNG.permutation(PERSON) * 37),
        ("subject", RNG.permutation(PERSON)),
        ("phone", RNG.integers(10**9, 10**10, 240)),
        ("contact", RNG.integers(10**9, 10**10, 240)),
        ("lfd", RNG.permutation(240) + 5000),
        ("v1", np.cumsum(RNG.integers(1, 40, 240))),
        ("v2", PERSON + 1),
        ("v3", np.array([str(uuid.UUID(bytes=RNG.bytes(16))) for _ in range(30)])[PERSON]),
        ("v4", np.array([f"person{n}@example.org" for n in range(30)])[PERSON]),
        ("v5", np.array([f"KH-{n * 977 + 100_000}" for n in range(30)])[PERSON]),
        ("LAST", SURNAMES[PERSON]),
        ("MRN", np.array([f"H-{n}" for n in range(30)])[PERSON]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_identifier_is_left_out_and_the_user_is_told(name, cells):
    draft = drafted(ROWS.assign(**{name: cells}))
    assert [column.name for column in draft.schema.columns] == ["age", "dose", "year", "ward"]
    assert f"Column {name!r} is left out: it looks like an identifier." in draft.notes


def test_names_under_any_heading_are_found_by_the_visits_that_they_hold_together():
    visits = ROWS.assign(
        who=SURNAMES[PERSON], height=RNG.normal(170, 9, 30).round()[PERSON], sex=np.array(["f", "m"])[PERSON % 2]
    )
    assert not entry(visits.sample(frac=1, random_state=0), "who")


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("age", np.sort(RNG.integers(1, 60, 240))),
        ("lipid", RNG.integers(100, 300, 240)),
        ("no of drugs", RNG.integers(0, 25, 240)),
        ("platelets", RNG.integers(100_000, 400_000, 240)),
        ("phone", cycled("yes", "no")),
        ("admission_type_id", cycled(1, 2, 3, 4)),
        ("county", RNG.choice(SURNAMES[:15], 240)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_only_resembles_an_identifier_stays(name, cells):
    assert entry(ROWS.assign(**{name: cells}), name)


def test_free_text_and_constants_are_left_out_and_named():
    draft = drafted(ROWS.assign(remark=[f"seen by team {n}" for n in range(240)], site="A"))
    assert [column.name for column in draft.schema.columns] == ["age", "dose", "year", "ward"]
    assert [note.split("'")[1] for note in draft.notes if "left out" in note] == ["remark", "site"]


def test_a_figure_rests_on_ten_people_and_a_value_on_five():
    nine = [*RNG.normal(5000, 900, 9), *[np.nan] * 231]
    wards = ["burns"] * 4 + ["eyes"] * 5 + ["east", "west"] * 115 + ["east"]
    frame = ROWS.assign(load=nine, dose=[137, 81, 12] + [0] * 237, ward=wards, ill=["odd"] * 4 + ["yes", "no"] * 118)
    draft = drafted(frame)
    assert [column.name for column in draft.schema.columns] == ["age", "year", "ward"]
    assert (draft.schema.columns[2].values, draft.schema.label.classes) == (("east", "eyes", "west"), ("no", "yes"))
    assert "have the label 'odd', so a public schema cannot name it" in " ".join(draft.notes)
    with pytest.raises(BadTable, match="describes 9 people"):
        drafted(ROWS[:9])


def test_people_are_counted_and_not_their_visits():
    visits = ROWS.assign(
        patient=PERSON * 7, ward=np.where(PERSON < 4, "burns", ROWS.ward), load=np.where(PERSON < 9, ROWS.dose, np.nan)
    )
    assert not entry(visits, "load")
    assert "burns" not in entry(visits, "ward").values
    with pytest.raises(BadTable, match=r"describes 3 people \(named in 'patient'\)"):
        drafted(visits[:24])
    with pytest.raises(BadOption, match="looks like an identifier"):
        drafted(visits, group="patient")


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.integers(20, 240), st.sampled_from([10.0, 1e4]))
def test_no_figure_follows_the_most_extreme_patient(seed, rows, factor):
    values = np.random.default_rng(seed).lognormal(3, 1, rows)
    frame = ROWS[:rows].assign(ill=cycled("yes", "no")[:rows])
    first, second = (
        entry(frame.assign(lab=np.where(values == values.max(), values * f, values)), "lab") for f in (1, factor)
    )
    assert first.model_copy(update={"possible": None}) == second.model_copy(update={"possible": None})
    assert not {first.mean, first.scale, first.fill, *first.usual, *first.possible, *second.possible} & set(values)
    assert second.possible[1] >= values.max() * factor


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["038.9", "38.9", "250.0", "250.00"], ("038.9", "38.9", "250.0", "250.00")),
        (["01234", "98101", "00777"], ("00777", "01234", "98101")),
        (["GG", "Gg", "gg"], ("GG", "Gg", "gg")),
        (["Male", "Male", "MALE ", "female"], ("female", "Male")),
        (["+", "-", "++"], ("+", "++", "-")),
        (["-", "high", "low"], ("high", "low")),
        (["1,3", "2", "2,5"], ("2", "1,3", "2,5")),
        (["None", "Some"], ("None", "Some")),
        (["0", "1", "2", ">2"], ("0", "1", "2", ">2")),
    ],
)
def test_categories_stay_apart_exactly_where_their_spelling_matters(cells, values):
    frame = ROWS.assign(x=cycled(*cells))
    schema = drafted(frame).schema
    assert schema.columns[-1].values == values
    assert encode(checked(frame, schema), schema).features[:, -len(values) :].sum(axis=0).min() >= 240 // len(cells)


def test_a_number_stays_a_number_among_many_censored_or_broken_cells():
    rates = RNG.integers(30, 90, 240).astype(object)
    assert entry(ROWS.assign(egfr=np.where(np.arange(240) % 3, ">90", rates)), "egfr").mean == pytest.approx(80, abs=2)
    assert entry(ROWS.assign(egfr=np.where(np.arange(240) % 3, "#NULL!", rates)), "egfr").mean == pytest.approx(
        60, abs=5
    )
    pending = ROWS.assign(egfr=np.where(np.arange(240) % 3, "pending", rates))
    with pytest.raises(BadTable, match=r"row 3, column 'egfr': 'pending' is not a number.*`missing`"):
        drafted(pending)
    assert entry(pending, "egfr", missing=("egfr=Pending",)).kind == "number"


@pytest.mark.parametrize(
    ("true", "code"),
    [(RNG.normal(80, 9, 240).round(), 999), (RNG.lognormal(0, 0.3, 240), -9), (RNG.integers(1, 6, 240), 99),
     (RNG.normal(0, 3, 240), -999), (RNG.integers(0, 2, 240), 9), (RNG.normal(27, 4, 240), 99.9)],
)  # fmt: skip
def test_a_code_for_no_value_is_no_measurement(true, code):
    is_coded = np.arange(240) % 7 == 0
    coded, clean = (entry(ROWS.assign(x=np.where(is_coded, cell, true)), "x") for cell in (code, np.nan))
    assert coded == clean.model_copy(update={"missing": (f"{code:g}",)})


@pytest.mark.parametrize(
    "true", [RNG.integers(60, 110, 240), RNG.integers(-1, 2, 240), RNG.integers(-12, 12, 240), np.arange(240) % 10]
)
def test_a_true_value_that_looks_like_a_code_stays(true):
    assert entry(ROWS.assign(x=true), "x").missing == ()


def test_the_users_word_overrides_each_guess():
    frame = ROWS.assign(region=cycled(11, 12, 30), v=np.arange(240), year=np.where(ROWS.index < 20, 0, ROWS.year))
    columns = {
        c.name: c for c in drafted(frame, categorical=("REGION",), numeric=("v",), missing=("year=0",)).schema.columns
    }
    assert (columns["region"].values, columns["v"].kind) == (("11", "12", "30"), "number")
    assert columns["year"].mean == pytest.approx(2019.5, abs=0.5)
    with pytest.raises(BadTable, match="no column 'yaer'"):
        drafted(frame, missing=("yaer=0",))


def test_label_values_merge_and_only_a_rare_class_is_weighted():
    graded = ROWS.assign(ill=np.arange(240) % 5)
    schema = drafted(graded, merge={"disease": ("1", "2", "3", "4")}).schema
    assert (schema.label.classes, schema.label.weights) == (("0", "disease"), ())
    assert encode(checked(graded.astype({"ill": float}), schema), schema).targets.sum() == 192
    assert drafted(ROWS.assign(ill=np.arange(240) < 12)).schema.label.weights == (0.53, 10.0)
    assert drafted(ROWS.assign(ill=cycled(0, 1, 0, 1, -9))).schema.label.classes == ("0", "1")
