from pathlib import Path
from typing import Annotated

import typer

import fedledger
from fedledger.cli import members
from fedledger.cli.access import opened
from fedledger.cli.options import (
    DEFAULT_HOME,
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
    Sheet,
    Task,
    group,
    merges,
)
from fedledger.cli.output import note, report
from fedledger.protocol.units import in_ether

app = group("The model's owner: proposes a task, pays for it, aggregates and publishes.")
members.add_with_stake_to(app, lambda: fedledger.Coordinator)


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
        purpose=purpose, rounds=rounds, trainers=trainers, verifiers=verifiers, epsilon=epsilon,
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
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Propose a task, and put its rewards and the bond in escrow."""
    made = opened(fedledger.Coordinator, home, password_file).propose(file, code=code)
    report(
        as_json,
        made,
        f"Proposed task {made.task}, with {in_ether(made.escrow)} in escrow and a bond of {in_ether(made.bond)}.",
        "Start `fedledger coordinator run` now: the others read the task from this home's IPFS node.",
    )


@app.command()
def run(task: Task = None, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None) -> None:
    """Aggregate each round, until the task ends."""
    members.ended(opened(fedledger.Coordinator, home, password_file).run(task))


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
