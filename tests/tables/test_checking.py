"""A site's file that means something else than the schema, or than the other sites' files, is never trained on."""

import numpy as np
import pytest

from fedledger.protocol.errors import BadTable
from fedledger.simulation.demo_data import breast_cancer, clinics
from fedledger.simulation.splitting import share_out
from fedledger.tables.drafting import Choices
from fedledger.tables.encoding import encode
from tests.made_up import only, patients
from tests.tables.helpers import as_saved, checked, drafted, parsed


def site(seed, label="ill"):
    rng = np.random.default_rng(seed)
    return only(label, patients(200, seed)).assign(
        weight=rng.normal(75, 13, 200).round(), sex=rng.choice(["f", "m"], 200)
    )


SITE, SCHEMA = site(1), drafted(site(0)).schema


def shared_out(*frames, label="ill", seed=0, **choices):
    tables = [parsed(frame.to_csv(index=False), f"site-{number}.csv") for number, frame in enumerate(frames, 1)]
    return share_out(tables, None, Choices(label=label, **choices), seed=seed)


DISAGREEMENTS = {
    "a larger unit": (lambda rows: rows.assign(weight=rows.weight * 2.2), "'weight': its median .* 2.2 times larger"),
    "a smaller unit": (lambda rows: rows.assign(dose=rows.dose / 18), "'dose': its median .* times smaller"),
    "another coding": (lambda rows: rows.assign(sex=(rows.sex == "m") * 1), "'sex': it has 0 and 1, where f and m"),
}


def test_a_sound_file_gets_no_note():
    assert checked(SITE, SCHEMA).notes == ()
    assert not [note for note in shared_out(*map(site, range(3))).notes if "site-" in note]


@pytest.mark.parametrize("kind", DISAGREEMENTS)
def test_a_disagreement_is_refused_by_a_trainer_and_by_a_simulation(kind):
    change, cause = DISAGREEMENTS[kind]
    with pytest.raises(BadTable, match=cause):
        checked(change(SITE), SCHEMA)
    for place in range(3):
        with pytest.raises(BadTable, match=f"site-{place + 1}.csv disagrees with the other files in column {cause}"):
            shared_out(*(change(site(seed)) if seed == place else site(seed) for seed in range(3)))


@pytest.mark.parametrize("coding", [{"no": 1, "yes": 2}, {"no": "negative", "yes": "positive"}])
def test_labels_in_two_codings_are_refused_unless_they_are_merged(coding):
    ours = [rows.assign(ill=(rows.ill == "yes") * 1) for rows in map(site, range(2))]
    theirs = SITE.assign(ill=SITE.ill.map(coding))
    with pytest.raises(BadTable, match=r"code the label 'ill' differently: site-.*site-3.csv has"):
        shared_out(*ours, theirs)
    if coding["no"] == "negative":
        assert shared_out(*ours, theirs, merge={"0": ("negative",), "1": ("positive",)}).schema.label.classes == (
            "0",
            "1",
        )


def test_a_site_may_lack_a_class_and_have_wards_and_patients_of_its_own():
    graded = [site(seed, "grade") for seed in range(3)]
    other = graded[2].query("grade != 'high'").assign(ward="children", age=lambda rows: (rows.age - 28).clip(lower=1))
    shares = shared_out(*graded[:2], other, label="grade")
    assert len(shares.schema.label.classes) == 3
    assert any("site-3.csv, column 'age': its median" in note for note in shares.notes)


def test_a_regressions_label_in_another_unit_is_refused():
    rows = site(0, "days")
    with pytest.raises(BadTable, match=r"'days': its median .* 6.9 times smaller"):
        checked(rows.assign(days=rows.days / 7), drafted(rows, "days", regression=True).schema)


def test_empty_cells_count_as_absent_columns_do():
    with pytest.raises(BadTable, match="is empty, or nearly, in most of the task's columns"):
        checked(SITE.assign(age=None, dose=None, year="?", ward=None), SCHEMA)
    (note,) = checked(SITE.assign(weight=[70, 80] + [None] * 198), SCHEMA).notes
    assert "no value in nine rows of ten or more for 'weight'" in note


def test_unknown_categories_absent_columns_and_unlabelled_rows_are_reported():
    rows = SITE.assign(ward=SITE.ward.replace({"west": "south"})).drop(columns="year")
    rows.loc[5, "ill"] = None
    table = checked(rows, SCHEMA)
    assert len(table) == 199
    for expected in ("row 7, column 'ill': it has no label", "no column 'year'", "'south' is not in"):
        assert expected in " ".join(table.notes)


def test_a_sites_own_codes_count_as_missing_though_the_schema_lacks_them():
    is_coded = np.arange(200) % 9 == 0
    coded, clean = (
        checked(SITE.assign(age=SITE.age.mask(is_coded, a), weight=SITE.weight.mask(is_coded, w)), SCHEMA)
        for a, w in ((999, -9), (None, None))
    )
    np.testing.assert_array_equal(encode(coded, SCHEMA).features, encode(clean, SCHEMA).features)
    assert "999 looks like a code" in coded.notes[0] and "-9 looks like a code" in coded.notes[1]


def test_an_impossible_row_is_never_trained_on():
    table = checked(SITE.assign(age=SITE.age.mask(SITE.index == 3, 540)), SCHEMA)
    assert len(table) == 199
    assert "row 5, column 'age': 540 is above 125, the most that is possible" in table.notes[0]
    with pytest.raises(BadTable, match=r"row 2, column 'age': 1971 is above 125.* 20 rows have such a cell") as caught:
        checked(SITE.assign(age=SITE.age.mask(SITE.index % 10 == 0, 1971)), SCHEMA)
    assert (caught.value.row, caught.value.column) == (2, "age")


def test_a_number_that_a_spreadsheet_turned_into_a_date_is_refused():
    with pytest.raises(BadTable, match="column 'weight': '01-May-20' is not a number"):
        checked(SITE.assign(weight=SITE.weight.astype(object).mask(SITE.index == 3, "01-May-20")), SCHEMA)


@pytest.mark.parametrize("seed", range(5))
def test_one_extreme_lab_value_and_a_column_that_seldom_varies_are_kept_on_every_seed(seed):
    rows = patients(900).pipe(lambda frame: only("ill", frame))
    rows = rows.assign(
        marker=np.where(rows.index == 77, 48_000, 1 + rows.index % 37 / 10), rare=(rows.index % 150 == 0) * 1
    )
    shares = share_out([as_saved(rows)], None, Choices(label="ill"), seed=seed)
    marker, rare = shares.schema.columns[-2:]
    assert (marker.usual[1] < 10, rare.name) == (True, "rare")
    assert sum(map(len, (shares.verification, shares.certification, *shares.sites))) == 900
    assert "drafted from all the rows" in shares.notes[0]


def test_a_referral_centres_sicker_patients_are_not_taken_for_another_unit():
    shares = shared_out(*clinics(breast_cancer(), seed=1), label="diagnosis")
    assert len(shares.sites) == 4 and any("medians lie far" in note for note in shares.notes)
