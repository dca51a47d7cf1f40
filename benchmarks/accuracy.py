"""Default settings against scikit-learn's model of the same family on the trainers' pooled rows."""

import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.svm import SVC, SVR

from benchmarks.federation import Federation, plain_average
from benchmarks.report import table
from benchmarks.tables import HARD, REGRESSIONS, UNTUNED, available, shares_of
from fedledger.tables.encoding import scaler_of

TABLES = ("pima", "heart", "cancer", "digits", "wine", "real estate", "diabetes", *HARD, *UNTUNED)
SEEDS = range(100, 103)  # the defaults were chosen on seeds below 100
SETTINGS = ({"epsilon": 0, "rule": 1}, {"epsilon": 0}, {})
REFERENCES = {
    "linear": (lambda: LogisticRegression(max_iter=2000), LinearRegression),
    "additive": (HistGradientBoostingClassifier, HistGradientBoostingRegressor),
    "mlp": (lambda: MLPClassifier(random_state=0), lambda: MLPRegressor(random_state=0)),
    "svm": (SVC, SVR),
}


def pooled_reference(federation, family):
    label, scaler = federation.schema.label, scaler_of(federation.schema)
    # SVC's time is quadratic in the rows.
    most = 8000 if family == "svm" else None
    features, targets = federation.pooled()
    rows = np.random.default_rng(0).permutation(len(targets))[:most]

    def standardised(values):
        return values if label.classes else (values - label.mean) / label.scale

    with warnings.catch_warnings(action="ignore"):
        model = REFERENCES[family][not label.classes]().fit(scaler.apply(features[rows]), standardised(targets[rows]))
    test = scaler.apply(federation.test.features), standardised(federation.test.targets)
    return 100 * (balanced_accuracy_score(test[1], model.predict(test[0])) if label.weights else model.score(*test))


def measure(name, family, seed):
    """Each setting meets the same two splits, and its figure is their mean."""
    splits = [shares_of(name, 4, alpha, seed) for alpha in (None, 0.5)]
    federations = [[Federation(shares, family, seed, **setting) for shares in splits] for setting in SETTINGS]
    outcomes = [[(one, one.run()) for one in pair] for pair in federations]
    skewed = Federation(splits[1], family, seed, epsilon=0)
    return (
        pooled_reference(skewed, family),
        skewed.run(plain_average, sites=[skewed.whole_sites[seed % 4]]).quality,
        np.mean([outcome.quality for _, outcome in outcomes[0]]),  # release 0.1.0 did not calibrate
        *(np.mean([one.certified_quality(outcome.model) for one, outcome in pair]) for pair in outcomes[1:]),
        sum(len(outcome.punished_in) for pair in outcomes[1:] for _, outcome in pair),
    )


def run():
    cases = list(product(available(TABLES), REFERENCES))
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(measure, *zip(*((*case, seed) for case in cases for seed in SEEDS), strict=True)))
    results = np.reshape(results, (len(cases), len(SEEDS), -1))
    means, rows = results.mean(axis=1), []
    linear = {name: found[-2] for (name, family), found in zip(cases, means, strict=True) if family == "linear"}
    for (name, family), (*figures, private, _) in zip(cases, means, strict=True):
        missed = figures[2] - private > (8 if name in REGRESSIONS else 4)
        missed = linear[name] - private > 2 if family == "additive" else missed
        rows.append([name, family, *(f"{value:.1f}" for value in figures), f"{private:.1f}{' (missed)' * int(missed)}"])
    is_untuned = np.array([name in UNTUNED for name, _ in cases])
    for title, part in (("the tables used in tuning", means[~is_untuned]), ("the others", means[is_untuned])):
        rows += [[f"mean of {title}", "", *(f"{value:.1f}" for value in part.mean(axis=0)[:-1])]] if len(part) else []
    header = ["table", "family", "scikit-learn, pooled", "a site alone", "rule 1, no noise", "no noise", "ε = 8"]
    return f"{table(header, rows)}\n\nTrainers punished under the current rule: {results[..., -1].sum():.0f}."


if __name__ == "__main__":
    print(run())
