"""Has Regression.sol train on a public dataset, and carries the result to another chain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fedledger.contracts.binding import artifact
from fedledger.contracts.chain import Chain, Signer
from fedledger.contracts.data import Regression
from fedledger.datasets.packing import BLOCK_ROWS, LARGEST, MOST_COLUMNS, Packed
from fedledger.datasets.sources import require_numbers
from fedledger.datasets.storing import CHUNK_BYTES, checked_table
from fedledger.decisions.contract import DecisionModel
from fedledger.decisions.engines.fixed_point import WAD
from fedledger.decisions.model_code import ModelCode, Provenance
from fedledger.progress import with_progress
from fedledger.protocol.decision import Floats
from fedledger.protocol.errors import BadInput, BadTable, CheckFailed, Reverted, TooLarge
from fedledger.protocol.task import Address
from fedledger.tables.missing_codes import missing_codes
from fedledger.tables.table import Column, Table

MOST_FEATURES = 50
TOLERANCE = 1e-4
"""Of the label's standard deviation: how far a converged model's predictions may lie from floating point's."""

_LEAST_PIVOT = 2.0**-30  # as in LeastSquares.sol


@dataclass(frozen=True)
class Fit:
    """A regression's `coefficients` by column and its `intercept`, in the data's units, and its `contract`."""

    coefficients: dict[str, float]
    intercept: float
    contract: Address
    transaction: str
    gas: int
    ridge: float
    steps: int
    error: float
    """The largest distance of a prediction from the exact solution's, in the label's standard deviations."""


def regress(
    regression: Regression, account: Signer, dataset: int, label: str, drop: Sequence[str] = (),
    *, ridge: float = 0, descend: bool = False, steps: int | None = None,
) -> Fit:  # fmt: skip
    """Descent takes as many steps as it needs to converge, unless `steps` is given."""
    table, packed = checked_table(regression.tables, regression.tables.record(dataset))
    columns = _chosen_columns(table, packed, label, drop)
    *features, target = (column.plain for column in columns)
    rows = np.column_stack(features)
    standardised = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    correlations = standardised.T @ standardised / len(table) + ridge / len(table) * np.eye(len(features))
    # The contract would refuse these too, but only after the gas for all the rows is spent.
    _require_independent(correlations, columns)
    steps = (steps or _steps_to_converge(correlations)) if descend else 0
    if _solving_gas(len(features), steps) > (most_gas := regression.chain.quote().most_gas):
        raise TooLarge(
            f"{steps:,} steps on {len(features)} features pass a transaction's gas. "
            "Use fewer `steps`, or the exact `solver`."
        )

    places = [[column.name for column in packed.columns].index(column.name) for column in columns]
    problem = (dataset, packed.rows, packed.described, places, round(ridge * WAD), steps)
    *batches, last = _batches(packed, places, most_gas, most_gas - _solving_gas(len(features), steps))
    moments, gas = b"", 0
    for batch in with_progress(batches, "Batches of rows summed"):
        receipt = regression.accumulate(len(places), moments, batch).send(account)
        moments, gas = regression.emitted(receipt)[0].args["moments"], gas + receipt.gas
    try:
        receipt = regression.fit(problem, moments, last).send(account)
    except Reverted as refusal:
        if refusal.name in ("ConstantColumn", "CollinearColumn"):
            raise _collinear(columns[refusal.arguments[0]]) from None
        raise

    model = DecisionModel(regression.chain, regression.emitted(receipt)[0].args["model"])
    intercept, *slopes = model.code.coefficients()
    exact = standardised @ np.linalg.solve(correlations, standardised.T @ (target - target.mean()) / len(table))
    error = float(np.abs(rows @ slopes + intercept - target.mean() - exact).max() / target.std())
    if error > TOLERANCE and (not descend or steps >= _steps_to_converge(correlations)):
        raise CheckFailed(
            f"Rounding to 28 bits moved the predictions of {model.address} by {error:.0e} of the label's "
            "spread. Remove outliers, or use `ridge`."
        )
    coefficients = {column.name: slope for column, slope in zip(columns, slopes, strict=False)}
    return Fit(coefficients, intercept, model.address, receipt.transaction, gas + receipt.gas, ridge, steps, error)


def carry(regression: Regression, transaction: str, target: Chain, account: Signer) -> Address:
    """Deploys a trained model's weights on another chain, in code that names where they were trained."""
    return DecisionModel.deploy_ungoverned(target, account, _as_copy(regression, transaction)).address


