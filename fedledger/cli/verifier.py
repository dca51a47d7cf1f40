import fedledger
from fedledger.cli import members
from fedledger.cli.access import opened
from fedledger.cli.options import (
    DEFAULT_HOME,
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
from fedledger.protocol.units import in_ether

app = group("Scores each update, and checks each aggregate.")
members.add_with_stake_to(app, lambda: fedledger.Verifier)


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
    stake = opened(fedledger.Verifier, home, password_file).join(task, code=code, device=device, wait=wait)
    joined = f"Joined task {task} with a stake of {in_ether(stake)}. Start `fedledger verifier run`."
    report(as_json, {"task": task, "stake": stake}, joined)


@app.command()
def run(task: Task = None, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None) -> None:
    """Judge each round, until the task ends."""
    members.ended(opened(fedledger.Verifier, home, password_file).run(task))
