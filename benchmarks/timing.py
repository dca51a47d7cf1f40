"""Measures commands, with all the processes that they start."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from tests.commands import FEDLEDGER, ROOT

FIRST_RELEASE = [ROOT / ".toolchain/0.1.0/bin/fedledger"]


def machine_cpu():
    """Busy seconds of all cores, so the machine must be otherwise idle. It counts processes that come and go."""
    times = psutil.cpu_times()
    return times.user + times.nice + times.system + times.irq + times.softirq


@dataclass
class Simulated:
    seconds: float = 0
    result: dict = field(default_factory=dict)
    round_ends: list = field(default_factory=list)
    """For each round: the time, the machine's CPU seconds, and the bytes that the run's processes hold."""

    def per_round(self, first, last):
        """Wall and CPU seconds."""
        return (np.array(self.round_ends[last - 1][:2]) - self.round_ends[first - 2][:2]) / (last - first + 1)


def simulate(*args, memory_at=(), program=FEDLEDGER):
    start, run = time.monotonic(), Simulated()
    with subprocess.Popen(
        [*program, *map(str, args), "--json"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        reader = ThreadPoolExecutor(1).submit(process.stdout.read)
        for line in process.stderr:
            if line.startswith("Round "):
                stamp = time.monotonic(), machine_cpu()
                run.round_ends.append((*stamp, held(process.pid) if len(run.round_ends) + 1 in memory_at else 0))
        printed = reader.result()
    assert process.returncode == 0, line
    run.seconds, run.result = time.monotonic() - start, json.loads(printed)
    return run


def held(pid):
    total = 0
    for process in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total


def peak_bytes(process):
    """Waits for a process, and returns the most memory that it held."""
    peak = 0
    while process.poll() is None:
        with suppress(OSError, IndexError):
            peak = 1024 * int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0])
        time.sleep(0.02)
    assert process.returncode == 0
    return peak


def timed(*args, program=FEDLEDGER):
    """Seconds and peak bytes."""
    start = time.monotonic()
    peak = peak_bytes(
        subprocess.Popen([*program, *map(str, args)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    )
    return time.monotonic() - start, peak


def made_up_table(path, rows, columns=30):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(rows, columns)).round(4)
    label = features @ np.random.default_rng(1).normal(size=columns) + rng.normal(size=rows) > 0
    pd.DataFrame(features).add_prefix("x").assign(y=label.astype(int)).to_csv(path, index=False)
    return path
