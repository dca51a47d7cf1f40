import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

import fedledger
from fedledger.cli.access import opened
from fedledger.cli.options import (
    DEFAULT_HOME,
    Drop,
    HomePath,
    Json,
    PasswordFile,
    Sheet,
    group,
)
from fedledger.cli.output import report, table, write_csv

app = group("Tamper-proof tables, and regression trained by a contract.")
Dataset = Annotated[int, typer.Argument(metavar="ID", min=0, max=2**64)]
Label = Annotated[str, typer.Option(metavar="COL", help="The column to predict.")]
OtherChain = Annotated[str, typer.Option("--rpc-url", help="A node of the other chain.")]


@app.command()
def put(
    file: Path,
    public: Annotated[
        bool, typer.Option("--public", help="Write the table itself to the chain, for all to read for ever.")
    ] = False,
    reader: Annotated[
        list[str] | None, typer.Option(metavar="ADDRESS", help="A participant who may also read a private table.")
    ] = None,
    sheet: Sheet = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Store a table encrypted in IPFS, with a salted commitment on the chain. A new home gets an embedded network."""
    stored = opened(fedledger.Datasets, home, password_file).put(file, public=public, readers=reader, sheet=sheet)
    report(as_json, vars(stored) | {"public": public}, f"Stored as dataset {stored.dataset}, for {stored.gas:,} gas.")


@app.command()
def get(dataset: Dataset, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None) -> None:
    """Write a dataset's bytes to standard output, once they match its commitment."""
    sys.stdout.buffer.write(opened(fedledger.Datasets, home, password_file).get(dataset))


@app.command()
def check(dataset: Dataset, home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Check that a public dataset's file and the numbers on which contracts train agree. It needs no key."""
    found = opened(fedledger.Datasets, home).check(dataset)
    size = f"{found.rows:,} rows of {len(found.columns)} columns"
    report(as_json, found, f"The file of dataset {dataset} and its packed numbers agree: {size}.")


@app.command()
def regress(
    dataset: Dataset,
    label: Label,
    drop: Drop = None,
    solver: Literal["exact", "descent"] = "exact",
    steps: Annotated[int | None, typer.Option(min=1, max=2**32 - 1, show_default="enough to converge")] = None,
    ridge: Annotated[float, typer.Option(min=0, max=1e9, help="Ridge's alpha, on standardised features.")] = 0,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Have a contract train linear regression on a public dataset, and deploy it as a decision contract."""
    fit = opened(fedledger.Datasets, home, password_file).regress(
        dataset, label, drop=drop, solver=solver, steps=steps, ridge=ridge
    )
    rows = [(name, f"{value:.9g}") for name, value in (*fit.coefficients.items(), ("(intercept)", fit.intercept))]
    trained = f"Trained in transaction {fit.transaction}" + (f", with a ridge of {ridge:g}" if ridge else "")
    report(as_json, fit, *table(rows), f"{trained}, for {fit.gas:,} gas in all.", f"It decides at {fit.contract}.")


@app.command()
def publish(
    transaction: Annotated[str, typer.Argument(help="The one that `regress` printed.")],
    rpc_url: OtherChain,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Deploy a model that was trained on this home's chain on another one, naming its source."""
    copy = opened(fedledger.Datasets, home, password_file).publish(transaction, rpc_url)
    report(as_json, copy, f"It decides at {copy.contract} on chain {copy.chain_id}.")


@app.command()
def compare(
    contract: Annotated[str, typer.Argument(metavar="ADDRESS")],
    rpc_url: OtherChain,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Check that a contract on another chain is the model that was trained on this home's chain."""
    copy = opened(fedledger.Datasets, home).compare(contract, rpc_url)
    report(
        as_json, copy, f"{contract} is the same model as {copy.original}, which transaction {copy.transaction} trained."
    )


@app.command()
def screen(
    dataset: Dataset,
    label: Annotated[str | None, typer.Option(metavar="COL", help="The column whose flips to recognise.")] = None,
    family: Annotated[Literal["svm", "mlp"], typer.Option("--model")] = "svm",
    off: Annotated[bool, typer.Option("--off", help="Accept every record again.")] = False,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Train a model on a public dataset to recognise flipped labels, and let it decide which records are appended."""
    if off == bool(label):
        raise fedledger.BadOption("Give either --label or --off.")
    found = opened(fedledger.Datasets, home, password_file).screen(dataset, label, model=family)
    lines = [f"Dataset {dataset} has no screen."]
    if rates := found.rates:
        measured = (
            f"caught {rates['flips_caught']:.0%} of flips and refused {rates['clean_refused']:.0%} of clean records"
        )
        lines = [f"{found.contract} now screens dataset {dataset}.", f"On held-out rows it {measured}."]
    report(as_json, {"dataset": dataset, "contract": found.contract, **rates}, *lines)


@app.command()
def append(
    dataset: Dataset,
    file: Path,
    sheet: Sheet = None,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Append a table's rows to a public dataset, for ever. The status is 1 if its screen refuses any."""
    done = opened(fedledger.Datasets, home, password_file).append(dataset, file, sheet=sheet)
    refusals = (f"The screen refused row {row}." for row in done.refused_rows)
    report(as_json, done, f"Appended {done.appended} records.", *refusals)
    raise typer.Exit(int(bool(done.refused_rows)))


@app.command()
def records(dataset: Dataset, home: HomePath = DEFAULT_HOME) -> None:
    """Print the records that were appended to a public dataset, as CSV."""
    found = opened(fedledger.Datasets, home).records(dataset)
    write_csv(found.columns, found.to_numpy().tolist())
