import csv
import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from eth_account import Account
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fedledger.contracts.chain import Chain
from fedledger.contracts.data import Regression
from fedledger.datasets import regressing, storing
from fedledger.datasets.packing import pack
from fedledger.decisions.contract import DecisionModel
from fedledger.protocol.errors import BadInput, CheckFailed, Reverted, Unavailable
from fedledger.tables.typed import from_frame
from tests.commands import call, call_json, network_up
from tests.nodes import run_anvil
from tests.task_driver import funded

DIABETES = load_diabetes(as_frame=True, scaled=False).frame[:353]


@pytest.fixture(scope="module")
def account(new_account):
    return new_account()


@pytest.fixture(scope="module")
def regression(chain, account):
    return Regression.deploy_with_datasets(chain, account)


@pytest.fixture
def put(regression, account):
    def put(frame):
        return storing.put_public(regression.tables, account, frame.to_csv(index=False).encode(), "table.csv").dataset

    return put


def distance(regression, fit, frame, reference):
    X, y = frame.iloc[:, :-1].to_numpy(), frame.iloc[:, -1].to_numpy()
    answers = DecisionModel(regression.chain, fit.contract).integer_scores(X[:300])[:, 0].astype(float) / 1e18
    np.testing.assert_allclose(X[:300] @ list(fit.coefficients.values()) + fit.intercept, answers, atol=1e-6 * y.std())
    return np.abs(answers - reference.fit(X, y).predict(X[:300])).max() / y.std()


def test_diabetes_is_solved_within_its_gas(regression, account, put):
    dataset = put(DIABETES)
    exact = regressing.regress(regression, account, dataset, "target")
    converged = regressing.regress(regression, account, dataset, "target", descend=True)
    assert exact.gas <= 1_500_000
    assert max(distance(regression, fit, DIABETES, LinearRegression()) for fit in (exact, converged)) < 1e-4


@pytest.mark.parametrize("steps", [1, 7, 1000])
def test_descent_gives_the_iterate_of_plain_steps(regression, account, put, steps):
    fit = regressing.regress(regression, account, put(DIABETES), "target", descend=True, steps=steps)
    correlations, slopes = DIABETES.corr().to_numpy(), np.zeros(10)
    rate = 1.9 / np.abs(correlations[:10, :10]).sum(axis=1).max()
    for _ in range(steps):
        slopes -= rate * (correlations[:10, :10] @ slopes - correlations[10, :10])
    spread = DIABETES.std().to_numpy()
    np.testing.assert_allclose(list(fit.coefficients.values()), slopes * spread[10] / spread[:10], rtol=1e-5)
    assert fit.gas <= 5_000_000


@pytest.mark.parametrize(
    ("rows", "features"), [(9, 1), (257, 4), (3000, 12), (700, 50), pytest.param(50_000, 30, marks=pytest.mark.slow)]
)
def test_any_shape_and_scale_matches_scikit_learn(regression, account, put, rows, features):
    rng = np.random.default_rng(rows)
    normal = rng.normal(size=(rows, features))
    X = normal * 10.0 ** rng.integers(-3, 5, features) + rng.choice([0, -121.5, 2013], features)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=-500 + normal @ rng.normal(size=features) + rng.normal(size=rows))
    fit = regressing.regress(regression, account, put(frame), "y")
    assert distance(regression, fit, frame, make_pipeline(StandardScaler(), LinearRegression())) < 1e-4


def test_collinear_and_constant_columns_are_named_or_given_a_ridge(regression, account, put, monkeypatch):
    frame = DIABETES.assign(total=DIABETES.s1 + DIABETES.s5, one=1)
    dataset = put(frame)
    with pytest.raises(BadInput, match="'one' is constant"):
        regressing.regress(regression, account, dataset, "target")
    for _ in ("before sending", "by the contract"):
        with pytest.raises(BadInput, match="'total' is collinear"):
            regressing.regress(regression, account, dataset, "target", ["one"])
        monkeypatch.setattr(regressing, "_require_independent", lambda *_: None)
    fit = regressing.regress(regression, account, dataset, "target", ["one"], ridge=2.5)
    ordered = frame[[*fit.coefficients, "target"]]
    assert distance(regression, fit, ordered, make_pipeline(StandardScaler(), Ridge(2.5))) < 1e-4


def test_a_row_of_sums_is_not_trained_on_and_an_empty_cell_or_a_code_is_named(regression, account, put):
    rows = DIABETES[["age", "bp", "target"]][:40]
    clean, summed = (
        regressing.regress(regression, account, put(frame), "target")
        for frame in (rows, pd.concat([rows, rows.sum().to_frame().T.round(2)]))
    )
    assert summed.coefficients == clean.coefficients
    for cell, cause in ((None, "row 4, column 'bp': the cell is empty"), (999, "'bp' has 999, a likely code")):
        with pytest.raises(BadInput, match=cause):
            regressing.regress(regression, account, put(rows.assign(bp=rows.bp.mask(rows.index == 2, cell))), "target")


