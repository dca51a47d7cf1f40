from itertools import product

import eth_abi
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from eth_utils import keccak
from scipy import sparse
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC
from web3 import HTTPProvider, Web3

import fedledger
from fedledger.protocol.errors import BadInput

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

CANCER = datasets.load_breast_cancer(return_X_y=True)
WINE = datasets.load_wine().data, datasets.load_wine().target_names[datasets.load_wine().target]
DIABETES = datasets.load_diabetes(return_X_y=True, scaled=False)
SCALERS = {
    "bare": lambda: [],
    "standard": lambda: [StandardScaler()],
    "minmax": lambda: [MinMaxScaler((-1, 3))],
    "both": lambda: [StandardScaler(with_mean=False), "passthrough", MinMaxScaler()],
}


@pytest.fixture(scope="module")
def publish(anvil_url, new_account):
    web3, account = Web3(HTTPProvider(anvil_url)), new_account()
    return lambda estimator, **options: fedledger.publish(estimator, web3, account, **options)


def fitted(model, scaler, data):
    steps = SCALERS[scaler]()
    return (make_pipeline(*steps, model) if steps else model).fit(*data)


@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize("data", [CANCER, WINE], ids=["two classes", "three classes"])
@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        LinearSVC(),
        SVC(),
        SVC(kernel="linear", max_iter=2000),
        SVC(decision_function_shape="ovo"),
        MLPClassifier((12, 6), max_iter=150, learning_rate_init=0.01, random_state=1),
    ],
    ids=repr,
)
def test_classifiers(publish, model, data, scaler):
    estimator = fitted(model, scaler, data)
    published = publish(estimator, disclose_support_vectors=True)
    X = data[0]
    assert (published.predict(X) == estimator.predict(X)).all()
    assert (published.scores(X[::20], on_chain=True) == published.scores(X[::20])).all()
    if hasattr(estimator, "decision_function"):
        assert published.scores(X).squeeze() == pytest.approx(estimator.decision_function(X), abs=1e-3)


@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize(
    "model",
    [
        LinearRegression(),
        LinearRegression(fit_intercept=False),
        Ridge(),
        Lasso(),
        SVR(),
        SVR(kernel="linear", max_iter=2000),
        SVR(epsilon=1000),
        MLPRegressor(hidden_layer_sizes=(8,), max_iter=50, random_state=0),
    ],
    ids=repr,
)
def test_regressors(publish, model, scaler):
    estimator = fitted(model, scaler, DIABETES)
    published = publish(estimator, disclose_support_vectors=True)
    assert published.predict(DIABETES[0][:40], on_chain=True) == pytest.approx(
        estimator.predict(DIABETES[0][:40]), abs=1e-3
    )


@pytest.mark.parametrize("break_ties", [False, True])
def test_tied_votes_among_many_classes(publish, break_ties):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120, 3)), rng.integers(5, size=120)
    estimator = SVC(break_ties=break_ties).fit(X, y)
    assert (estimator.decision_function(X).argmax(axis=1) != SVC().fit(X, y).predict(X)).any()
    assert (publish(estimator, disclose_support_vectors=True).predict(X, on_chain=True) == estimator.predict(X)).all()


def test_named_columns_may_come_in_any_order(publish):
    frame = pd.DataFrame(DIABETES[0], columns=list("abcdefghij"))
    estimator = Ridge().fit(frame, np.column_stack([DIABETES[1], -DIABETES[1]]))
    published = publish(estimator)
    assert published.predict(frame.iloc[:, ::-1]) == pytest.approx(estimator.predict(frame))
    with pytest.raises(BadInput, match="lacks: j"):
        published.predict(frame.drop(columns="j"))


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (SVC(), "support vectors are .* training rows"),
        (SVC(kernel="poly"), "kernel='poly'"),
        (RandomForestClassifier(2), "RandomForestClassifier cannot"),
        (make_pipeline(PCA(2), LogisticRegression()), "PCA cannot"),
        (make_pipeline(MinMaxScaler(clip=True), LogisticRegression()), "clip=True"),
        (MLPClassifier(activation="tanh", max_iter=1), "activation='tanh'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_is_refused_by_name_before_a_transaction(publish, chain, estimator, cause):
    height = chain.block_number()
    with pytest.raises(BadInput, match=cause):
        publish(estimator.fit(*CANCER))
    assert chain.block_number() == height


@pytest.mark.parametrize("first", ["passthrough", None, StandardScaler()])
def test_columns_are_found_by_name_behind_any_first_step_and_in_any_table(publish, first):
    frame = pd.DataFrame(DIABETES[0], columns=list("abcdefghij"))
    estimator = Pipeline([("first", first), ("model", Ridge())]).fit(frame, DIABETES[1])
    published, turned = publish(estimator), frame.iloc[:5, ::-1]
    for rows in (turned, pa.Table.from_pandas(turned), turned.to_dict("list"), sparse.csr_matrix(frame[:5])):
        assert published.predict(rows) == pytest.approx(estimator.predict(frame[:5]))
    for gaps in (frame.mask(frame == 48), frame.astype("Float64").mask(frame == 48)):
        with pytest.raises(BadInput, match=r"Feature 0 of row 1 .* is a missing value"):
            published.predict(gaps)


@pytest.mark.parametrize("kind", [SVC, SVR])
def test_an_rbf_model_is_within_a_thousandth_or_is_refused(publish, kind):
    rng, outcomes = np.random.default_rng(3), []
    X, unseen = rng.normal(size=(90, 3)), rng.normal(0, 1.5, (3000, 3))
    y = (X[:, 0] - X[:, 2] + rng.normal(size=90) > 0) * 1
    for C, gamma in product((1, 30, 1e3, 1e6), (1e-3, 0.1, 3)):
        estimator = make_pipeline(StandardScaler(), kind(C=C, gamma=gamma, max_iter=10**5)).fit(X, y)
        try:
            scores = publish(estimator, disclose_support_vectors=True).scores(unseen)[:, 0]
        except fedledger.UnsupportedModel as refusal:
            outcomes.append("Lower C" in str(refusal) and "refused")
        else:
            outcomes.append(
                np.abs(scores - getattr(estimator, "decision_function", estimator.predict)(unseen)).max() <= 1e-3
            )
    assert outcomes[:3] == [True] * 3 and outcomes[9] == "refused" and all(outcomes)


def test_an_unfitted_model_is_refused(publish):
    with pytest.raises(BadInput, match="not fitted"):
        publish(Ridge())


def test_a_logged_decision_holds_a_salted_hash_and_no_inputs(publish, chain, new_account):
    published = publish(Ridge().fit(*DIABETES))
    row = DIABETES[0][0]
    decision = published.decide(row, new_account())
    (log,) = chain.receipt(decision.transaction).logs
    features = [int(value * 1e18) for value in row]
    assert log["topics"][2][2:] == keccak(eth_abi.encode(["bytes32", "int256[]"], [decision.salt, features])).hex()
    assert not any(f"{feature:064x}" in log["data"] for feature in features)
    assert decision.scores[0] / 1e18 == pytest.approx(published.predict([row])[0])
