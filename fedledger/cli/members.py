"""The commands that several roles share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

import fedledger
from fedledger.cli.access import opened
from fedledger.cli.options import (
    DEFAULT_HOME,
    HomePath,
    Json,
    Member,
    NamedTask,
    PasswordFile,
    Task,
)
from fedledger.cli.output import note, report, table, with_flags


def status(task: Task = None, home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Say what a task is waiting for, and from whom."""
    found = opened(fedledger.Participant, home).status(task)
    left = found.seconds_left
    deadline = "" if left is None else f" ({left:,} s left)" if left >= 0 else f" ({-left:,} s overdue)"
    lines = [
        f"Task {found.task}: {found.phase}, round {found.round} of {found.rounds}.",
        f"Waiting for {found.waiting_for}{deadline}{', from:' if found.waiting_on else '.'}",
        *table([party.name, party.address] for party in found.waiting_on),
    ]
    lines += [f"Decision contract: {found.contract}"] if found.contract else []
    if you := found.you:
        stake = "your stake is in the contract" if you.staked else "you have no stake in the contract"
        lines.append(
            f"You are a {you.role} ({you.standing}) with {found.currency.show(you.earned)} of pay to withdraw; {stake}."
        )
        lines += table([f"round {result.round}", result.describe(found.currency)] for result in you.rounds)
    report(as_json, {name: value for name, value in vars(found).items() if name != "you" or you}, *lines)


def unpin(task: Task = None, home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Delete the updates of trainers that have asked for it, from the hubs and this home's own node."""
    erasure = opened(fedledger.Participant, home).unpin(task)
    report(as_json, erasure, f"{erasure.unpinned} updates of task {erasure.task} are gone from the hubs and from here.")


def doctor(home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None, as_json: Json = False) -> None:
    """Say what is wrong with this home's key, connection, clock, admission or funds."""
    found = opened(fedledger.Participant, home, password_file).doctor()
    rows = (["ok" if one.fine else "FAULT", one.subject, with_flags(one.detail)] for one in found)
    report(as_json, {"findings": found}, *table(rows))
    if not all(one.fine for one in found):
        raise typer.Exit(1)


def one_or_all(task: int | None, every: bool) -> bool:
    if task and every:
        raise fedledger.BadOption("Give --task or --all, not both.")
    return every


def ended(found: fedledger.Status) -> None:
    note(f"Nothing more to do in task {found.task}, whose phase is {found.phase}.")


def add_to(
    app: typer.Typer,
    role: Callable[[], type[fedledger.Coordinator | fedledger.Trainer | fedledger.Verifier | fedledger.Auditor]],
) -> None:
    """`role` gives the class only when a command runs, so that the help imports nothing."""

    @app.command()
    def register(
        name: Annotated[str | None, typer.Option(help="The organisation's name, for all to read.")] = None,
        consortium: Annotated[
            Path | None, typer.Option("--consortium", "--invitation", help="An invitation, or the consortium's file.")
        ] = None,
        wait: Annotated[bool, typer.Option("--wait", help="Wait until an auditor has admitted it.")] = False,
        home: HomePath = DEFAULT_HOME,
        password_file: PasswordFile = None,
        as_json: Json = False,
    ) -> None:
        """Ask the consortium for admission in this role. With an invitation, that is granted at once."""
        found = opened(role(), home, password_file).register(name, consortium, wait=wait)
        report(as_json, found, f"{found.name} ({found.address}): {found.admission}.")

    app.command()(status)
    app.command()(unpin)


def add_sharing_to(
    app: typer.Typer, role: Callable[[], type[fedledger.Coordinator | fedledger.Verifier | fedledger.Auditor]]
) -> None:
    @app.command()
    def share_keys(
        member: Member,
        task: NamedTask,
        home: HomePath = DEFAULT_HOME,
        password_file: PasswordFile = None,
        as_json: Json = False,
    ) -> None:
        """Give the task's auditor, owner or a verifier the keys to its blobs, once that one has a new key."""
        opened(role(), home, password_file).share_keys(task, member)
        report(as_json, {"task": task, "member": member}, f"Shared the keys of task {task} with {member}.")


def add_with_stake_to(
    app: typer.Typer, role: Callable[[], type[fedledger.Coordinator | fedledger.Trainer | fedledger.Verifier]]
) -> None:
    add_to(app, role)

    @app.command()
    def withdraw(
        to: Annotated[
            str | None, typer.Option(metavar="ADDRESS", show_default="this key", help="Where the money goes.")
        ] = None,
        task: Task = None,
        home: HomePath = DEFAULT_HOME,
        password_file: PasswordFile = None,
        as_json: Json = False,
    ) -> None:
        """Take out the pay and, once the task has ended, the stake and any escrow that was not spent."""
        with opened(role(), home, password_file) as member:
            done = member.withdraw(task, to=to)
            amount = member.currency.show(done.withdrawn)
        nothing = f"Task {done.task} holds nothing for this key to withdraw now."
        report(as_json, done, f"Withdrew {amount} from task {done.task}." if done.withdrawn else nothing)

    @app.command()
    def appeal(
        task: Task = None, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None, as_json: Json = False
    ) -> None:
        """Ask the auditor to replay a punishment. `run` does this by itself."""
        task = opened(role(), home, password_file).appeal(task)
        report(as_json, {"task": task}, f"Appealed in task {task}. Without a ruling in time, the punishment is lifted.")
