"""The auditor's commands about a task's course. The others are added from their own modules."""

from pathlib import Path
from typing import Annotated

import typer

import fedledger
from fedledger.cli import auditor_consortium, auditor_evidence, auditor_members, auditor_models, members
from fedledger.cli.access import opened
from fedledger.cli.options import (
    DEFAULT_HOME,
    All,
    Code,
    Device,
    HomePath,
    Json,
    Loader,
    Member,
    NamedTask,
    PasswordFile,
    Sheet,
    Task,
    Wait,
    Why,
    group,
)
from fedledger.cli.output import note, report

app = group("Sets the policy, admits, approves, replays and certifies.")
members.add_to(app, lambda: fedledger.Auditor)
members.add_sharing_to(app, lambda: fedledger.Auditor)
for module in (auditor_consortium, auditor_evidence, auditor_members, auditor_models):
    app.add_typer(module.app)


@app.command()
def approve(
    task: NamedTask,
    data: Annotated[Path, typer.Option(help="The auditor's own labelled rows, split into its two sets.")],
    certification_data: Annotated[
        Path | None, typer.Option(help="The certification set; --data is then all for verifiers.")
    ] = None,
    verifier: Annotated[
        list[str] | None, typer.Option(metavar="MEMBER", show_default="those that the owner accepts")
    ] = None,
    sheet: Sheet = None,
    code: Code = None,
    loader: Loader = None,
    device: Device = "cpu",
    wait: Wait = False,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Approve a proposed task, and appoint its verifiers."""
    notes = opened(fedledger.Auditor, home, password_file).approve(
        task, data, certification_data=certification_data, verifiers=verifier,
        sheet=sheet, code=code, loader=loader, device=device, wait=wait,
    )  # fmt: skip
    note(*notes)
    approved = f"Approved task {task}. Start `fedledger auditor run`, which keeps the evidence."
    report(as_json, {"task": task, "notes": notes}, approved)


@app.command()
def reject(
    task: NamedTask,
    reason: Why,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """End a task without a certificate, before training or at its review. Unspent money goes back."""
    opened(fedledger.Auditor, home, password_file).reject(task, reason)
    report(as_json, {"task": task}, f"Rejected task {task}.")


@app.command()
def halt(
    task: NamedTask,
    reason: Why,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Stop training, and bring the task to review with the model that stands."""
    opened(fedledger.Auditor, home, password_file).halt(task, reason)
    report(as_json, {"task": task}, f"Halted task {task}; it is under review.")


@app.command()
def run(
    decide: Annotated[
        bool, typer.Option("--decide", help="Also certify or reject, and stay until every case has closed.")
    ] = False,
    task: Task = None,
    every: All = False,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
) -> None:
    """Keep every blob and follow the model's quality, until training ends."""
    auditor = opened(fedledger.Auditor, home, password_file)
    members.ended(
        auditor.run_all(decide=decide) if members.one_or_all(task, every) else auditor.run(task, decide=decide)
    )


@app.command()
def expel(
    member: Member,
    task: NamedTask,
    reason: Why,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Put a trainer or a verifier out of a running task. It keeps its pay."""
    opened(fedledger.Auditor, home, password_file).expel(task, member, reason)
    report(as_json, {"task": task, "member": member}, f"Expelled {member} from task {task}.")


@app.command()
def sanction(
    account: Annotated[str, typer.Argument(metavar="ADDRESS")],
    task: NamedTask,
    reason: Why,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Punish a member during the review, for instance for a backdoor. It may appeal."""
    opened(fedledger.Auditor, home, password_file).sanction(task, account, reason)
    report(as_json, {"task": task, "address": account}, f"Sanctioned {account} in task {task}.")


@app.command()
def rule(
    account: Annotated[str | None, typer.Argument(metavar="[ADDRESS]", show_default="every open case")] = None,
    guilty: Annotated[
        bool | None,
        typer.Option(
            "--guilty/--clear", show_default="the replay decides", help="Decide a sanction that no replay can."
        ),
    ] = None,
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Decide appeals by replay, and close cases that have run out of time."""
    found = opened(fedledger.Auditor, home, password_file).rule(task, account, guilty=guilty)
    lines = [
        f"{who} is {'slashed' if ruling.guilty else 'cleared'}. {ruling.reason}"
        for who, ruling in found.rulings.items()
    ]
    report(as_json, found, *(lines or [f"No case in task {found.task} awaits a ruling."]))
