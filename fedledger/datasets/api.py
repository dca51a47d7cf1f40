"""The dataset commands, as a class."""

import re
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from fedledger.arguments import Names, PathLike, as_names
from fedledger.contracts.chain import Chain
from fedledger.datasets import regressing, screening, storing
from fedledger.datasets.sources import as_numbers
from fedledger.decisions.contract import DecisionModel
from fedledger.files import read_file
from fedledger.participant.session import Session
from fedledger.progress import notify, reporting_to
from fedledger.protocol.errors import BadKey, BadOption, NotFound
from fedledger.protocol.task import Address
from fedledger.runtime import keys as key_files
from fedledger.runtime.addresses import checked_address
from fedledger.runtime.connection import Connection
from fedledger.runtime.keys import Keys
from fedledger.sandbox import sandbox
from fedledger.tables.reading import Rows, as_table


@dataclass(frozen=True)
class DatasetCheck:
    """A public `dataset` whose file and packed numbers agree: so many `rows` of these `columns`."""

    dataset: int
    rows: int
    columns: list[str]


@dataclass(frozen=True)
class Copy:
    """A `contract` on chain `chain_id` that is the model at `original`, which a `transaction` trained."""

    contract: Address
    chain_id: int
    original: Address
    transaction: str


@dataclass(frozen=True)
class Screen:
    """The `contract` that screens a `dataset`, if any, and its `rates` on held-out rows."""

    dataset: int
    contract: Address | None
    rates: dict[str, float]


@dataclass(frozen=True)
class Appended:
    """How many records were `appended`, and the numbers in the table of the `refused_rows`."""

    appended: int
    refused_rows: list[int]


