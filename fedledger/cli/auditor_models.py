"""The auditor's commands about a published model."""

from pathlib import Path
from typing import Annotated

import typer

from fedledger.cli.options import (
    DEFAULT_HOME,
    HomePath,
    Json,
    NamedTask,
    PasswordFile,
    Task,
    Why,
    address,
    group,
)
from fedledger.cli.output import report
from fedledger.protocol.errors import BadInput
from fedledger.protocol.task import ModelStatus

app = group("")


@app.command()
def suspend(
    reason: Annotated[str, typer.Option(help="Recorded on the chain, for a model.")] = "",
    participant: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Keep this participant out of further tasks instead.")
    ] = None,
    lift: Annotated[bool, typer.Option("--lift", help="Undo a suspension.")] = False,
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Stop a published model from answering, for now."""
    from fedledger.cli.access import signing

    if not participant:
        return _set_status(
            ModelStatus.ACTIVE if lift else ModelStatus.SUSPENDED, reason, task, home, password_file, as_json
        )
    with signing(home, password_file) as (connection, keys):
        connection.ledger.consortium.send(keys.account, "setAdmitted", address(participant), lift)
    report(
        as_json, {"address": participant, "admitted": lift}, f"{participant} is {'admitted' if lift else 'suspended'}."
    )


@app.command()
def revoke(
    task: NamedTask,
    reason: Why,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Stop a published model from answering, for good."""
    _set_status(ModelStatus.REVOKED, reason, task, home, password_file, as_json)


@app.command()
def supersede(
    task: Task = None, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None, as_json: Json = False
) -> None:
    """Make the contract of the model from which a task started name that task's model as its successor."""
    from fedledger.cli.access import acting
    from fedledger.runtime.blobs import TaskBlobs

    with acting(home, password_file, task) as (view, keys):
        if not (earlier := TaskBlobs.of(view).spec.predecessor):
            raise BadInput(f"Task {view.id} started from no other task's model.")
        view.connection.ledger.registry.send(keys.account, "nameSuccessor", earlier, view.id)
    report(
        as_json,
        {"task": earlier, "successor": view.id},
        f"The contract of task {earlier} now names that of task {view.id}.",
    )


def _set_status(
    status: ModelStatus, reason: str, task: int | None, home: Path, password_file: Path | None, as_json: bool
) -> None:
    from fedledger.cli.access import acting

    if not reason.strip():
        raise BadInput("Say why with --reason; it is recorded on the chain.")
    with acting(home, password_file, task) as (view, keys):
        view.connection.ledger.registry.send(keys.account, "setStatus", view.id, status, reason)
    report(as_json, {"task": view.id, "status": status.words}, f"The model of task {view.id} is {status.words}.")
