"""Gas of both transactions of one steady round."""

from benchmarks.report import scratch_chain, table
from tests.task_driver import TaskDriver, even_verdict

SHAPES = (4, 3, ""), (10, 3, 300_000), (50, 5, 750_000), (128, 9, ""), (128, 15, "")


def measure(chain, trainers, verifiers, target):
    driver = TaskDriver(chain, trainers, verifiers, 21)
    blocks = range(driver.proposal.block, chain.block_number() + 1)
    set_up = sum(int(chain.block(number)["gasUsed"], 16) for number in blocks)
    gas = [[receipt.gas for receipt in driver.round([even_verdict(trainers)] * verifiers)] for _ in range(20)]
    return [
        trainers,
        verifiers,
        *gas[1],
        sum(gas[1]),
        target,
        sum(gas[-1]),
        f"{(set_up + sum(map(sum, gas))) / 1e6:.1f}M",
    ]


def run():
    header = ["trainers", "verifiers", "scores", "model", "round 2", "target", "round 20", "a task"]
    with scratch_chain() as chain:
        return table(header, [measure(chain, *shape) for shape in SHAPES])


if __name__ == "__main__":
    print(run())
