"""Default settings against scikit-learn's model of the same family on the trainers' pooled rows."""

import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.svm import SVC, SVR

from benchmarks.federation import Federation, plain_average
from benchmarks.report import table
from benchmarks.tables import available, shares_of
from fedledger.tables.encoding import scaler_of

TABLES = ("pima", "heart", "adult", "cancer", "digits", "wine", "real estate", "diabetes")
SEEDS = range(100, 105)  # the defaults were chosen on seeds below 100
REFERENCES = {
    "linear": (lambda: LogisticRegression(max_iter=2000), LinearRegression),
    "mlp": (lambda: MLPClassifier(random_state=0), lambda: MLPRegressor(random_state=0)),
    "svm": (SVC, SVR),
}


def pooled_reference(federation, family):
    label, scaler = federation.schema.label, scaler_of(federation.schema)
    # SVC's time is quadratic in the rows.
    most = 8000 if family == "svm" else None
    features = np.concatenate([site.features for site in federation.sites])
    targets = np.concatenate([site.targets for site in federation.sites])
    rows = np.random.default_rng(0).permutation(len(targets))[:most]

    def standardised(values):
        return values if label.classes else (values - label.mean) / label.scale

    with warnings.catch_warnings(action="ignore"):
        model = REFERENCES[family][not label.classes]().fit(scaler.apply(features[rows]), standardised(targets[rows]))
    return 100 * model.score(scaler.apply(federation.test.features), standardised(federation.test.targets))


def measure(name, family, seed):
    even, skewed = (Federation(shares_of(name, 4, alpha, seed), family, seed) for alpha in (None, 0.5))
    outcomes = [even.run(), skewed.run()]
    alone = np.mean([skewed.run(plain_average, sites=[site]).quality for site in skewed.sites])
    verification_alone = even.run(plain_average, sites=[even.verification]).quality
    punished = sum(len(outcome.punished_in) for outcome in outcomes)
    return (
        pooled_reference(even, family),
        *(outcome.quality for outcome in outcomes),
        alone,
        verification_alone,
        punished,
    )


def run():
    cases = list(product(available(TABLES), REFERENCES))
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(measure, *zip(*((*case, seed) for case in cases for seed in SEEDS), strict=True)))
    rows = []
    for (name, family), by_seed in zip(cases, np.reshape(results, (len(cases), len(SEEDS), -1)), strict=True):
        reference, even, skewed, alone, verification_alone, _ = by_seed.mean(axis=0)
        allowed = 3 if name in ("real estate", "diabetes") else 2
        ours = [f"{value:.1f}{' (missed)' * int(value < reference - allowed)}" for value in (even, skewed)]
        rows.append(
            [
                name,
                family,
                f"{reference:.1f}",
                *ours,
                f"{alone:.1f}",
                f"{verification_alone:.1f}",
                int(by_seed[:, -1].sum()),
            ]
        )
    header = [
        "table",
        "family",
        "scikit-learn, pooled",
        "fedledger, IID",
        "fedledger, Dirichlet 0.5",
        "a site alone",
        "verification set alone",
        "trainers punished",
    ]
    return table(header, rows)


if __name__ == "__main__":
    print(run())
