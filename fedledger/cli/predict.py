from pathlib import Path
from typing import Annotated, Any

import typer

from fedledger.cli.options import DEFAULT_HOME, HomePath, Json, Task, address
from fedledger.cli.output import note, report, write_csv
from fedledger.protocol.errors import BadInput


def predict(
    file: Annotated[Path, typer.Argument(help="A table with the task's columns; the label may be absent.")],
    on_chain: Annotated[
        bool, typer.Option("--on-chain", help="Ask the contract, which shows the rows to the node.")
    ] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Add each column's contribution to the score.")] = False,
    task: Task = None,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Print a published model's decision for each row, as CSV. Locally it gives the contract's answer bit for bit."""
    from fedledger.cli.access import reading
    from fedledger.predicting.model import Predictor
    from fedledger.tables.reading import read_table

    rows = read_table(file)
    with reading(home, task) as view:
        predictor = Predictor(view)
        answers = predictor.answer(rows, on_chain)
        note(*predictor.notes(rows))
    columns: dict[str, list[Any]] = {"prediction": answers.predictions}
    columns |= {"score": answers.scores} if predictor.schema.label.classes else {}
    columns |= predictor.explain(rows) if explain else {}
    if as_json:
        lines = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        return report(
            True,
            {
                "task": view.id,
                "contract": predictor.contract.address,
                "predictions": answers.predictions,
                "rows": lines,
            },
        )
    write_csv(columns, zip(*columns.values(), strict=True))


def verify(
    contract: Annotated[str, typer.Argument(metavar="ADDRESS")],
    rpc_url: Annotated[str | None, typer.Option(help="With --registry, for someone who has no home.")] = None,
    registry: Annotated[str | None, typer.Option(metavar="ADDRESS", help="The consortium's model registry.")] = None,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Check that the code at an address is a model that the consortium's auditor certified."""
    from contextlib import ExitStack

    from fedledger.cli.access import connected
    from fedledger.contracts.chain import Chain
    from fedledger.contracts.governance import ModelRegistry
    from fedledger.decisions.contract import DecisionModel, require_certified

    if bool(rpc_url) != bool(registry):
        raise BadInput("Give both --rpc-url and --registry, or neither.")
    with ExitStack() as stack:
        if rpc_url and registry:
            trusted = ModelRegistry(Chain.at(rpc_url), address(registry))
        else:
            trusted = stack.enter_context(connected(home)).ledger.registry
        model = DecisionModel(trusted.chain, address(contract))
        origin, status, successor = require_certified(model, trusted), model.status().words, model.successor()
    report(
        as_json,
        {
            "contract": model.address,
            "task": origin.task,
            "model_digest": origin.model_digest,
            "status": status,
            "successor": successor,
        },
        f"{model.address} is the certified model of task {origin.task}, digest {origin.model_digest.hex()}.",
        f"It is {status}." + (f" Its successor is {successor}." if successor else ""),
    )
