"""A governed round beside a plain round on Flower's SuperLink: 4 trainers, a 30-16-2 MLP, the same local steps."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

from benchmarks.report import table
from benchmarks.timing import machine_cpu, simulate
from fedledger.simulation.demo_data import breast_cancer
from tests.commands import eventually, network_up
from tests.superlink import superlink

FLOWER_ROUNDS = 5


def flower_round(directory):
    """The first round, which waits for the nodes, is left out."""
    inputs, targets = load_breast_cancer(return_X_y=True)
    for node in range(4):
        np.savez(directory / f"{node}.npz", inputs=scale(inputs)[node::4].astype(np.float32), targets=targets[node::4])
    (times := directory / "times").touch()
    with (
        superlink(directory, [{"rows": directory / f"{node}.npz"} for node in range(4)]) as run_app,
        ThreadPoolExecutor() as pool,
    ):
        running = pool.submit(
            run_app, Path(__file__).parent / "plain_flower", {"rounds": FLOWER_ROUNDS, "times-file": times}
        )
        stamps = []
        for lines in (2, FLOWER_ROUNDS + 1):
            eventually(
                lambda lines=lines: times.read_text().count("\n") >= lines or (running.done() and running.result()),
                seconds=600,
            )
            stamps.append((time.monotonic(), machine_cpu()))
        running.result()
    return np.subtract(*reversed(stamps)) / (FLOWER_ROUNDS - 1)


def run():
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        breast_cancer().to_csv(file := directory / "cancer.csv", index=False)
        command = ["simulate", file, "--label", "diagnosis", "--hidden", 16]
        plain = flower_round(directory)
        governed = simulate(*command, "--rounds", 40, "--home", directory / "instant").per_round(5, 39)
        with network_up(directory / "blocks", "--block-seconds", 2):
            on_blocks = simulate(*command, "--rounds", 8, "--home", directory / "blocks").per_round(2, 7)
        demo = simulate("demo", "--home", directory / "demo").seconds
    rows = [
        ["plain FedAvg on SuperLink, a round", *(f"{value:.1f}" for value in plain)],
        ["governed, embedded chain, a round", *(f"{value:.2f}" for value in governed)],
        ["ratio (target: 60)", *(f"{value:.0f}" for value in plain / governed)],
        ["governed, 2-second blocks, a round (target: 4.5)", *(f"{value:.1f}" for value in on_blocks)],
        ["`fedledger demo` (target: one Flower round)", f"{demo:.1f}", ""],
    ]
    return table(["", "wall seconds", "CPU seconds"], rows)


if __name__ == "__main__":
    print(run())
