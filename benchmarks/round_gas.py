"""Gas of all the transactions in one steady round, with verifiers whose scores all differ a little."""

import numpy as np

from benchmarks.report import scratch_chain, table
from fedledger.protocol.units import WHOLE
from fedledger.protocol.verdict import Entry, Verdict
from tests.task_driver import TaskDriver

BLOCKS_A_ROUND = 5
CHAINS = {"a private chain with 2-second blocks": 2, "a roll-up with 0.25-second blocks": 0.25}


def near_verdicts(rng, trainers, verifiers):
    def verdict():
        scores = 9000 // trainers + rng.integers(-5, 5, trainers)
        return Verdict(1000, tuple(Entry(int(score), WHOLE - int(rng.integers(5))) for score in scores))

    return [verdict() for _ in range(verifiers)]


def measure(chain, trainers, verifiers, rounds):
    """The gas of the task's set-up, and of each transaction by round."""
    rng = np.random.default_rng(0)
    driver = TaskDriver(chain, trainers, verifiers, rounds + 1)
    blocks = range(driver.tasks.summary(driver.task).proposed_block, chain.block_number() + 1)
    set_up = sum(int(chain.block(number)["gasUsed"], 16) for number in blocks)
    return set_up, [
        [receipt.gas for receipt in driver.round(near_verdicts(rng, trainers, verifiers))] for _ in range(rounds)
    ]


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
            set_up, gas = measure(chain, trainers, verifiers, 20 if trainers <= 10 else 3)
            first, steady, last = sum(gas[0]), sum(gas[1]), sum(gas[-1])
            task = f"{(set_up + first + 19 * steady) / 1e6:.0f}M"
            rows.append(
                [
                    trainers,
                    verifiers,
                    len(gas[1]),
                    steady,
                    f"{last:,} (round {len(gas)})",
                    target,
                    max(map(max, gas)),
                    task,
                ]
            )
    header = [
        "trainers",
        "verifiers",
        "transactions",
        "gas, round 2",
        "gas, later",
        "target",
        "largest transaction",
        "gas of a task",
    ]
    floors = [
        [name, f"{BLOCKS_A_ROUND * seconds:g} s", f"{20 * BLOCKS_A_ROUND * seconds:g} s"]
        for name, seconds in CHAINS.items()
    ]
    return f"{table(header, rows)}\n\n{table(['chain', 'least time a round', 'least time a task'], floors)}"


if __name__ == "__main__":
    print(run())
