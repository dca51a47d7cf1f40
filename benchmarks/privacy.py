"""What differential privacy costs on the adult table: 4 trainers, default settings."""

from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np

from benchmarks.federation import Federation
from benchmarks.report import table
from benchmarks.tables import available, shares_of

BUDGETS = (1, 3, 8, 0)
FAMILIES = ("linear", "mlp")
SEEDS = range(100, 103)


def measure(job):
    family, epsilon, seed = job
    outcome = Federation(shares_of("adult", 4, None, seed), family, seed, epsilon=epsilon).run()
    return outcome.quality, len(outcome.punished_in)


def run():
    if not available(["adult"]):
        return "This needs adult.csv in FEDLEDGER_DATA."
    with ProcessPoolExecutor() as pool:
        results = np.reshape(
            list(pool.map(measure, product(FAMILIES, BUDGETS, SEEDS))), (len(FAMILIES), len(BUDGETS), -1, 2)
        )
    rows = [
        [family, *(f"{value:.1f}" for value in own[..., 0].mean(axis=1)), int(own[..., 1].sum())]
        for family, own in zip(FAMILIES, results, strict=True)
    ]
    return table(
        ["accuracy", *(f"ε = {budget}" if budget else "no noise" for budget in BUDGETS), "trainers punished"], rows
    )


if __name__ == "__main__":
    print(run())