class Datasets(Session):
    """Tamper-proof tables, and regression trained by a contract.

    Example:
        with fedledger.Datasets("analyst") as datasets:
            stored = datasets.put("houses.csv", public=True)
            slopes = datasets.regress(stored.dataset, "price").coefficients
    """

    def put(
        self,
        data: PathLike | pd.DataFrame,
        *,
        public: bool = False,
        readers: Names | None = None,
        sheet: str | None = None,
    ) -> storing.Stored:
        """Stores a table encrypted in IPFS, with a salted commitment on the chain. A new home gets an embedded network.

        A private table needs a key under a password, which a new home is given.

        Args:
            data: A file's path, or a DataFrame, which is stored as CSV.
            public: Whether to write the table itself to the chain, for all to read for ever.
            readers: The addresses of participants who may also read a private table.
            sheet: Which sheet of a public workbook contracts train on.
        """
        if isinstance(data, pd.DataFrame):
            name, content = "DataFrame.csv", data.to_csv(index=False).encode()
        else:
            name, content = str(data), read_file(Path(data), storing.limit_for(public))
        accounts = [checked_address(text) for text in as_names(readers)]
        with reporting_to(self._on_progress), self._opened_to_put(public) as (connection, keys):
            tables = connection.regression.tables
            if public:
                stored = storing.put_public(tables, keys.account, content, name, sheet)
                notify(f"{name} is now public: anyone can read it from the chain, for ever, and nobody can delete it.")
                return stored
            if unknown := [account for account in accounts if not connection.identity(account).encryption_key]:
                raise NotFound(f"{unknown[0]} has not registered, so it has no encryption key.")
            return storing.put_private(tables, connection.store, keys, content, connection.recipients(*accounts))

    def get(self, dataset: int) -> bytes:
        """Returns a dataset's bytes, once they match its commitment.

        Args:
            dataset: Its number.
        """
        with self._connected() as connection:
            record = connection.regression.tables.record(dataset)
            if record.chunks:
                return storing.get_public(connection.regression.tables, record)
            return storing.get_private(record, connection.store, self._keys)

    def check(self, dataset: int) -> DatasetCheck:
        """Raises CheckFailed unless a public dataset's file and the numbers on which contracts train agree.

        Args:
            dataset: Its number.
        """
        with self._connected() as connection:
            tables = connection.regression.tables
            _, packed = storing.checked_table(tables, tables.record(dataset))
        return DatasetCheck(dataset, packed.rows, [column.name for column in packed.columns])

    def regress(
        self,
        dataset: int,
        label: str,
        *,
        drop: Names | None = None,
        solver: Literal["exact", "descent"] = "exact",
        steps: int | None = None,
        ridge: float = 0,
    ) -> regressing.Fit:
        """Has a contract train linear regression on a public dataset, and deploy it as a decision contract.

        Args:
            dataset: Its number.
            label: The column to predict.
            drop: Columns to leave out.
            solver: "exact", or gradient "descent".
            steps: Of descent. By default enough to converge.
            ridge: Ridge's alpha, on standardised features, from 0 to 1e9.
        """
        if solver not in ("exact", "descent") or not 0 <= ridge <= 1e9:
            raise BadOption("`solver` must be exact or descent, and `ridge` from 0 to 1e9.")
        if steps is not None and (solver == "exact" or not 0 < steps < 2**32):
            raise BadOption("`steps` needs descent as `solver`, and must be from 1 to 4,294,967,295.")
        with self._signing() as (connection, keys):
            if appended := connection.regression.tables.record(dataset).records:
                what = f"The {appended} records appended to dataset {dataset}"
                notify(f"{what} are not part of its table, and are not trained on.", warning=True)
            fit = regressing.regress(
                connection.regression, keys.account, dataset, label, as_names(drop),
                ridge=ridge, descend=solver == "descent", steps=steps,
            )  # fmt: skip
            if fit.error > regressing.TOLERANCE:
                distance = f"up to {fit.error:.1e} of the label's spread from the exact solution's"
                notify(f"After {fit.steps:,} steps, predictions are {distance}.", warning=True)
            return fit

    def publish(self, transaction: str, rpc_url: str) -> Copy:
        """Deploys a model that was trained on this home's chain on another one, naming its source.

        Args:
            transaction: The one that `regress` gave.
            rpc_url: A node of the other chain.
        """
        if not re.fullmatch(r"0x[0-9a-fA-F]{64}", transaction):
            raise BadOption(f"{transaction!r} is not a transaction's hash, which is 0x and 64 hex digits.")
        with self._signing() as (connection, keys):
            keys.require_fit_for((target := Chain.at(rpc_url)).id)
            copy = DecisionModel(target, regressing.carry(connection.regression, transaction, target, keys.account))
            return Copy(copy.address, target.id, *regressing.require_same(connection.regression, copy))

    def compare(self, contract: str, rpc_url: str) -> Copy:
        """Raises CheckFailed unless a contract on another chain is the model that was trained on this home's chain.

        Args:
            contract: Its address there.
            rpc_url: A node of the other chain.
        """
        with self._connected() as connection:
            copy = DecisionModel(Chain.at(rpc_url), checked_address(contract))
            return Copy(copy.address, copy.chain.id, *regressing.require_same(connection.regression, copy))

    def screen(self, dataset: int, label: str | None, *, model: Literal["svm", "mlp"] = "svm") -> Screen:
        """Trains a model to recognise flipped labels in a public dataset, and lets it decide what is appended.

        Args:
            dataset: Its number.
            label: The column whose flips to recognise. With None, the screen is removed.
            model: "svm" or "mlp".
        """
        if model not in ("svm", "mlp"):
            raise BadOption(f"`model` must be svm or mlp, and is {model!r}.")
        with self._signing() as (connection, keys):
            return Screen(
                dataset, *screening.set_screen(connection.regression.tables, keys.account, dataset, label, model)
            )

    def append(self, dataset: int, data: Rows, *, sheet: str | None = None) -> Appended:
        """Appends rows to a public dataset, for ever, but for those that its screen refuses.

        Args:
            dataset: Its number.
            data: A DataFrame or a path.
            sheet: Which sheet of a workbook.
        """
        rows = as_numbers(as_table(data, sheet))
        with self._signing() as (connection, keys):
            tables = connection.regression.tables
            refused = screening.append(tables, keys.account, tables.record(dataset), rows)
        return Appended(len(rows) - len(refused), refused)

    def records(self, dataset: int) -> pd.DataFrame:
        """Returns the records that were appended to a public dataset.

        Args:
            dataset: Its number.
        """
        with self._connected() as connection:
            tables = connection.regression.tables
            record = tables.record(dataset)
            names = screening.column_names(tables, record)
            return pd.DataFrame(screening.appended(tables, record), columns=names)

    def _opened_to_put(self, public: bool) -> AbstractContextManager[tuple[Connection, Keys]]:
        home = self._home
        if not public and not home.key_file.exists():
            self._keys = key_files.create(home, self._password)
            notify(f"Made a key under that password. Back up {home.key_file}: only it opens the table.")
        if not public and self._keys.development:
            raise BadKey(
                f"The key in {home.path} is stored with no password, so it cannot guard a private table. "
                "Use another `home`, or give it one with `fedledger keys password`."
            )
        if home.consortium_file.exists():
            return self._signing()
        return sandbox(home, self._keys if home.key_file.exists() else None)
