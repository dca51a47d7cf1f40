from pathlib import Path
from typing import Annotated

import typer

from fedledger.cli import members
from fedledger.cli.options import (
    DEFAULT_HOME,
    Code,
    Drop,
    Family,
    Group,
    HomePath,
    Json,
    Merge,
    PasswordFile,
    Regression,
    Task,
    group,
    merges,
)
from fedledger.cli.output import note, report
from fedledger.protocol.errors import BadInput
from fedledger.protocol.task import Role, in_ether

app = group("The model's owner: proposes a task, pays for it, aggregates and publishes.")
members.add_to(app, Role.OWNER)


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
    group: Group = None,
    purpose: Annotated[str | None, typer.Option(help="What the model is for.")] = None,
    rounds: Annotated[int | None, typer.Option(show_default="20")] = None,
    trainers: Annotated[
        int | None, typer.Option(show_default="3", help="How many must join before training starts.")
    ] = None,
    verifiers: Annotated[int | None, typer.Option(show_default="3")] = None,
    epsilon: Annotated[float | None, typer.Option(help="Each trainer's differential privacy budget.")] = None,
    code: Code = None,
    classes: Annotated[int, typer.Option(min=0, max=1000, help="How many classes a custom model tells apart.")] = 0,
    source: Annotated[
        int | None, typer.Option("--from", metavar="TASK", min=1, help="Start from this task's model.")
    ] = None,
    output: Annotated[Path, typer.Option()] = Path("task.toml"),
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Write a commented task file, to edit and then propose."""
    from fedledger.cli.access import reading
    from fedledger.coordinator import drafting

    if output.exists():
        raise BadInput(f"{output} exists, and is left as it is. Name another file with --output.")
    notes: list[str] = []
    if source:
        with reading(home, source) as view:
            draft = drafting.from_task(view)
    elif code and bool(classes) != regression:
        draft = drafting.from_code(code, classes)
    elif sample and label:
        draft, notes = drafting.from_sample(sample, label, family, regression, merges(merge), drop or (), group)
    else:
        raise BadInput("Give a sample table and --label; or --code with --classes or --regression; or --from TASK.")
    draft = drafting.amended(
        draft, purpose, {"rounds": rounds, "trainers": trainers, "verifiers": verifiers, "epsilon": epsilon}
    )
    output.write_text(draft.to_toml(), encoding="utf-8")
    note(*notes)
    report(
        as_json,
        {"file": str(output), "notes": notes},
        f"Wrote {output}. Read it, then run `fedledger coordinator propose`.",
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
    from fedledger.cli.access import signing
    from fedledger.coordinator import proposing
    from fedledger.coordinator.task_file import read_task_file

    task_file = read_task_file(file)
    with signing(home, password_file) as (connection, keys):
        task = proposing.propose(connection, keys, task_file, code)
        terms = connection.ledger.tasks.summary(task).terms
    report(
        as_json,
        {"task": task, "escrow": terms.escrow, "bond": terms.owner_bond},
        f"Proposed task {task}, with {in_ether(terms.escrow)} in escrow and a bond of {in_ether(terms.owner_bond)}.",
        "Start `fedledger coordinator run` now: the others read the task from this home's IPFS node.",
    )


@app.command()
def run(task: Task = None, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None) -> None:
    """Aggregate each round, until the task ends."""
    from fedledger.coordinator.loop import OwnerLoop

    members.take_part(OwnerLoop, task, home, password_file)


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
    import safetensors.numpy

    from fedledger.cli.access import acting
    from fedledger.coordinator import publishing
    from fedledger.files import write_private

    with acting(home, password_file, task) as (view, keys):
        payload = {"task": view.id, "model_digest": view.progress.model_digest}
        if weights:
            write_private(weights, safetensors.numpy.save(publishing.certified_weights(view, keys)))
            return report(
                as_json, payload | {"weights": str(weights)}, f"Wrote {weights}. Its SHA-256 is the certified digest."
            )
        contract = publishing.publish(view, keys)
    anchored = (
        "A custom model has no decision contract; its digest is on the chain. Get its weights with --weights FILE."
    )
    report(
        as_json, payload | {"contract": contract}, f"Published task {view.id} at {contract}." if contract else anchored
    )
