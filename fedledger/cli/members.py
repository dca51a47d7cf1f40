"""The commands that several roles share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fedledger.cli.options import DEFAULT_HOME, HomePath, Json, PasswordFile, Task, address
from fedledger.cli.output import note, report, table
from fedledger.protocol.errors import BadInput
from fedledger.protocol.task import Admission, Role, in_ether

if TYPE_CHECKING:
    from fedledger.runtime.connection import Connection
    from fedledger.runtime.keys import Keys
    from fedledger.runtime.role_loop import RoleLoop


def register_as(role: Role) -> Callable[..., None]:
    def register(
        name: Annotated[str, typer.Option(help="The organisation's name, for all to read.")],
        consortium: Annotated[Path | None, typer.Option(help="The file that the auditor's `deploy` wrote.")] = None,
        wait: Annotated[bool, typer.Option("--wait", help="Wait until an auditor has admitted it.")] = False,
        home: HomePath = DEFAULT_HOME,
        password_file: PasswordFile = None,
        as_json: Json = False,
    ) -> None:
        """Ask the consortium for admission in this role."""
        from fedledger.cli.access import signing
        from fedledger.runtime import membership
        from fedledger.runtime.home import Home, read_consortium

        if consortium:
            Home(home).adopt(read_consortium(consortium))
        with signing(home, password_file) as (connection, keys):
            record = membership.register(connection, keys, name, {role})
            if record.admission == Admission.REQUESTED:
                note(f"An auditor admits it with `fedledger auditor admit {keys.address}`.")
            if wait:
                record = membership.wait_for_admission(connection, keys.address)
        admission = record.admission.words
        report(
            as_json, {"address": keys.address, "admission": admission}, f"{record.name} ({keys.address}): {admission}."
        )

    return register


def status(task: Task = None, home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Say what a task is waiting for, and from whom."""
    from fedledger.participant.status import waiting
    from fedledger.runtime.connection import connect
    from fedledger.runtime.home import Home
    from fedledger.runtime.view import TaskView, latest_task_of

    own = Home(home).address_if_any()
    with connect(Home(home)) as connection:
        view = TaskView(connection, task or (latest_task_of(connection, own) if own else None))
        progress, awaited, rounds = view.progress, waiting(view), view.summary.terms.rounds
        parties = [{"name": connection.identity(account).name, "address": account} for account in awaited.parties]
        contract, member = connection.ledger.registry.model_of(view.id), view.member(own) if own else None
    payload = {
        "task": view.id, "phase": progress.phase.words, "round": progress.round, "rounds": rounds,
        "waiting_for": awaited.what, "waiting_on": parties, "seconds_left": awaited.seconds_left,
        "model_digest": progress.model_digest, "contract": contract,
    }  # fmt: skip
    left = awaited.seconds_left
    deadline = "" if left is None else f" ({left:,} s left)" if left >= 0 else f" ({-left:,} s overdue)"
    lines = [f"Task {view.id}: {progress.phase.words}, round {progress.round} of {rounds}."]
    lines += [
        f"Waiting for {awaited.what}{deadline}{', from:' if parties else '.'}",
        *table(list(p.values()) for p in parties),
    ]
    lines += [f"Decision contract: {contract}"] if contract else []
    if member and member.role not in (Role.NONE, Role.AUDITOR):
        payload["you"] = {
            "role": member.role.words,
            "standing": member.standing.words,
            "earned": member.earned,
            "staked": member.staked,
        }
        stake = "your stake is in the contract" if member.staked else "you have no stake in the contract"
        lines.append(
            f"You are a {member.role.words} ({member.standing.words}) with {in_ether(member.earned)} of pay to "
            f"withdraw; {stake}."
        )
    report(as_json, payload, *lines)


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
    from fedledger.cli.access import acting
    from fedledger.runtime import membership

    recipient = address(to) if to else None
    with acting(home, password_file, task) as (view, keys):
        wei = membership.withdraw(view, keys, recipient)
    done = (
        f"Withdrew {in_ether(wei)} from task {view.id}."
        if wei
        else f"Task {view.id} holds nothing for this key to withdraw now."
    )
    report(as_json, {"task": view.id, "withdrawn": wei}, done)


def appeal(
    task: Task = None, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None, as_json: Json = False
) -> None:
    """Ask the auditor to replay a punishment. `run` does this by itself."""
    from fedledger.cli.access import acting

    with acting(home, password_file, task) as (view, keys):
        view.tasks.send(keys.account, "appeal", view.id)
    report(as_json, {"task": view.id}, f"Appealed in task {view.id}. Without a ruling in time, the stake is cleared.")


def unpin(task: Task = None, home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Delete from this home's IPFS node the updates of trainers that have asked for it."""
    from fedledger.cli.access import reading
    from fedledger.runtime.membership import honour_erasures

    with reading(home, task) as view:
        count = honour_erasures(view)
    report(
        as_json, {"task": view.id, "unpinned": count}, f"This node no longer holds {count} updates of task {view.id}."
    )


def take_part(
    kind: "Callable[[Connection, Keys, int], RoleLoop]", task: int | None, home: Path, password_file: Path | None
) -> None:
    from fedledger.cli.access import signing
    from fedledger.runtime.role_loop import patiently
    from fedledger.runtime.view import latest_task_of

    def seated() -> "RoleLoop":
        if not (chosen := task or latest_task_of(connection, keys.address)):
            raise BadInput(f"{keys.address} has no role in any task. Propose, approve or join one first.")
        _ = connection.store  # the others may need this home's blobs before it needs theirs
        return kind(connection, keys, chosen)

    with signing(home, password_file) as (connection, keys):
        role = patiently(seated, connection)
        note(f"Taking part in task {role.view.id} as {role.ROLE.words}. Ctrl-C stops it, and the same command resumes.")
        role.run()
    note(f"Nothing more to do in task {role.view.id}, whose phase is {role.view.progress.phase.words}.")


def add_to(app: typer.Typer, role: Role) -> None:
    app.command()(register_as(role))
    for command in (status, unpin) if role == Role.AUDITOR else (status, withdraw, appeal, unpin):
        app.command()(command)
