"""Starts the launcher. This module imports nothing heavy, so that the launcher gets going at once."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from fedledger.files import private_directory, write_private
from fedledger.network.process import Child
from fedledger.protocol.errors import NotAllowed


@dataclass(frozen=True)
class Launcher:
    process: Child
    home: Path
    _orders: Path

    def go(self, run: Path) -> None:
        orders = {"home": str(self.home.absolute()), "run": str(run.absolute())}
        write_private(self._orders, json.dumps(orders))


@contextmanager
def start_launcher(home: Path) -> Iterator[Launcher]:
    directory = private_directory(private_directory(home) / "simulations")
    orders, lock = directory / "orders.json", FileLock(directory / "running.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise NotAllowed(f"A simulation is already running in {home}. Wait for it, or use another `home`.") from None
    try:
        orders.unlink(missing_ok=True)
        # -P keeps the working directory, with whatever Python files users have there, off the import path.
        command: list[str | Path] = [sys.executable, "-P", "-m", "fedledger.simulation", orders.absolute()]
        one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
        with Child("The simulation", command, directory / "parties.log", one_thread) as process:
            yield Launcher(process, home, orders)
    finally:
        lock.release()
