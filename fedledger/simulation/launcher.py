"""Imports the heavy libraries once, then forks a process for each step of each party.

It starts before its orders exist, so that the imports overlap with reading the files and starting the network.
"""

import gc
import json
import logging
import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Sequence
from multiprocessing.connection import wait
from pathlib import Path

import pyarrow.parquet  # noqa: F401  (imported once here, not by every trainer)
import torch

from fedledger.files import write_private
from fedledger.party.connection import connect
from fedledger.party.home import Home
from fedledger.party.keys import development_keys
from fedledger.protocol.errors import FedledgerError
from fedledger.protocol.task import Role
from fedledger.simulation.plan import Actor, Run
from fedledger.simulation.script import Script

Step = tuple[Callable[[Script], None], Actor | None]


def stages(run: Run) -> list[Sequence[Step]]:
    """A stage's steps run side by side. Trainers join one by one, since their seats fix the order of aggregation."""
    actors, (owner,) = run.plan.actors, run.plan.cast(Role.OWNER)
    comparison: list[Step] = [(Script.compare, None)] if run.plan.request.baselines else []
    return [
        [*((Script.register, actor) for actor in actors)],
        [(Script.admit, None)],
        [(Script.propose, owner)],
        [(Script.approve, None)],
        [(Script.join, actor) for actor in run.plan.cast(Role.VERIFIER)],
        *([(Script.join, actor)] for actor in run.plan.cast(Role.TRAINER)),
        [(Script.take_part, actor) for actor in (None, *actors)],
        [(Script.settle, None), *comparison],
        [(Script.leave, actor) for actor in actors],
    ]


def perform(run: Run, step: Callable[[Script], None], actor: Actor | None) -> None:
    home, name = (run.home_of(actor), actor.name) if actor else (run.home, "Auditor")
    logging.basicConfig(level=logging.WARNING, format=f"%(asctime)s {name}: %(message)s")
    logging.getLogger("fedledger").setLevel(logging.INFO)
    try:
        with connect(home) as connection:
            step(Script(run, actor, connection, development_keys(home)))
    except FedledgerError as error:
        write_private(
            run.file("failure.json"), json.dumps({"message": f"{name}: {error}", "exit_code": error.exit_code})
        )
        sys.exit(error.exit_code)


def main(orders_file: Path) -> None:
    torch.set_num_threads(1)
    while not orders_file.exists():
        time.sleep(0.01)
    orders = json.loads(orders_file.read_text())
    os.environ.update(orders["environment"])
    run = Run(Home(Path(orders["home"])), Path(orders["run"]))
    if run.plan.task.terms.epsilon:
        import fedledger.learning.privacy  # noqa: F401
    gc.freeze()  # so that the collector does not copy the shared pages into every child
    context = multiprocessing.get_context("fork")
    for stage in stages(run):
        processes = [context.Process(target=perform, args=(run, *step), daemon=True) for step in stage]
        for process in processes:
            process.start()
        while processes:
            wait([process.sentinel for process in processes])
            if failed := next((process.exitcode for process in processes if process.exitcode), None):
                sys.exit(f"A party's process ended with status {failed}.")
            processes = [process for process in processes if process.exitcode != 0]
    os._exit(0)  # unloading torch takes a while, and there is nothing to save


if __name__ == "__main__":
    main(Path(sys.argv[1]))
