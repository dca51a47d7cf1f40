"""Gas of one prediction by a governed model, as a whole transaction, and its largest error against float64."""

import warnings
from dataclasses import replace
from itertools import pairwise

import numpy as np
from sklearn import datasets
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.report import scratch_chain, table
from fedledger.decisions import estimators
from fedledger.decisions.engines.fixed_point import big_ints, to_wad
from fedledger.protocol.decision import Additive, Curve, KernelMachine, Layer, Limits, Network, Scaler
from fedledger.protocol.schema import MAX_KNOTS
from tests.task_driver import TaskDriver, predict_transaction


def fitted(model, X, y):
    with warnings.catch_warnings(action="ignore"):
        pipeline = make_pipeline(StandardScaler(), model).fit(X, y)
    return estimators.decision_function(*estimators.split(pipeline), disclose_support_vectors=True)


def curves_of(rows):
    """With as many knots as a schema may have."""
    rng, places = np.random.default_rng(0), np.linspace(rows.min(axis=0), rows.max(axis=0), MAX_KNOTS)
    curves = tuple(Curve(knots, rng.normal(size=(len(knots), 1))) for knots in places.T)
    return Additive(Scaler.identity(len(curves)), curves, np.zeros(1))


def headline_models():
    """Name, model, rows, the paper's gas, and our targets for gas and error."""
    diabetes, progression = datasets.load_diabetes(return_X_y=True, scaled=False)
    cancer, benign = datasets.load_breast_cancer(return_X_y=True)
    nine, worse = diabetes[:, :9], progression > np.median(progression)
    # Labels drawn at random make nearly every row a support vector, which gives the paper's count to cut to.
    svm = fitted(SVC(), nine, np.random.default_rng(0).random(len(nine)) < 0.5)
    svm = KernelMachine(svm.scaler, svm.centres[:395], svm.gamma, Layer(svm.layer.weights[:395], svm.layer.bias))
    assert svm.centres.shape == (395, 9)
    return [
        ("linear, 10 features", fitted(LinearRegression(), diabetes, progression), diabetes, 479_544, 28_000, 1e-9),
        (
            "MLP 9-5-2-1",
            fitted(MLPClassifier((5, 2), max_iter=900, random_state=1), nine, worse),
            nine,
            316_215,
            32_000,
            1e-4,
        ),
        ("MLP 30-32-16-1", fitted(MLPClassifier((32, 16), random_state=0), cancer, benign), cancer, "", 62_000, 1e-4),
        ("additive, 10 features", curves_of(diabetes), diabetes, "", 80_000, 1e-9),
        ("RBF SVM, 395 × 9", svm, nine, 16_495_436, 110_000, 1e-3),
    ]


def other_shapes():
    """Name, model, and the execution gas allowed: 25 a weight, or 150 a centre plus 30 a centre and feature."""
    rng = np.random.default_rng(0)

    def scaler(inputs):
        return Scaler(np.full(inputs, 10.0), np.ones(inputs))

    for sizes in ([64, 32, 10], [13, 50, 7, 3], [20, 16, 16, 16, 16, 1], [100, 128, 64, 3], [200, 5, 1], [4, 200, 1]):
        layers = tuple(Layer(rng.normal(0, (2 / a) ** 0.5, (a, b)), rng.normal(0, 0.1, b)) for a, b in pairwise(sizes))
        weights = sum(layer.weights.size + layer.bias.size for layer in layers)
        yield f"MLP {'-'.join(map(str, sizes))}", Network(scaler(sizes[0]), layers), 25 * weights
    for centres, inputs, classes in (
        (3000, 20, 2),
        (120, 30, 2),
        (200, 11, 2),
        (800, 64, 10),
        (300, 4, 4),
        (60, 4, 3),
        (500, 2, 2),
    ):
        layer = Layer(rng.uniform(-1, 1, (centres, classes - 1)), np.zeros(classes * (classes - 1) // 2))
        class_sizes = (centres // classes,) * classes if classes > 2 else ()
        model = KernelMachine(scaler(inputs), rng.normal(size=(centres, inputs)), 1 / inputs, layer, class_sizes)
        yield f"RBF SVM, {centres} × {inputs}, {classes} classes", model, centres * (150 + 30 * inputs)


def measure(chain, model, rows):
    """The most gas over the first ten rows, whole and execution only, and the largest error over all."""
    driver = TaskDriver(chain)
    contract = driver.publish(model)
    exact = model.scores(rows)
    assert exact.std() > 0.01, "a constant model would show no error"
    error = np.abs(contract.code.scores(rows) - exact)
    if contract.code.engine == "LinearModel":
        error /= np.abs(exact)
    whole = execution = 0
    for row in big_ints(to_wad(rows[:10])).tolist():
        transaction = predict_transaction(contract, row)
        gas, data = transaction.send(driver.owner).gas, transaction.data
        whole, execution = max(whole, gas), max(execution, gas - 21_000 - 16 * len(data) + 12 * data.count(0))
    return whole, execution, error.max()


def with_ranges(model, rows):
    """As a task's model has them. The first row is unusual in one feature, which is the dearer path."""
    low, high = rows[1:10].min(axis=0), rows[1:10].max(axis=0)
    low, high = np.minimum(low, rows[0]), np.maximum(high, rows[0])
    low[0], high[0] = (low[0], rows[0, 0] - 1e-6) if rows[0, 0] > low[0] else (rows[0, 0] + 1e-6, high[0])
    return replace(model, scaler=replace(model.scaler, limits=Limits(low, high, rows.min(axis=0), rows.max(axis=0))))


def run():
    with scratch_chain() as chain:
        headline = []
        for name, model, rows, paper, gas_target, error_target in headline_models():
            gas, _, error = measure(chain, model, rows)
            held = measure(chain, with_ranges(model, rows), rows)[0]
            headline.append([name, paper, gas, gas_target, held, f"{error:.0e}", f"{error_target:.0e}"])
        others = []
        for name, model, allowed in other_shapes():
            rows = np.random.default_rng(1).normal(10, 1, (50, len(model.scaler.mean)))
            gas, execution, error = measure(chain, model, rows)
            held = measure(chain, with_ranges(model, rows), rows)[0]
            others.append(
                [name, gas, held, execution, f"{allowed:,}{' (missed)' * (execution > allowed)}", f"{error:.0e}"]
            )
    return "\n\n".join(
        [
            table(["model", "the papers' gas", "gas", "target", "with ranges", "largest error", "target"], headline),
            table(
                ["other shapes", "gas", "with ranges", "execution without", "target for execution", "largest error"],
                others,
            ),
        ]
    )


if __name__ == "__main__":
    print(run())
