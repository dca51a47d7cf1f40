"""How honest sites are paid: equal sites against each other, and unequal ones against their exact Shapley values."""

import math
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations, product

import numpy as np

from benchmarks.federation import Federation, plain_average
from benchmarks.report import table
from benchmarks.tables import HARD, available, shares_of
from fedledger.tables.encoding import Dataset

TABLES = ("cancer", "digits", "diabetes", "pima", *HARD, "flchain")
SEEDS = range(100, 103)  # the rule was tuned on seeds below 100
FAMILIES = ("mlp", "linear", "svm")
SIZES = np.array([1, 1, 3, 9])
SHAPLEY_ROUNDS = 8


def shapley_shares(federation):
    """A coalition is worth the quality that FedAvg over it adds to the untrained model's."""
    count, sites = len(federation.sites), federation.sites
    worth = {(): federation.quality(federation.initial)}
    for members in (c for size in range(1, count + 1) for c in combinations(range(count), size)):
        worth[members] = federation.run(plain_average, sites=[sites[index] for index in members]).quality
    values = np.zeros(count)
    for members, index in product(worth, range(count)):
        if index not in members:
            gain = worth[tuple(sorted((*members, index)))] - worth[members]
            values[index] += gain / (count * math.comb(count - 1, len(members)))
    return values


def measure(name, seed):
    family = FAMILIES[seed % 3]
    even, skewed = (Federation(shares_of(name, 4, alpha, seed), family, seed).run() for alpha in (None, 0.5))
    unequal = Federation(shares_of(name, 4, None, seed), family, seed, rounds=SHAPLEY_ROUNDS)
    rows = Dataset.stack(unequal.sites)
    cuts = len(rows) * SIZES.cumsum()[:-1] // SIZES.sum()
    unequal.sites = [rows.take(part) for part in np.split(np.arange(len(rows)), cuts)]
    outcome = unequal.run()
    punished = sum(len(run.punished_in) for run in (even, skewed, outcome))
    ratio = even.pay.max() / max(even.pay.min(), 1e-9)
    return [ratio, even.zeroed, skewed.zeroed, punished, *outcome.pay, *shapley_shares(unequal)]


def run():
    names = available(TABLES)
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(measure, *zip(*product(names, SEEDS), strict=True)))
    rows = []
    for name, by_seed in zip(names, np.reshape(results, (len(names), len(SEEDS), -1)), strict=True):
        ratio, even, skewed = by_seed[:, :3].mean(axis=0)
        pay, values = (part / part.sum() for part in by_seed[:, 4:].mean(axis=0).clip(0).reshape(2, -1))
        distance = np.abs(pay - values).sum() / 2
        rows.append(
            [
                name,
                f"{ratio:.2f}{' (missed)' * int(ratio > 1.3)}",
                f"{even:.1%}, {skewed:.1%}",
                *(", ".join(f"{100 * share:.0f}" for share in shares) for shares in (pay, values)),
                f"{distance:.2f}{' (missed)' * int(distance > 0.12)}",
                int(by_seed[:, 3].sum()),
            ]
        )
    header = ["table", "best over worst of equal sites", "unpaid: IID, Dirichlet 0.5", "pay of unequal sites, %"]
    return table([*header, "their Shapley values, %", "total variation", "punished"], rows)


if __name__ == "__main__":
    print(run())
