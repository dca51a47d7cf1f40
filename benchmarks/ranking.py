"""AUROC and the Brier score of certified models at the default budget, beside scikit-learn on the pooled rows."""

import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

from benchmarks.accuracy import SEEDS
from benchmarks.federation import Federation
from benchmarks.report import table
from benchmarks.tables import RARE, available, shares_of
from fedledger.tables.encoding import scaler_of

TABLES = ("pima", "heart", "cancer", "medpar", "indo_rct", "adult", "flchain", *RARE)
FAMILIES = ("linear", "additive", "mlp")


def measure(name, seed):
    """Each model's AUROC, Brier score and accuracy."""
    shares, chances = shares_of(name, 4, None, seed), []
    federations = [Federation(shares, family, seed) for family in FAMILIES]
    (features, targets), test, scaler = federations[0].pooled(), federations[0].test, scaler_of(shares.schema)
    for model in (LogisticRegression(max_iter=2000), HistGradientBoostingClassifier(random_state=0)):
        with warnings.catch_warnings(action="ignore"):
            model.fit(scaler.apply(features), targets)
        chances.append(model.predict_proba(scaler.apply(test.features))[:, 1])
    chances += [expit(federation.certified(federation.run().model)[0][:, 0]) for federation in federations]
    truth = test.targets
    return [(roc_auc_score(truth, p), brier_score_loss(truth, p), 100 * np.mean((p > 0.5) == truth)) for p in chances]


def run():
    names = available(TABLES)
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(measure, *zip(*product(names, SEEDS), strict=True)))
    means = dict(zip(names, np.reshape(results, (len(names), len(SEEDS), -1, 3)).mean(axis=1), strict=True))
    rows = [[name, *(f"{auroc:.3f} / {brier:.4f}" for auroc, brier, _ in found)] for name, found in means.items()]
    rows += [["adult, accuracy", *(f"{value:.1f}" for value in means["adult"][:, 2])]] if "adult" in means else []
    return table(["AUROC / Brier score", "logistic regression, pooled", "boosted trees, pooled", *FAMILIES], rows)


if __name__ == "__main__":
    print(run())