def test_other_rows_cannot_be_slipped_in(regression, account, put):
    dataset, true = put(DIABETES), pack(from_frame(DIABETES, "true"))
    forged = pack(from_frame(DIABETES.assign(target=DIABETES.target.to_numpy()[::-1]), "forged"))

    def fit(described, data, rows=353, earlier=b""):
        blocks = [b"".join(parts) for parts in zip(*(column.blocks for column in data.columns), strict=True)]
        return regression.fit((dataset, rows, described.described, list(range(11)), 0, 0), earlier, blocks).send(
            account
        )

    assert fit(true, true).succeeded
    for attempt in (lambda: fit(true, forged), lambda: fit(forged, forged), lambda: fit(true, true, rows=360)):
        with pytest.raises(Reverted, match="not the rows to which dataset"):
            attempt()
    with pytest.raises(Reverted, match="not accumulated by this contract"):
        fit(true, true, earlier=bytes(200))


def test_numbers_that_disagree_with_the_file_are_found_out(regression, put, monkeypatch):
    monkeypatch.setattr(storing, "pack", lambda table: pack(from_frame(DIABETES + 1, "forged")))
    dataset = put(DIABETES[:100])
    monkeypatch.undo()
    with pytest.raises(CheckFailed, match="not those of its file"):
        storing.checked_table(regression.tables, regression.tables.record(dataset))


def test_an_interrupted_upload_resumes(regression, account, tmp_path, monkeypatch):
    pd.DataFrame(np.random.default_rng(0).normal(size=(4000, 10))).add_prefix("x").to_csv(
        file := tmp_path / "large.csv"
    )
    datasets, store = regression.tables, regression.tables.store

    def failing(dataset, index, chunk):
        if index == 2:
            raise KeyboardInterrupt
        return store(dataset, index, chunk)

    monkeypatch.setattr(datasets, "store", failing)
    with pytest.raises(KeyboardInterrupt):
        storing.put_public(datasets, account, file.read_bytes(), file.name)
    monkeypatch.undo()
    dataset = datasets.count()
    with pytest.raises(Unavailable, match="Only 2 of the 5 parts"):
        storing.get_public(datasets, datasets.record(dataset))
    assert storing.put_public(datasets, account, file.read_bytes(), file.name).dataset == dataset
    assert storing.get_public(datasets, datasets.record(dataset)) == file.read_bytes()


def test_a_model_trained_on_one_chain_is_published_on_another(regression, account, put, tmp_path):
    fit, other = (regressing.regress(regression, account, put(DIABETES), "target", ridge=ridge) for ridge in (0, 9))
    with run_anvil(tmp_path, "--chain-id", "5") as url:
        target, rows = Chain.at(url), DIABETES.iloc[:5, :-1].to_numpy()
        copy = DecisionModel(target, regressing.carry(regression, fit.transaction, target, payer := funded(target)))
        assert regressing.require_same(regression, copy) == (fit.contract, fit.transaction)
        assert (copy.integer_scores(rows) == DecisionModel(regression.chain, fit.contract).integer_scores(rows)).all()
        code = replace(copy.code, parameters=DecisionModel(regression.chain, other.contract).code.parameters)
        with pytest.raises(CheckFailed, match="is not the model that transaction"):
            regressing.require_same(regression, DecisionModel.deploy_ungoverned(target, payer, code))


def test_the_commands_from_a_new_home(tmp_path, monkeypatch):
    home, rng = ("--home", tmp_path / "home"), np.random.default_rng(0)
    table = pd.DataFrame({"dose": rng.normal(size=400).round(3), "age": rng.integers(20, 80, 400)})
    table.assign(ill=(table.dose > 0).astype(int)).to_csv(
        file := tmp_path / "t.csv", index=False, sep=";", decimal=",", encoding="utf-16"
    )
    (new := tmp_path / "new.csv").write_text("ill,age,dose\n1,40,1.25\n0,40,1.25\n0,61,-0.9\n")
    with pytest.raises(BadInput, match="password"):
        call("dataset", "put", file, *home)
    (tmp_path / "password").write_text("correct horse")
    monkeypatch.setenv("FEDLEDGER_PASSWORD_FILE", str(tmp_path / "password"))
    private = call_json("dataset", "put", file, *home)["dataset"]
    assert "development_key" not in (tmp_path / "home" / "key.json").read_text()
    with network_up(tmp_path / "home"):
        stored = call("dataset", "put", file, "--public", *home)
        assert "for ever" in stored.stderr and "dataset 2" in stored.stdout
        assert (
            call("dataset", "get", private, *home).stdout_bytes
            == call("dataset", "get", 2, *home).stdout_bytes
            == file.read_bytes()
        )
        with pytest.raises(BadInput, match="is private"):
            call("dataset", "regress", private, "--label", "ill", *home)
        with pytest.raises(BadInput, match="has not registered"):
            call("dataset", "put", file, "--reader", Account.create().address, *home)
        assert call_json("dataset", "check", 2, *home)["columns"] == ["dose", "age", "ill"]
        assert (
            call_json("dataset", "regress", 2, "--label", "ill", "--drop", "age", *home)["coefficients"]["dose"] > 0.3
        )

        assert call_json("dataset", "append", 2, new, *home)["appended"] == 3
        assert call_json("dataset", "screen", 2, "--label", "ill", *home)["flips_caught"] > 0.7
        assert call_json("dataset", "append", 2, new, *home, status=1) == {"appended": 2, "refused_rows": [3]}
        records = list(csv.reader(io.StringIO(call("dataset", "records", 2, *home).stdout)))
        assert (len(records), records[0], records[-1]) == (6, ["dose", "age", "ill"], ["-0.9", "61.0", "0.0"])
