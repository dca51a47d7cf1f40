from typing import Annotated

import typer

import fedledger
from fedledger.cli import members
from fedledger.cli.access import opened
from fedledger.cli.options import (
    DEFAULT_HOME,
    All,
    Code,
    Device,
    HomePath,
    Json,
    NamedTask,
    PasswordFile,
    Task,
    Wait,
    group,
)
from fedledger.cli.output import report

app = group("Scores each update, and checks each aggregate.")
members.add_with_stake_to(app, lambda: fedledger.Verifier)
members.add_sharing_to(app, lambda: fedledger.Verifier)


@app.command()
def join(
    task: NamedTask,
    code: Code = None,
    device: Device = "cpu",
    wait: Wait = False,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Accept the auditor's appointment, and pay the stake."""
    with opened(fedledger.Verifier, home, password_file) as verifier:
        stake, currency = verifier.join(task, code=code, device=device, wait=wait), verifier.currency
    joined = f"Joined task {task} with a stake of {currency.show(stake)}. Start `fedledger verifier run`."
    report(as_json, {"task": task, "stake": stake}, joined)


@app.command()
def run(
    task: Task = None,
    every: All = False,
    join: Annotated[
        bool, typer.Option("--join", help="With --all, also accept each appointment and pay its stake.")
    ] = False,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
) -> None:
    """Judge each round, until the task ends."""
    if join and not every:
        raise fedledger.BadOption("--join needs --all. For one task, use `fedledger verifier join`.")
    member = opened(fedledger.Verifier, home, password_file)
    members.ended(member.run_all(join=join) if members.one_or_all(task, every) else member.run(task))
