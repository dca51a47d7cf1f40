"""Many trainers, many rounds, a large model and a large table."""

import runpy
import tempfile
import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

from benchmarks.report import table
from benchmarks.timing import FIRST_RELEASE, machine_cpu, made_up_table, peak_bytes, simulate, timed
from fedledger.models.row_gradients import OfAnyModule
from fedledger.runtime.home import Home
from fedledger.sandbox import sandbox
from tests.consortium import Consortium

LARGE_MODEL = """
import numpy as np
from torch import nn

def model():
    return nn.Sequential(nn.Linear(30, 3300), nn.ReLU(), nn.Linear(3300, 3300), nn.ReLU(), nn.Linear(3300, 2))

loss = nn.functional.cross_entropy

def load(path):
    rows = np.loadtxt(path, np.float32, delimiter=",", skiprows=1)
    return rows[:, :-1], rows[:, -1]
"""


def disk(folder):
    return f"{sum(path.stat().st_blocks for path in folder.rglob('*')) // 2:,} KiB"


def many_trainers(directory):
    command = ["simulate", made_up_table(directory / "rows.csv", 10_000), "--label", "y", "--hidden", 16]
    for trainers, verifiers in ((4, 3), (10, 3), (50, 5), (128, 9)):
        flags = ["--trainers", trainers, "--verifiers", verifiers, "--rounds", 4]
        run = simulate(*command, *flags, "--home", directory / str(trainers), memory_at=[1])
        seconds = run.per_round(3, 4)[0]
        each = f"{1000 * seconds / (trainers * verifiers):.0f} ms for each trainer and verifier pair"
        yield (
            f"{trainers} trainers, {verifiers} verifiers",
            f"{seconds:.2f} s a round ({each}); {run.round_ends[0][2] / 2**30:.1f} GiB in all",
        )
    before = simulate(*command, *flags, "--home", directory / "before", program=FIRST_RELEASE).per_round(3, 4)[0]
    yield "the same in release 0.1.0 (target: twice as long)", f"{before:.2f} s a round"


def many_rounds(directory):
    file = made_up_table(directory / "rows.csv", 2000)
    run = simulate("simulate", file, "--label", "y", "--rounds", 200, "--home", directory / "long", memory_at=[20, 199])
    for first, last in ((2, 20), (181, 199)):
        gas = np.mean([record["gas"] for record in run.result["rounds"][first - 1 : last]])
        yield (
            f"200 rounds: rounds {first} to {last}",
            f"{run.per_round(first, last)[0]:.2f} s and {gas:,.0f} gas a round; "
            f"{run.round_ends[last - 1][2] / 2**20:,.0f} MiB in all",
        )
    homes = (directory / "long" / part for part in ("simulations/1/trainer-1", "network"))
    yield (
        "after them, a trainer's home and the hub's",
        "; ".join(map(disk, homes)),
    )
    training = run.round_ends[-1][0] - run.round_ends[0][0]
    yield (
        "`audit` of those 200 rounds",
        f"{timed('auditor', 'audit', '--home', directory / 'long')[0]:.0f} s, against {training:.0f} s of training",
    )
    yield "`status` there, starting the home's network", f"{timed('status', '--home', directory / 'long')[0]:.1f} s"


def long_chain(directory):
    """Each block holds a transaction of the consortium's, with an event."""
    home = directory / "long"
    for blocks in (2000, 8000, 16_000):
        with sandbox(Home(home)) as (connection, keys):
            while connection.ledger.chain.block_number() < blocks:
                connection.ledger.tasks.board.post(2, bytes(500)).send(keys.account)
        before, seconds = machine_cpu(), timed("status", "--home", home)[0]
        yield (
            f"`status`, starting a home with {blocks:,} blocks",
            f"{seconds:.1f} s, {machine_cpu() - before:.1f} CPU seconds",
        )


def large_model(directory):
    (code := directory / "large.py").write_text(LARGE_MODEL)
    rows = made_up_table(directory / "rows.csv", 400)
    for trainers in (3, 10):
        (root := directory / f"large-{trainers}").mkdir()
        with pytest.MonkeyPatch.context() as patch, Consortium(root, patch, trainers) as consortium:
            edits = [("steps = 15", "steps = 2"), ("learning_rate = 0.5", "learning_rate = 0.05")]
            consortium.do("auditor", "policy", "--max-epsilon", "none")
            flags = "--classes", 2, "--rounds", 2, "--trainers", trainers, "--epsilon", "none"
            task = consortium.propose(*flags, edits=edits, code=("--code", code))
            consortium.do("auditor", "approve", "--task", task, "--data", rows, "--code", code)
            for name in consortium.verifiers:
                consortium.do(name, "join", "--task", task, "--code", code)
            for index, name in enumerate(consortium.trainers):
                site = made_up_table(root / "site.csv", 400 + index).rename(root / f"{name}.csv")
                consortium.do(name, "join", "--task", task, "--code", code, "--data", site, "--accept-epsilon", "none")
            start = time.monotonic()
            for name in ("auditor", *consortium.members):
                consortium.start(name, forked=False)
            with ThreadPoolExecutor() as pool:
                owner, verifier = pool.map(peak_bytes, (consortium.processes[name] for name in ("owner", "verifier-0")))
            consortium.finish()
            peaks = f"peak memory: owner {owner / 2**20:,.0f} MiB, verifier {verifier / 2**20:,.0f} MiB"
            yield (
                f"11M parameters without noise, {trainers} trainers",
                f"2 rounds and the review in {time.monotonic() - start:.0f} s; {peaks}",
            )


def private_step(directory):
    (code := directory / "large.py").write_text(LARGE_MODEL)
    module = runpy.run_path(str(code))
    gradients, rows = OfAnyModule(module["model"](), module["loss"]), (torch.randn(20, 30), torch.arange(20) % 2)
    seconds = min(timeit.repeat(lambda: gradients(*rows, 1), number=1, repeat=2))
    yield "11M parameters with noise", f"{1000 * seconds / 20:.0f} ms for each row and step"


def large_table(directory):
    (root := directory / "table").mkdir()
    with pytest.MonkeyPatch.context() as patch, Consortium(root, patch) as consortium:
        consortium.do(
            "owner", "init", made_up_table(root / "sample.csv", 500, 50), "--label", "y", "--output", root / "task.toml"
        )
        consortium.do("owner", "propose", root / "task.toml")
        for rows in (1000, 100_000, 1_000_000):
            seconds, peak = timed(
                "trainer", "check", "--data", made_up_table(root / "site.csv", rows, 50), "--home", root / "trainer-0"
            )
            yield f"a trainer loads {rows:,} rows × 50", f"{seconds:.1f} s, {peak / 2**20:,.0f} MiB"


def run(parts=(many_trainers, many_rounds, long_chain, large_model, private_step, large_table)):
    with tempfile.TemporaryDirectory() as name:
        return table(["case", "measured"], [row for part in parts for row in part(Path(name))])


if __name__ == "__main__":
    print(run())
