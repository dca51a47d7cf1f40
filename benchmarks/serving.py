"""`fedledger serve`, as a process of its own, timed from a client on the same machine."""

import json
import re
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

import pandas as pd

from benchmarks.report import table
from benchmarks.timing import made_up_table
from tests.commands import eventually, run_json, start, stop

BATCH = 10_000


def seconds(connection, rows, repeats):
    body, times = json.dumps({"rows": rows}).encode(), []
    for _ in range(repeats):
        begun = time.perf_counter()
        connection.request("POST", "/predict", body)
        reply = connection.getresponse().read()
        times.append(time.perf_counter() - begun)
    assert all(row["prediction"] for row in json.loads(reply)["rows"])
    return median(times)


def measure(root, family):
    file, home = made_up_table(root / "rows.csv", BATCH), ("--home", root / "home")
    run_json("simulate", file, "--label", "y", "--model", family, "--rounds", 3, *home)
    run_json("export", root / "model.zip", *home)
    server = start("serve", "--model", root / "model.zip", "--port", 0, log=(log := root / f"{family}.log"))
    try:
        connection = HTTPConnection(eventually(lambda: re.search(r"http://([^/]+)", log.read_text()))[1])
        rows = pd.read_csv(file).drop(columns="y").to_dict("records")
        return [family, f"{1000 * seconds(connection, rows[:1], 200):.1f}", round(BATCH / seconds(connection, rows, 5))]
    finally:
        stop(server)


def run():
    with tempfile.TemporaryDirectory() as name:
        rows = [measure(Path(name), family) for family in ("linear", "additive", "mlp", "svm")]
    return table(["family", "one row, ms (target: 5)", "rows a second, in batches (target: 20,000)"], rows)


if __name__ == "__main__":
    print(run())
