"""Runs a prepared simulation to its end, watching the chain as an outsider would."""

import json
import time

from fedledger.participant.faucet import fund
from fedledger.progress import notify
from fedledger.protocol import errors
from fedledger.protocol.consortium_file import ListedHub
from fedledger.protocol.history import Round
from fedledger.protocol.task import Phase, Role
from fedledger.runtime.connection import Connection
from fedledger.runtime.mailbox import Mailbox
from fedledger.runtime.view import TaskView, latest_task_of
from fedledger.sandbox import ALLOWANCE
from fedledger.simulation.launching import Launcher
from fedledger.simulation.plan import Run


def watch(run: Run, launcher: Launcher, connection: Connection) -> tuple[TaskView, dict[int, float]]:
    """The task once everyone has left it, and the seconds of each round that was watched from its start."""
    chain, network = connection.ledger.chain, connection.own_network()
    # The port may be another than when this run, or this home, was last used.
    hubs = (ListedHub(operator=run.home.address(), url=network.local_hub_url or ""),)
    here = connection.consortium.model_copy(update={"rpc_url": network.rpc_url, "hubs": hubs})
    for home in map(run.home_of, run.plan.parties):
        if not home.consortium_file.exists() and not chain.balance(address := home.address()):
            fund(run.home, chain, address, ALLOWANCE)
        home.adopt(here)
    run.file("failure.json").unlink(missing_ok=True)
    launcher.go(run.directory)

    def is_running() -> bool:
        if launcher.process.exit_code() and run.file("failure.json").exists():
            failure = json.loads(run.file("failure.json").read_text())
            raise getattr(errors, failure["kind"])(failure["message"])
        if launcher.process.exit_code() != 0:
            launcher.process.require_running()
        return launcher.process.exit_code() is None

    owner = run.home_of(run.plan.with_role(Role.OWNER)[0]).address()
    while not (task := latest_task_of(connection, owner)) and is_running():
        time.sleep(0.1)
    view, seconds = TaskView(connection, task), dict[int, float]()
    ended, since, mailbox = _rounds_ended(view), None, Mailbox(view, each_phase=False)
    while not view.progress.phase.ended and is_running():
        mailbox.wait()
        if (now_ended := _rounds_ended(view)) > ended:
            now = time.monotonic()
            for number in range(max(1, ended), now_ended):
                seconds |= {number: (now - since) / (now_ended - ended)} if since else {}
                _tell(view.history.round(number), run.plan.task.terms.rounds)
            ended, since = now_ended, now
    mailbox.close()
    while is_running():
        time.sleep(0.02)
    view.refresh()
    return view, seconds


def _tell(record: Round, rounds: int) -> None:
    used = sum(1 for entry in record.entries().values() if entry.score)
    notify(f"Round {record.number} of {rounds}: {used} of {len(record.updates)} updates used.", record.number)


def _rounds_ended(view: TaskView) -> int:
    """Counting round 0, which only agrees on the initial model."""
    return view.progress.round + (view.progress.phase >= Phase.REVIEW)
