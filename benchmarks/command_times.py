"""How long each command takes, as a process of its own, with the home's network up."""

import re
import tempfile
import time
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from web3 import HTTPProvider, Web3

import fedledger
from benchmarks.report import table
from benchmarks.timing import FIRST_RELEASE, made_up_table, simulate, timed
from fedledger.contracts.chain import Chain
from tests.commands import eventually, network_up, start, start_network, stop
from tests.consortium import Consortium
from tests.nodes import run_anvil
from tests.task_driver import funded


def commands(directory):
    small, large = made_up_table(directory / "small.csv", 1000), made_up_table(directory / "large.csv", 100_000)
    home = ("--home", directory / "home")
    for family in ("linear", "svm", "mlp"):
        run = simulate("simulate", small, "--label", "y", "--model", family, *home)
        yield f"`simulate --model {family}`, 1,000 rows × 30, 20 rounds", run.seconds
        if family == "linear":
            yield "`status`, starting the home's network", timed("status", *home)[0]
    yield "`--help`", timed("--help")[0]
    yield from from_a_file(directory, small, home)
    with network_up(directory / "home"):
        for name, args in {
            "`status`": ["status"],
            **{
                f"`predict`, {family}, 100,000 rows": ["predict", large, "--task", task]
                for task, family in enumerate(("linear", "svm", "mlp"), 1)
            },
            "`predict`, 1,000 rows": ["predict", small],
            "`predict --on-chain`, 1,000 rows": ["predict", small, "--on-chain"],
            "`predict --explain`, 1,000 rows": ["predict", small, "--explain"],
            "`auditor audit`": ["auditor", "audit"],
            "`auditor export`": ["auditor", "export", directory / "bundle.zip"],
            "`auditor report`": ["auditor", "report", directory / "dossier.html"],
            "`auditor monitor`, 100,000 rows": ["auditor", "monitor", large],
            "`dataset put --public`, 1,000 rows": ["dataset", "put", small, "--public"],
            "`dataset regress`, 1,000 rows": ["dataset", "regress", 1, "--label", "y"],
            "`dataset put --public`, 100,000 rows": ["dataset", "put", large, "--public"],
            "`dataset get`, 100,000 rows": ["dataset", "get", 2],
            "`dataset regress`, 100,000 rows": ["dataset", "regress", 2, "--label", "y"],
        }.items():
            yield name, timed(*args, *home)[0]


def from_a_file(directory, rows, home):
    """Turn about with release 0.1.0, which needs its home's network, so that both meet the same load on the machine."""
    old_home = directory / "old-home"
    timed("export", directory / "model.zip", *home)
    simulate("simulate", rows, "--label", "y", "--rounds", 3, "--home", old_home, program=FIRST_RELEASE)
    network, _ = start_network(old_home, program=FIRST_RELEASE)
    try:
        now = partial(timed, "predict", rows, "--model", directory / "model.zip")
        before = partial(timed, "predict", rows, "--home", old_home, program=FIRST_RELEASE)
        seconds = np.median([(now()[0], before()[0]) for _ in range(7)], axis=0)
    finally:
        stop(network)
    yield "`predict --model`, 1,000 rows (target: half of the next)", seconds[0]
    yield "`predict`, 1,000 rows, in release 0.1.0", seconds[1]


def publishing(directory):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3500, 20)), rng.integers(2, size=3500)
    with run_anvil(directory) as url:
        account = funded(Chain.at(url))
        for name, model in {
            "logistic regression": LogisticRegression(),
            "an MLP of 22,000 weights": MLPClassifier((200, 90), tol=1),
            "an SVM of over 3,000 centres": SVC(),
        }.items():
            model.fit(X, y)
            begun = time.monotonic()
            fedledger.publish(model, Web3(HTTPProvider(url)), account, disclose_support_vectors=True)
            yield f"`fedledger.publish`, {name}", time.monotonic() - begun


def dashboard(directory):
    home = ("--home", directory / "wide")
    simulate(
        "simulate",
        made_up_table(directory / "rows.csv", 10_000),
        "--label",
        "y",
        "--model",
        "linear",
        "--trainers",
        50,
        "--rounds",
        100,
        *home,
    )
    server = start("auditor", "dashboard", "--port", 0, *home, log=directory / "dashboard.log")
    try:
        url = eventually(lambda: re.search(r"http://\S+/", (directory / "dashboard.log").read_text()))[0]
        yield (
            "the dashboard's task page, 100 rounds × 50 trainers, first request",
            httpx.get(f"{url}task/1", trust_env=False).raise_for_status().elapsed.total_seconds(),
        )
    finally:
        stop(server)


def idle_share(directory):
    (root := directory / "idle").mkdir()
    with pytest.MonkeyPatch.context() as patch, Consortium(root, patch) as consortium:
        consortium.open_task(joining=consortium.trainers[:1])
        names = ("trainer-0", "verifier-0", "owner", "auditor")
        for name in names:
            consortium.start(name, forked=False)
        eventually(lambda: all("Taking part" in (root / f"{name}.log").read_text() for name in names))
        time.sleep(3)
        processes = [psutil.Process(consortium.processes[name].pid) for name in names]
        for process in processes:
            process.cpu_percent()
        time.sleep(20)
        return max(process.cpu_percent() for process in processes)


def run():
    with tempfile.TemporaryDirectory() as name:
        rows = [
            [what, f"{seconds:.2f}"] for part in (commands, publishing, dashboard) for what, seconds in part(Path(name))
        ]
        return (
            f"{table(['command', 'seconds'], rows)}\n\nThe busiest idle role uses "
            f"{idle_share(Path(name)):.1f}% of a core."
        )


if __name__ == "__main__":
    print(run())
