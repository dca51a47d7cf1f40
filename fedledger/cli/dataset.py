import re
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from fedledger.cli.options import DEFAULT_HOME, Drop, HomePath, Json, PasswordFile, address, group
from fedledger.cli.output import note, report, table, write_csv
from fedledger.protocol.errors import BadInput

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
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Store a table encrypted in IPFS, with a salted commitment on the chain. A new home gets an embedded network."""
    from fedledger.cli.access import signing
    from fedledger.datasets import storing
    from fedledger.files import read_file
    from fedledger.runtime.home import Home
    from fedledger.sandbox import sandbox

    read_file(file, storing.MAX_PUBLIC_BYTES if public else storing.MAX_PRIVATE_BYTES)
    opened = signing(home, password_file) if Home(home).consortium_file.exists() else sandbox(Home(home))
    with opened as (connection, keys):
        datasets = connection.regression.datasets
        if public:
            stored = storing.put_public(datasets, keys.account, file)
            note(f"{file} is now public: anyone can read it from the chain, for ever, and nobody can delete it.")
        else:
            readers = {account: connection.identity(account).encryption_key for account in map(address, reader or ())}
            if unknown := [account for account, key in readers.items() if not key]:
                raise BadInput(f"{unknown[0]} has not registered, so it has no encryption key.")
            stored = storing.put_private(datasets, connection.store, keys, file, list(readers.values()))
    report(as_json, vars(stored) | {"public": public}, f"Stored as dataset {stored.dataset}, for {stored.gas:,} gas.")


@app.command()
def get(dataset: Dataset, home: HomePath = DEFAULT_HOME, password_file: PasswordFile = None) -> None:
    """Write a dataset's bytes to standard output, once they match its commitment."""
    from fedledger.cli.access import connected, unlock
    from fedledger.datasets import storing

    with connected(home) as connection:
        record = connection.regression.datasets.record(dataset)
        if record.chunks:
            content = storing.get_public(connection.regression.datasets, record)
        else:
            content = storing.get_private(record, connection.store, unlock(home, password_file))
    sys.stdout.buffer.write(content)


@app.command()
def check(dataset: Dataset, home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Check that a public dataset's file and the numbers on which contracts train agree. It needs no key."""
    from fedledger.cli.access import connected
    from fedledger.datasets import storing

    with connected(home) as connection:
        _, packed = storing.checked_table(
            connection.regression.datasets, connection.regression.datasets.record(dataset)
        )
    names = [column.name for column in packed.columns]
    agreed = (
        f"The file of dataset {dataset} and its packed numbers agree: {packed.rows:,} rows of {len(names)} columns."
    )
    report(as_json, {"dataset": dataset, "rows": packed.rows, "columns": names}, agreed)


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
    from fedledger.cli.access import signing
    from fedledger.datasets import regressing

    if steps and solver == "exact":
        raise BadInput("--steps needs --solver descent.")
    with signing(home, password_file) as (connection, keys):
        if appended := connection.regression.datasets.record(dataset).records:
            note(
                f"The {appended} records appended to dataset {dataset} are not part of its table, and are "
                "not trained on."
            )
        fit = regressing.regress(
            connection.regression,
            keys.account,
            dataset,
            label,
            drop or (),
            ridge=ridge,
            descend=solver == "descent",
            steps=steps,
        )
    if fit.error > regressing.TOLERANCE:
        note(
            f"After {fit.steps:,} steps, predictions are up to {fit.error:.1e} of the label's spread from the "
            "exact solution's."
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
    from fedledger.cli.access import signing
    from fedledger.contracts.chain import Chain
    from fedledger.datasets import regressing

    if not re.fullmatch(r"0x[0-9a-fA-F]{64}", transaction):
        raise BadInput(f"{transaction!r} is not a transaction's hash, which is 0x and 64 hex digits.")
    with signing(home, password_file) as (connection, keys):
        keys.require_fit_for((target := Chain.at(rpc_url)).id)
        contract = regressing.carry(connection.regression, transaction, target, keys.account)
    report(as_json, {"contract": contract, "chain_id": target.id}, f"It decides at {contract} on chain {target.id}.")


@app.command()
def compare(
    contract: Annotated[str, typer.Argument(metavar="ADDRESS")],
    rpc_url: OtherChain,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Check that a contract on another chain is the model that was trained on this home's chain."""
    from fedledger.cli.access import connected
    from fedledger.contracts.chain import Chain
    from fedledger.datasets import regressing
    from fedledger.decisions.contract import DecisionModel

    with connected(home) as connection:
        original, transaction = regressing.require_same(
            connection.regression, DecisionModel(Chain.at(rpc_url), address(contract))
        )
    same = f"{contract} is the same model as {original}, which transaction {transaction} trained."
    report(as_json, {"contract": contract, "original": original, "transaction": transaction}, same)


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
    from fedledger.cli.access import signing
    from fedledger.datasets import screening

    if off == bool(label):
        raise BadInput("Give either --label or --off.")
    with signing(home, password_file) as (connection, keys):
        contract, rates = screening.set_screen(connection.regression.datasets, keys.account, dataset, label, family)
    lines = [f"Dataset {dataset} has no screen."]
    if contract:
        measured = (
            f"On held-out rows it caught {rates['flips_caught']:.0%} of flips and refused "
            f"{rates['clean_refused']:.0%} of clean records."
        )
        lines = [f"{contract} now screens dataset {dataset}.", measured]
    report(as_json, {"dataset": dataset, "contract": contract, **rates}, *lines)


@app.command()
def append(
    dataset: Dataset,
    file: Path,
    home: HomePath = DEFAULT_HOME,
    password_file: PasswordFile = None,
    as_json: Json = False,
) -> None:
    """Append a table's rows to a public dataset, for ever. The status is 1 if its screen refuses any."""
    from fedledger.cli.access import signing
    from fedledger.datasets import screening
    from fedledger.tables.reading import read_table

    rows = read_table(file)
    with signing(home, password_file) as (connection, keys):
        datasets = connection.regression.datasets
        refused = screening.append(datasets, keys.account, datasets.record(dataset), rows)
    lines = [f"Appended {len(rows) - len(refused)} records.", *(f"The screen refused row {row}." for row in refused)]
    report(as_json, {"appended": len(rows) - len(refused), "refused_rows": refused}, *lines)
    raise typer.Exit(int(bool(refused)))


@app.command()
def records(dataset: Dataset, home: HomePath = DEFAULT_HOME) -> None:
    """Print the records that were appended to a public dataset, as CSV."""
    from fedledger.cli.access import connected
    from fedledger.datasets import screening

    with connected(home) as connection:
        record = connection.regression.datasets.record(dataset)
        write_csv(
            screening.column_names(connection.regression.datasets, record),
            screening.appended(connection.regression.datasets, record),
        )
