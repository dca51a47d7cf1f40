"""Gas of all the transactions in one steady round, with verifiers whose scores all differ a little."""

import numpy as np

from benchmarks.report import scratch_chain, table
from fedledger.protocol.task import WHOLE
from fedledger.protocol.verdict import Entry, Verdict
from tests.task_driver import TaskDriver


def near_verdicts(rng, trainers, verifiers):
    def verdict():
        scores = 9000 // trainers + rng.integers(-5, 5, trainers)
        return Verdict(1000, tuple(Entry(int(score), WHOLE - int(rng.integers(5))) for score in scores))

    return [verdict() for _ in range(verifiers)]


def measure(chain, trainers, verifiers, rounds):
    """The gas of each transaction, by round."""
    rng = np.random.default_rng(0)
    driver = TaskDriver(chain, trainers, verifiers, rounds + 1)
    return [[receipt.gas for receipt in driver.round(near_verdicts(rng, trainers, verifiers))] for _ in range(rounds)]


def run():
    rows = []
    with scratch_chain() as chain:
        for trainers, verifiers, target in (
            (4, 3, ""),
            (10, 3, 900_000),
            (50, 5, 3_500_000),
            (128, 9, ""),
            (128, 15, ""),
        ):
            gas = measure(chain, trainers, verifiers, 20 if trainers <= 10 else 3)
            largest = max(map(max, gas))
            rows.append(
                [trainers, verifiers, len(gas[1]), sum(gas[1]), f"{sum(gas[-1]):,} (round {len(gas)})", target, largest]
            )
    return table(
        ["trainers", "verifiers", "transactions", "gas, round 2", "gas, later", "target", "largest transaction"], rows
    )


if __name__ == "__main__":
    print(run())
