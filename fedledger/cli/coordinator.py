from pathlib import Path
from typing import Annotated

import typer

import fedledger
from fedledger.cli import members
from fedledger.cli.access import opened
from fedledger.cli.options import (
    DEFAULT_HOME,
    All,
    Categorical,
    Classes,
    Code,
    Drop,
    Epsilon,
    Family,
    Group,
    HomePath,
    Json,
    Merge,
    Missing,
    Numeric,
    PasswordFile,
    Regression,
    Sensitivity,
    Sheet,
    Task,
    Threshold,
    Unpaid,
    group,
    merges,
)
from fedledger.cli.output import note, report

app = group("The model's owner: proposes a task, pays for it, aggregates and publishes.")
members.add_with_stake_to(app, lambda: fedledger.Coordinator)
members.add_sharing_to(app, lambda: fedledger.Coordinator)


@app.command()
def init(
    sample: Annotated[
        Path | None, typer.Argument(help="A table of the owner's own, from which the schema is made.")
    ] = None,
    label: Annotated[str | None, typer.Option(metavar="COL", help="The column to predict.")] = None,
    family: Family = "mlp",
    regression: Regression = False,
    merge: Merge = None,
    drop: Drop = None,
    categorical: Categorical = None,
    numeric: Numeric = None,
    missing: Missing = None,
    sheet: Sheet = None,
    group: Group = None,
    purpose: Annotated[str | None, typer.Option(help="What the model is for.")] = None,
    rounds: Annotated[int | None, typer.Option(show_default="20")] = None,
    trainers: Annotated[
        int | None, typer.Option(show_default="3", help="How many must join before training starts.")
    ] = None,
    verifiers: Annotated[int | None, typer.Option(show_default="3")] = None,
    epsilon: Epsilon = "8",
    unpaid: Unpaid = False,
    threshold: Threshold = None,
    sensitivity: Sensitivity = None,
    code: Code = None,
    classes: Classes = 0,
    source: Annotated[
        int | None, typer.Option("--from", metavar="TASK", min=1, help="Start from this task's model.")
    ] = None,
    output: Annotated[Path, typer.Option()] = Path("task.toml"),
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Write a commented task file, to edit and then propose."""
    notes: list[str] = []
    fedledger.Coordinator(home, on_progress=lambda notice: notes.append(notice.message)).init(
        sample, label, model=family, regression=regression, merge=merges(merge), drop=drop, group=group,
        purpose=purpose, rounds=rounds, trainers=trainers, verifiers=verifiers, epsilon=epsilon, unpaid=unpaid,
        threshold=threshold, sensitivity=sensitivity,
        categorical=categorical, numeric=numeric, missing=missing, sheet=sheet,
        code=code, classes=classes, from_task=source, output=output,
    )  # fmt: skip
    note(*notes)
    report(
        as_json, {"file": output, "notes": notes}, f"Wrote {output}. Read it, then run `fedledger coordinator propose`."
    )


@app.command()
def propose(
    file: Annotated[Path, typer.Argument()] = Path("task.toml"),
    code: Code = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would cost.")] = False,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Tell the whole cost, then propose a task and put its rewards and the bond in escrow."""
    owner = opened(fedledger.Coordinator, home, password_file)
    if dry_run:
        cost = owner.cost(file, code=code)
        return report(as_json, cost, *cost.describe())
    made = owner.propose(file, code=code)
    report(
        as_json,
        made,
        f"Proposed task {made.task}. Start `fedledger coordinator run`; until training starts, `cancel` undoes it.",
    )


@app.command()
def accept(
    members: Annotated[list[str], typer.Argument(metavar="MEMBER...", help="Their names or addresses.")],
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Accept verifiers that the auditor has appointed, or name more who may train."""
    task = opened(fedledger.Coordinator, home, password_file).accept(members, task)
    report(as_json, {"task": task, "members": members}, f"Accepted {', '.join(members)} in task {task}.")


@app.command()
def cancel(
    task: Task = None, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None, as_json: Json = False
) -> None:
    """End a task before its training starts. `withdraw` then gives all the money back."""
    task = opened(fedledger.Coordinator, home, password_file).cancel(task)
    report(as_json, {"task": task}, f"Cancelled task {task}.")


@app.command()
def run(
    task: Task = None, every: All = False, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None
) -> None:
    """Aggregate each round, until the task ends."""
    member = opened(fedledger.Coordinator, home, password_file)
    members.ended(member.run_all() if members.one_or_all(task, every) else member.run(task))


@app.command()
def publish(
    weights: Annotated[
        Path | None, typer.Option(help="Only write the certified weights to this safetensors file.")
    ] = None,
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Deploy the certified model as a decision contract. Its weights become public, for ever."""
    owner = opened(fedledger.Coordinator, home, password_file)
    if weights:
        payload = vars(owner.save_weights(weights, task)) | {"weights": weights}
        return report(as_json, payload, f"Wrote {weights}. Its SHA-256 is the certified digest.")
    done = owner.publish(task)
    anchored = (
        "A custom model has no decision contract; its digest is on the chain. Get its weights with --weights FILE."
    )
    report(as_json, done, f"Published task {done.task} at {done.contract}." if done.contract else anchored)
