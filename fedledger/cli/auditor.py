"""The auditor's commands about a task's course. The others are added from their own modules."""

from pathlib import Path
from typing import Annotated

import typer

from fedledger.cli import auditor_consortium, auditor_evidence, auditor_models, members
from fedledger.cli.options import (
    DEFAULT_HOME,
    Code,
    Device,
    HomePath,
    Json,
    Loader,
    NamedTask,
    PasswordFile,
    Task,
    Wait,
    Why,
    absolute,
    address,
    group,
)
from fedledger.cli.output import note, report
from fedledger.protocol.errors import BadInput
from fedledger.protocol.task import NO_CID, Phase, Role

app = group("Sets the policy, admits, approves, replays and certifies.")
members.add_to(app, Role.AUDITOR)

for module in (auditor_consortium, auditor_evidence, auditor_models):
    app.add_typer(module.app)


@app.command()
def approve(
    task: NamedTask,
    data: Annotated[Path, typer.Option(help="The auditor's own labelled rows, split into its two sets.")],
    certification_data: Annotated[
        Path | None, typer.Option(help="The certification set; --data is then all for verifiers.")
    ] = None,
    verifier: Annotated[
        list[str] | None, typer.Option(metavar="ADDRESS", show_default="all admitted, if that many are needed")
    ] = None,
    code: Code = None,
    loader: Loader = None,
    device: Device = "cpu",
    wait: Wait = False,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Approve a proposed task, and appoint its verifiers."""
    from fedledger.auditor import approval
    from fedledger.cli.access import acting
    from fedledger.runtime.home import NodeConfig

    node = NodeConfig(code=absolute(code), loader=absolute(loader), device=device)
    with acting(home, password_file, task, Phase.PROPOSED if wait else None) as (view, keys):
        notes = approval.approve(
            view, keys, [address(text) for text in verifier or ()], data, certification_data, node
        )
    note(*notes)
    report(
        as_json,
        {"task": task, "notes": notes},
        f"Approved task {task}. Start `fedledger auditor run`, which keeps the evidence.",
    )


@app.command()
def reject(
    task: NamedTask,
    reason: Why,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """End a task without a certificate, before training or at its review. Unspent money goes back."""
    from fedledger.cli.access import acting

    with acting(home, password_file, task) as (view, keys):
        view.tasks.send(keys.account, "reject", task, reason, NO_CID)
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
    from fedledger.cli.access import acting

    with acting(home, password_file, task) as (view, keys):
        view.tasks.send(keys.account, "halt", task, reason)
    report(as_json, {"task": task}, f"Halted task {task}; it is under review.")


@app.command()
def run(
    decide: Annotated[bool, typer.Option("--decide", help="Also rule on appeals, and certify or reject.")] = False,
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
) -> None:
    """Pin every blob and follow the model's quality, until training ends."""
    from fedledger.auditor.loop import AuditorLoop, DecidingAuditorLoop

    members.take_part(DecidingAuditorLoop if decide else AuditorLoop, task, home, password_file)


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
    from fedledger.cli.access import acting

    with acting(home, password_file, task) as (view, keys):
        view.tasks.send(keys.account, "sanction", task, address(account), reason)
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
    from fedledger.auditor import cases
    from fedledger.cli.access import acting

    only = address(account) if account else None
    if guilty is not None and not only:
        raise BadInput("--guilty and --clear need the address of one member.")
    with acting(home, password_file, task) as (view, keys):
        rulings = (
            cases.rule_by_hand(view, keys, only, guilty)
            if only and guilty is not None
            else cases.settle(view, keys, only)
        )
    lines = [
        f"{who} is {'slashed' if ruling.guilty else 'cleared'}. {ruling.reason}" for who, ruling in rulings.items()
    ]
    report(as_json, {"task": view.id, "rulings": rulings}, *(lines or [f"No case in task {view.id} awaits a ruling."]))
