"""`fedledger simulate` with its defaults, end to end, beside scikit-learn on the same trainers' pooled rows."""

import tempfile

import numpy as np

from benchmarks.accuracy import pooled_reference
from benchmarks.federation import Federation
from benchmarks.report import table
from benchmarks.tables import FILES, available, data_path, shares_of
from tests.commands import run_json

SEEDS = range(100, 105)
CASES = (
    ("heart", "mlp", 0, "linear"),
    ("heart", "mlp", 2, "linear"),
    ("heart", "svm", 0, "svm"),
    ("pima", "svm", 0, "svm"),
)
NAMES = {"linear": "LogisticRegression", "svm": "SVC"}


def measure(name, family, flippers, reference, seed):
    files, label = FILES[name]
    flags = ["--label", label, "--model", family, "--seed", seed, "--faulty", f"flip:{flippers}"]
    flags += ["--merge", "disease=1,2,3,4"] * (name == "heart")
    with tempfile.TemporaryDirectory() as home:
        result = run_json("simulate", *map(data_path, files), *flags, "--home", home)
    pooled = pooled_reference(Federation(shares_of(name, 4, None, seed, by_site=True), family, seed), reference)
    poorer = sum(trainer["balance_change"] < 0 for trainer in result["trainers"] if trainer["fault"])
    slashed = sum(trainer["slashed"] > 0 for trainer in result["trainers"] if not trainer["fault"])
    return 100 * result["metrics"]["accuracy"], pooled, bool(result["contract"]), poorer, slashed


def run():
    rows = []
    for name, family, flippers, reference in (case for case in CASES if available(case[:1])):
        ours, pooled, published, poorer, slashed = np.transpose(
            [measure(name, family, flippers, reference, seed) for seed in SEEDS]
        )
        lost = f"{poorer.sum():.0f} of {flippers * len(SEEDS)}" if flippers else ""
        rows.append(
            [
                name,
                family,
                flippers,
                f"{ours.mean():.1f}",
                f"{pooled.mean():.1f} ({NAMES[reference]})",
                f"{published.sum():.0f} of {len(SEEDS)}",
                lost,
                int(slashed.sum()),
            ]
        )
    header = [
        "table",
        "family",
        "flippers added",
        "accuracy",
        "pooled scikit-learn",
        "published",
        "flippers that lost money",
        "honest slashed",
    ]
    return table(header, rows)


if __name__ == "__main__":
    print(run())
