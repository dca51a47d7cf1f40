"""No model answers for an impossible patient, here or on the chain."""

import csv
import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import fedledger
from fedledger.decisions.contract import DecisionModel
from fedledger.runtime.connection import connect
from fedledger.runtime.home import Home
from tests.commands import call, call_json, network_up
from tests.made_up import only, patients

ROWS = """case,age,dose,year,ward
sound,63,0.002,2020,east
empty,,,,
typo,630,0.002,2020,east
born,1963,0.002,2020,east
negative,-63,0.002,2020,east
word,63,high,2020,east
old,120,0.002,2020,east
sparse,63,,,
moved,63,0.002,2020,south
=1+1,63,0.002,2020,east
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    root = tmp_path_factory.mktemp("predict")
    (root / "rows.csv").write_text(ROWS)
    run = fedledger.simulate(
        only("ill", patients()), "ill", model="linear", rounds=3, trainers=3, verifiers=1, home=root
    )
    with network_up(root):
        yield SimpleNamespace(model=run.model, home=root, command=("predict", root / "rows.csv", "--home", root))


@pytest.mark.parametrize("flags", [(), ("--on-chain",), ("--explain",)])
def test_a_row_that_cannot_be_answered_keeps_its_line_and_says_why(trained, flags):
    printed = call(*trained.command, "--keep", "CASE", *flags, status=1).stdout
    rows = {row["case"]: row for row in csv.DictReader(io.StringIO(printed))}
    assert [name for name, row in rows.items() if row["prediction"]] == ["sound", "old", "sparse", "moved", "'=1+1"]
    assert all(bool(row["score"]) == bool(row["prediction"]) for row in rows.values())
    high = trained.model.schema.columns[0].usual[1]
    assert {name: row["warning"] for name, row in rows.items()} == {
        "sound": "",
        "empty": "It has no value that the model can use.",
        "typo": "In column 'age', 630 is above 125, the most that is possible.",
        "born": "In column 'age', 1963 is above 125, the most that is possible.",
        "negative": "In column 'age', -63 is below 0, the least that is possible.",
        "word": "In column 'dose', 'high' is not a number. Mend it, or leave the cell empty.",
        "old": f"In column 'age', 120 is unusual, and counts as {high:g}.",
        "sparse": "3 of its 4 values are missing, and were filled in.",
        "moved": "In column 'ward', 'south' is unknown, and counts as missing.",
        "'=1+1": "",
    }


def test_json_has_null_for_a_refused_row_also_if_all_are(trained, tmp_path):
    assert call_json(*trained.command, status=1)["predictions"][:3] == ["yes", None, None]
    (tmp_path / "empty.csv").write_text("age,dose,year,ward,ill\n,,,,yes\n?,?,?,?,no\n")
    flags = ("--home", trained.home, "--explain", "--on-chain")
    assert call_json("predict", tmp_path / "empty.csv", *flags, status=1)["predictions"] == [None, None]


def test_python_raises_for_such_a_row_and_holds_an_unusual_one(trained):
    rows, model = pd.read_csv(io.StringIO(ROWS)), trained.model
    for method in (model.predict, model.predict_proba, model.explain):
        with pytest.raises(fedledger.BadTable, match="row 2: In column 'age', 630 is above"):
            method(rows.iloc[[0, 2]])
    at_the_edge, beyond = model.predict_proba(rows.iloc[[0, 0]].assign(age=[model.schema.columns[0].usual[1], 124]))
    assert at_the_edge.tolist() == beyond.tolist()


def test_the_contract_itself_reverts_outside_the_possible_range(trained):
    with connect(Home(trained.home)) as connection:
        contract = DecisionModel(connection.ledger.chain, trained.model.contract)
        assert contract.integer_scores(np.array([[125, 0.002, 2020, 1, 0, 0]]))[0, 0] > 0
        for row, feature in (
            ([630, 0.002, 2020, 1, 0, 0], 0),
            ([-63, 0.002, 2020, 1, 0, 0], 0),
            ([63, 0.002, 2020, 0, 0, 7], 5),
        ):
            with pytest.raises(fedledger.Reverted, match=f"Feature {feature}, counting from 0, lies outside"):
                contract.integer_scores(np.array([row]))


def test_noise_that_is_sorted_by_outcome_is_not_certified(tmp_path):
    rows = pd.DataFrame(
        {"lfd": np.arange(300), "noise": np.random.default_rng(0).normal(size=300), "y": np.arange(300) // 150}
    )
    run = fedledger.simulate(rows, "y", model="linear", rounds=2, trainers=3, verifiers=1, home=tmp_path)
    with pytest.raises(fedledger.NotFound, match="not shown to be better than a constant answer"):
        _ = run.model
