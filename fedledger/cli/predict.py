import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

import fedledger
from fedledger.cli.access import opened
from fedledger.cli.options import (
    DEFAULT_HOME,
    Code,
    HomePath,
    Json,
    PasswordFile,
    Sheet,
)
from fedledger.cli.output import note, report, write_csv

ModelFile = Annotated[Path | None, typer.Option("--model", help="What `export` wrote, in place of a home.")]
ModelsTask = Annotated[int | None, typer.Option(min=1, show_default="that of the latest model")]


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
    model_file: ModelFile = None,
    code: Code = None,
    task: ModelsTask = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Print a model's decision for each row, as CSV. Locally it gives the contract's answer bit for bit."""
    with _model(model_file, code, task, home, password_file) as model:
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
    file: Annotated[Path, typer.Argument(help="model.zip, model.onnx, coefficients.csv or curves.svg.")],
    model_file: ModelFile = None,
    task: ModelsTask = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Write a certified model as one file, which predicts with no home, chain or network."""
    if model_file:
        (model := fedledger.load(model_file)).save(file)
        task = model.task
    else:
        task = opened(fedledger.Participant, home, password_file).export_model(file, task)
    done = f"Wrote the model of task {task} to {file}. The file cannot know of a later suspension or revocation."
    report(as_json, {"task": task, "file": file}, done)


def serve(
    model_file: ModelFile = None,
    task: ModelsTask = None,
    port: Annotated[int, typer.Option(min=0, max=65_535)] = 8790,
    host: Annotated[str, typer.Option(help="Another address than loopback lets other machines ask.")] = "127.0.0.1",
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
) -> None:
    """Answer rows over HTTP, at POST /predict. /openapi.json describes the columns."""
    with (
        _model(model_file, None, task, home, password_file) as model,
        model.serve(port=port, host=host) as url,
        suppress(KeyboardInterrupt),
    ):
        caution = " A file cannot know of a later suspension or revocation." * bool(model_file)
        report(False, None, f"The model of task {model.task} answers at {url}predict. Ctrl-C stops it.{caution}")
        threading.Event().wait()


@contextmanager
def _model(
    file: Path | None, code: Path | None, task: int | None, home: Path, password_file: Path | None
) -> Iterator[fedledger.Model]:
    if file:
        yield fedledger.load(file, code=code)
    else:
        with opened(fedledger.Participant, home, password_file) as participant:
            yield participant.model(task, code=code)
