"""The auditor's commands about a published model."""

from typing import Annotated

import typer

import fedledger
from fedledger.cli.access import opened
from fedledger.cli.options import (
    DEFAULT_HOME,
    HomePath,
    Json,
    NamedTask,
    PasswordFile,
    Task,
    Why,
    group,
)
from fedledger.cli.output import report

app = group("")


@app.command()
def suspend(
    reason: Annotated[str, typer.Option(help="Recorded on the chain, for a model.")] = "",
    participant: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Suspend this member instead, in its running tasks too.")
    ] = None,
    lift: Annotated[bool, typer.Option("--lift", help="Undo a suspension.")] = False,
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Stop a certified model from being published or answering, for now."""
    auditor = opened(fedledger.Auditor, home, password_file)
    if participant:
        (auditor.admit if lift else auditor.suspend_participant)(participant)
        done = f"{participant} is {'admitted' if lift else 'suspended'}."
        return report(as_json, {"address": participant, "admitted": lift}, done)
    _report_status(auditor.suspend(task, reason=reason, lift=lift), "active" if lift else "suspended", as_json)


@app.command()
def revoke(
    task: NamedTask,
    reason: Why,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Withdraw a certificate for good. A published model stops answering."""
    opened(fedledger.Auditor, home, password_file).revoke(task, reason)
    _report_status(task, "revoked", as_json)


@app.command()
def supersede(
    task: Task = None, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None, as_json: Json = False
) -> None:
    """Make the contract of the model from which a task started name that task's model as its successor."""
    earlier, later = opened(fedledger.Auditor, home, password_file).supersede(task)
    report(
        as_json,
        {"task": earlier, "successor": later},
        f"The contract of task {earlier} now names that of task {later}.",
    )


def _report_status(task: int, status: str, as_json: bool) -> None:
    report(as_json, {"task": task, "status": status}, f"The model of task {task} is {status}.")
