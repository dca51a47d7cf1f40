"""Each form of a model gives the answers of `predict`."""

import json
import logging
import socket
from xml.etree import ElementTree

import httpx
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from scipy.special import expit

import fedledger
from fedledger.predicting import openapi
from tests.commands import call
from tests.made_up import only, patients

ROWS = patients(200, seed=1).assign(age=lambda rows: rows.age.clip(20, 95))
CASES = {
    ("linear", "ill"): {"sensitivity": 0.99},
    ("additive", "ill"): {"threshold": 0.2},
    ("mlp", "grade"): {},
    ("svm", "days"): {"regression": True},
}
SLOW = {
    ("linear", "grade"): {},
    ("additive", "grade"): {},
    ("additive", "days"): {"regression": True},
    ("svm", "ill"): {},
}


@pytest.fixture(scope="module")
def model_of(tmp_path_factory):
    """Each comes from its file, with no network running."""
    home = tmp_path_factory.mktemp("exports")

    def trained(family, label):
        if not (file := home / f"{family}-{label}.zip").exists():
            options = {"model": family, "rounds": 4, "trainers": 3, "verifiers": 1, **(CASES | SLOW)[family, label]}
            fedledger.simulate(only(label, patients(1500)), label, home=home, **options).model.save(file)
        return fedledger.load(file)

    return trained


@pytest.mark.parametrize("case", [*CASES, *(pytest.param(case, marks=pytest.mark.slow) for case in SLOW)], ids=str)
def test_onnx_agrees_with_predict(model_of, case, tmp_path):
    (model := model_of(*case)).save(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    inputs = {
        one.name: ROWS[[one.name]].to_numpy(object if "string" in one.type else float) for one in session.get_inputs()
    }
    assert list(inputs) == ["age", "dose", "year", "ward"] and ROWS.age.isna().any()
    if case[1] == "days":
        assert session.run(None, inputs)[0][:, 0] == pytest.approx(model.predict(ROWS), abs=1e-3)
        return
    answers, chances = session.run(["prediction", "probabilities"], inputs)
    assert answers[:, 0].tolist() == model.predict(ROWS).tolist() and len(set(answers[:, 0])) > 1
    assert chances == pytest.approx(model.predict_proba(ROWS), abs=1e-4)


def test_the_score_is_a_log_odds_and_the_prediction_follows_the_operating_point(model_of):
    table = model_of("additive", "ill").answer(ROWS).table
    assert table.probability.tolist() == pytest.approx(expit(table.score).tolist())
    assert ((table.prediction == "yes") == (table.probability > 0.2)).all() and table.probability.between(
        0.2, 0.5
    ).any()
    eager = model_of("linear", "ill").card.evaluation
    assert eager.threshold < 0.4 and eager.figures["sensitivity"].value > 0.96


def test_coefficients_are_in_the_datas_units(model_of, tmp_path):
    model, rows = model_of("linear", "ill"), ROWS.dropna().query("40 < age < 70 and 0.001 < dose < 0.003")
    model.save(tmp_path / "terms.csv")
    table = pd.read_csv(tmp_path / "terms.csv").fillna({"value": ""}).set_index(["column", "value"])
    terms = table.coefficient
    by_hand = terms["(intercept)", ""] + sum(terms[name, ""] * rows[name] for name in ("age", "dose", "year"))
    by_hand += rows.ward.map(terms["ward"])
    assert by_hand.tolist() == pytest.approx(model.answer(rows).table.score.tolist(), abs=1e-6)
    assert table["odds ratio (predictive, not causal)"]["age", ""] == pytest.approx(np.exp(terms["age", ""]))
    with pytest.raises(fedledger.UnsupportedModel, match="Only a linear model"):
        model_of("additive", "ill").coefficients()


def test_an_additive_models_explanations_are_its_curves(model_of, tmp_path):
    model, rows = model_of("additive", "ill"), ROWS.dropna()
    curve, parts = model.curves().query("column == 'age'"), model.explain(rows)
    expected = np.interp(rows.age, curve.value.astype(float), curve.contribution)
    assert len(curve) > 4 and parts["contribution:age"].tolist() == pytest.approx(expected, abs=1e-6)
    assert parts.sum(axis=1).tolist() == pytest.approx(model.answer(rows).table.score.tolist())
    model.save(tmp_path / "curves.svg")
    assert len(ElementTree.parse(tmp_path / "curves.svg").findall("{*}g")) == 4


@pytest.mark.parametrize("name", ["model.zip", "model.onnx", "terms.csv", "curves.svg"])
def test_an_export_replaces_only_its_own_kind(model_of, name, tmp_path):
    model = model_of("linear", "ill")
    model.save(source := tmp_path / "source.zip")
    for _ in range(2):
        call("export", tmp_path / name, "--model", source)
    (tmp_path / name).write_text("age,ill\n50,no\n")
    with pytest.raises(fedledger.BadOption, match="left as it is"):
        model.save(tmp_path / name)
    assert (tmp_path / name).read_text() == "age,ill\n50,no\n"


@pytest.fixture(scope="module")
def served(model_of):
    with (
        (model := model_of("additive", "ill")).serve(port=0) as url,
        httpx.Client(base_url=url, trust_env=False) as web,
    ):
        yield model, web


def test_the_service_answers_as_predict_does_and_describes_its_columns(served):
    model, web = served
    rows = json.loads(ROWS[["ward", "age", "dose", "year"]].to_json(orient="records"))
    *answers, impossible = web.post("predict", json={"rows": [*rows, {**rows[0], "age": 630}]}).json()["rows"]
    assert answers == model.answer(ROWS).table.to_dict("records")
    assert impossible["prediction"] is None and "630 is above" in impossible["warning"]
    body = web.get("openapi.json").json()["paths"]["/predict"]["post"]["requestBody"]["content"]["application/json"]
    columns = body["schema"]["properties"]["rows"]["items"]["properties"]
    assert columns["age"]["maximum"] == 125 and columns["ward"]["enum"] == ["east", "north", "west", None]
    assert web.base_url.host == "127.0.0.1"


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"age=63", 400, "must be JSON"),
        (b'{"rows": []}', 400, "one row or more"),
        (b'{"rows": [{"agee": 63}]}', 400, "no column 'agee'"),
        (b'{"rows": [{"age": [63]}]}', 400, "a number, text or null"),
        (json.dumps({"rows": [{"age": 63}] * (openapi.MOST_ROWS + 1)}).encode(), 413, "50,000 rows"),
        (b" " * (openapi.MOST_BYTES + 1), 413, "bytes"),
    ],
    ids=range(6),
)
def test_the_service_names_what_is_wrong_with_a_request(served, body, status, cause):
    reply = served[1].post("predict", content=body)
    assert reply.status_code == status and cause in reply.json()["error"]


def test_the_service_logs_no_input_and_refuses_another_sites_name(served, caplog, capfd):
    web = served[1]
    with caplog.at_level(logging.DEBUG, "aiohttp"), caplog.at_level(logging.DEBUG, "fedledger"):
        assert "secret" in web.post("predict?secret", json={"rows": [{"age": 63, "ward": "secret"}]}).text
        with socket.create_connection((web.base_url.host, web.base_url.port)) as raw:
            raw.sendall(b"secret secret\r\n\r\n")
            assert b"400" in raw.recv(100)
    assert "secret" not in caplog.text + "".join(capfd.readouterr())
    assert web.get("openapi.json", headers={"Host": "rebound.example"}).status_code == 400