def require_same(regression: Regression, copy: DecisionModel) -> tuple[Address, str]:
    """The original's address and its training transaction, if the copy is the same engine with the same weights."""
    origin = copy.code.provenance
    if int(origin.registry, 16) or origin.task != regression.chain.id:
        raise CheckFailed(f"{copy.address} does not name chain {regression.chain.id} as the one where it was trained.")
    original = _trained(regression, transaction := f"0x{origin.model_digest.hex()}")
    if _as_copy(regression, transaction).runtime() != copy.chain.code(copy.address):
        raise CheckFailed(f"{copy.address} is not the model that transaction {transaction} trained. Do not use it.")
    return original.address, transaction


def _as_copy(regression: Regression, transaction: str) -> ModelCode:
    """With an engine of its own, since the one that the original shares is not on the other chain."""
    origin = Provenance(task=regression.chain.id, model_digest=bytes.fromhex(transaction.removeprefix("0x")))
    return replace(_trained(regression, transaction).code, engine_code=artifact("LinearModel").code, provenance=origin)


def _trained(regression: Regression, transaction: str) -> DecisionModel:
    receipt = regression.chain.receipt(transaction)
    fitted = [event for event in regression.emitted(receipt) if event.name == "Fitted"] if receipt else []
    if not fitted:
        raise CheckFailed(f"Transaction {transaction} trained no model on chain {regression.chain.id}.")
    return DecisionModel(regression.chain, fitted[0].args["model"])


def _chosen_columns(table: Table, packed: Packed, label: str, drop: Sequence[str]) -> list[Column]:
    """The features, then the label."""
    skipped = {table.column(name).name for name in (label, *drop)}
    columns = [*(column for column in table.columns.values() if column.name not in skipped), table.column(label)]
    if not 1 < len(columns) <= MOST_FEATURES + 1:
        raise TooLarge(
            f"A regression on the chain takes 1 to {MOST_FEATURES} features, and this one has {len(columns) - 1}."
        )
    for column in columns:
        require_numbers(table, column.name, LARGEST)
        if codes := missing_codes(column.plain):
            raise BadTable(
                f"Column {column.name!r} has {codes[0]}, a likely code for no value. Leave it out with `drop`."
            )
        if column.name not in [known.name for known in packed.columns]:
            raise TooLarge(
                f"Only the first {MOST_COLUMNS} columns of numbers can be trained on, and {column.name!r} comes later."
            )
        if not np.ptp(column.plain):
            raise BadTable(f"Column {column.name!r} is constant. Leave it out with `drop`.")
    return columns


def _require_independent(correlations: Floats, columns: list[Column]) -> None:
    remaining = correlations.copy()
    for index, row in enumerate(remaining):
        if row[index] < _LEAST_PIVOT:
            raise _collinear(columns[index])
        remaining -= np.outer(row, row) / row[index]


def _collinear(column: Column) -> BadInput:
    return BadTable(
        f"Column {column.name!r} is collinear with the columns before it. Leave it out with `drop`, or use `ridge`."
    )


def _steps_to_converge(correlations: Floats) -> int:
    rate = 1.9 / np.abs(correlations).sum(axis=1).max()
    slowest = max(0.9, 1 - rate * np.linalg.eigvalsh(correlations)[0])
    return min(2**32 - 1, math.ceil(math.log(TOLERANCE / 1000) / math.log(slowest)))


def _solving_gas(features: int, steps: int) -> int:
    """An upper bound, with the model's deployment."""
    return (
        1_200_000 + 25 * features**3 + 1800 * features**2 + steps.bit_length() * (36 * features**3 + 500 * features**2)
    )


def _batches(packed: Packed, places: list[int], most_gas: int, last_gas: int) -> list[list[bytes]]:
    """The last goes with the solving, and is empty if there is no room for it."""
    blocks = [b"".join(parts) for parts in zip(*(packed.columns[place].blocks for place in places), strict=True)]
    block_gas, moments_bytes = len(places) * (35_000 + 1800 * len(places)), 16 * len(places) * (len(places) + 5)
    size = max(1, min(most_gas * 3 // 4 // block_gas, (CHUNK_BYTES - moments_bytes) // (4 * BLOCK_ROWS * len(places))))
    batches = [blocks[at : at + size] for at in range(0, len(blocks), size)]
    fits = (
        len(batches[-1]) * block_gas < last_gas
        and sum(map(len, batches[-1])) + moments_bytes + 96 * len(packed.columns) < CHUNK_BYTES
    )
    return batches if fits else [*batches, []]
