from pathlib import Path
from typing import Annotated

import typer

import fedledger
from fedledger.cli.access import opened
from fedledger.cli.options import (
    DEFAULT_HOME,
    HomePath,
    Json,
    Sheet,
    Task,
)
from fedledger.cli.output import note, report, write_csv


def predict(
    file: Annotated[Path, typer.Argument(help="A table with the task's columns; the label may be absent.")],
    on_chain: Annotated[
        bool, typer.Option("--on-chain", help="Ask the contract, which shows the rows to the node.")
    ] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Add each column's contribution to the score.")] = False,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Copy a column through. May be repeated.")
    ] = None,
    sheet: Sheet = None,
    model_file: Annotated[Path | None, typer.Option("--model", help="What `export` wrote, in place of a home.")] = None,
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Print a published model's decision for each row, as CSV. Locally it gives the contract's answer bit for bit."""
    with opened(fedledger.Participant, home) as participant:
        model = fedledger.load(model_file) if model_file else participant.model(task)
        answers = model.answer(file, on_chain=on_chain, explain=explain, keep=keep, sheet=sheet)
    note(*answers.notes)
    columns = {
        str(name): column.astype(object).where(column.notna(), None).tolist() for name, column in answers.table.items()
    }
    rows = zip(*columns.values(), strict=True)
    if as_json:
        lines = [dict(zip(columns, row, strict=True)) for row in rows]
        report(
            True, {"task": model.task, "contract": model.contract, "predictions": columns["prediction"], "rows": lines}
        )
    else:
        write_csv(columns, rows)
    if answers.refused:
        note(f"{answers.refused:,} of {len(answers.table):,} rows cannot be answered; the column warning says why.")
        raise typer.Exit(1)


def verify(
    contract: Annotated[str, typer.Argument(metavar="ADDRESS")],
    rpc_url: Annotated[str | None, typer.Option(help="With --registry, for someone who has no home.")] = None,
    registry: Annotated[str | None, typer.Option(metavar="ADDRESS", help="The consortium's model registry.")] = None,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Check that the code at an address is a model that the consortium's auditor certified."""
    found = fedledger.verify(contract, home=home, rpc_url=rpc_url, registry=registry)
    report(
        as_json,
        found,
        f"{found.contract} is the certified model of task {found.task}, digest {found.model_digest}.",
        f"It is {found.status}." + (f" Its successor is {found.successor}." if found.successor else ""),
    )


def export(
    file: Annotated[Path, typer.Argument(help="Such as model.zip.")],
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Write a published model as one file, with which `predict --model` needs no home, chain or network."""
    model = opened(fedledger.Participant, home).model(task)
    model.save(file)
    done = f"Wrote the model of task {model.task} to {file}. The file cannot know of a later suspension."
    report(as_json, {"task": model.task, "file": file}, done)
