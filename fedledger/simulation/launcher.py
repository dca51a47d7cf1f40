"""Imports the heavy libraries once, then forks a process for each party's role, and others for the steps around those.

It starts before its orders exist, so that the imports overlap with reading the files and starting the network.
"""

import gc
import json
import logging
import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from pathlib import Path

import pyarrow.parquet  # noqa: F401  (imported once here, not by every trainer)
import torch

import fedledger.contracts.signing  # noqa: F401  (and this)
from fedledger.files import write_private
from fedledger.protocol import errors
from fedledger.protocol.errors import FedledgerError
from fedledger.protocol.task import Role
from fedledger.runtime.connection import connect
from fedledger.runtime.home import Home
from fedledger.runtime.hosting import IPFS_URL_VARIABLE
from fedledger.runtime.keys import development_keys
from fedledger.runtime.ledgers import RPC_URL_VARIABLE
from fedledger.simulation.plan import Party, Run
from fedledger.simulation.steps import Steps

Step = tuple[Callable[[Steps], None], Party | None]


def stages(run: Run) -> list[list[list[Step]]]:
    """A stage's lists run side by side, each in a process. Trainers join in turn, so that their seats repeat."""
    parties, (owner,) = run.plan.parties, run.plan.with_role(Role.OWNER)
    opening: list[Step] = [
        *((Steps.register, party) for party in parties),
        (Steps.admit, None),
        (Steps.propose, owner),
        (Steps.approve, None),
        *((Steps.join, party) for role in (Role.VERIFIER, Role.TRAINER) for party in run.plan.with_role(role)),
    ]
    comparison: list[Step] = [(Steps.compare, None)] if run.plan.request.baselines else []
    return [
        [opening, comparison],
        [[(Steps.take_part, party)] for party in (None, *parties)],
        [[(Steps.leave, party) for party in parties]],
    ]


def perform_all(run: Run, steps: list[Step]) -> None:
    for step in steps:
        perform(run, *step)


def perform(run: Run, step: Callable[[Steps], None], party: Party | None) -> None:
    home, name = (run.home_of(party), party.name) if party else (run.home, "Auditor")
    logging.basicConfig(level=logging.WARNING, format=f"%(asctime)s {name}: %(message)s", force=True)
    logging.getLogger("fedledger").setLevel(logging.INFO)
    try:
        with connect(home) as connection:
            step(Steps(run, party, connection, development_keys(home)))
    except FedledgerError as error:
        # The nearest kind that the watching process can raise again from a message alone.
        kind = next(k for k in type(error).__mro__ if k.__module__ == errors.__name__ and k is not errors.Reverted)
        write_private(run.file("failure.json"), json.dumps({"message": f"{name}: {error}", "kind": kind.__name__}))
        sys.exit(error.exit_code)


def main(orders_file: Path) -> None:
    torch.set_num_threads(1)
    while not orders_file.exists():
        time.sleep(0.01)
    orders = json.loads(orders_file.read_text())
    for name in (RPC_URL_VARIABLE, IPFS_URL_VARIABLE):  # they would lead the parties out of the simulation
        os.environ.pop(name, None)
    run = Run(Home(Path(orders["home"])), Path(orders["run"]))
    gc.freeze()  # so that the collector does not copy the shared pages into every child
    gc.enable()
    context = multiprocessing.get_context("fork")
    for stage in stages(run):
        processes = [context.Process(target=perform_all, args=(run, steps), daemon=True) for steps in stage if steps]
        for process in processes:
            process.start()
        while processes:
            wait([process.sentinel for process in processes])
            if failed := next((process.exitcode for process in processes if process.exitcode), None):
                sys.exit(f"A party's process ended with status {failed}.")
            processes = [process for process in processes if process.exitcode != 0]
    os._exit(0)  # unloading torch takes a while, and there is nothing to save
