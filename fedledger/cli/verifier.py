from fedledger.cli import members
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
    absolute,
    group,
)
from fedledger.cli.output import report
from fedledger.protocol.task import Phase, Role, in_ether

app = group("Scores each update, and checks each aggregate.")
members.add_to(app, Role.VERIFIER)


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
    from fedledger.cli.access import acting
    from fedledger.runtime.home import NodeConfig
    from fedledger.verifier import loop as verifier

    with acting(home, password_file, task, Phase.ENROLLING if wait else None) as (view, keys):
        verifier.join(view, keys, NodeConfig(code=absolute(code), device=device))
        stake = view.summary.terms.verifier_stake
    report(
        as_json,
        {"task": task, "stake": stake},
        f"Joined task {task} with a stake of {in_ether(stake)}. Start `fedledger verifier run`.",
    )


@app.command()
def run(task: Task = None, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None) -> None:
    """Judge each round, until the task ends."""
    from fedledger.verifier.loop import VerifierLoop

    members.take_part(VerifierLoop, task, home, password_file)
