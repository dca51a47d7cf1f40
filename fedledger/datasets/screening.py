"""Appending records to a public dataset, and a model that keeps out those whose label looks flipped."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from fedledger.contracts.chain import Signer
from fedledger.contracts.data import DatasetRecord, Datasets, head_of
from fedledger.datasets.packing import LARGEST
from fedledger.datasets.sources import require_numbers
from fedledger.datasets.storing import checked_table
from fedledger.decisions.contract import DecisionModel
from fedledger.decisions.engines.fixed_point import WAD, big_ints, pack_words, to_wad
from fedledger.decisions.model_code import ModelCode
from fedledger.progress import with_progress
from fedledger.protocol.decision import Floats
from fedledger.protocol.errors import BadTable, CheckFailed, NotAllowed, Reverted
from fedledger.protocol.task import NO_ADDRESS, Address
from fedledger.tables.table import Table

FLIPPED_SHARE = 0.33

_MOST_ROWS = 3000  # an SVM keeps up to all of them, and a prediction must fit a transaction
_LEAST_ROWS = 50


@dataclass(frozen=True)
class Detector:
    model: Any
    """A scikit-learn pipeline over a record's columns, the label among them; a score above zero means flipped."""
    test_rows: Floats
    test_flipped: Any

    def rates(self) -> dict[str, float]:
        refused = self.model.predict(self.test_rows)
        return {
            "accuracy": float((refused == self.test_flipped).mean()),
            "flips_caught": float(refused[self.test_flipped].mean()),
            "clean_refused": float(refused[~self.test_flipped].mean()),
        }


def train_detector(table: Table, label: str, family: str, seed: int = 0) -> Detector:
    """Flips a third of the labels, learns on four fifths of the rows to tell which, and keeps the rest to test on."""
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    names, rng = [column.name for column in table.columns.values()], np.random.default_rng(seed)
    rows, place = (
        _numbers(table, names)[rng.permutation(len(table))[:_MOST_ROWS]],
        names.index(table.column(label).name),
    )
    classes, indices = np.unique(rows[:, place], return_inverse=True)
    if len(rows) < _LEAST_ROWS or not 2 <= len(classes) <= 20:
        raise BadTable(
            f"A screen needs {_LEAST_ROWS} rows and 2 to 20 classes; {table.name} has {len(table)} and {len(classes)}."
        )
    flipped = rng.permutation(len(rows)) < round(FLIPPED_SHARE * len(rows))
    rows[:, place] = classes[(indices + flipped * rng.integers(1, len(classes), len(rows))) % len(classes)]
    cut = len(rows) * 4 // 5
    model = SVC() if family == "svm" else MLPClassifier((5, 2), max_iter=1000, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        return Detector(
            make_pipeline(StandardScaler(), model).fit(rows[:cut], flipped[:cut]), rows[cut:], flipped[cut:]
        )


def set_screen(
    datasets: Datasets, account: Signer, dataset: int, label: str | None, family: str
) -> tuple[Address | None, dict[str, float]]:
    """The screen's address and its rates; with no label, the dataset's screen is removed."""
    from fedledger.decisions import estimators

    record = datasets.record(dataset)
    if record.owner != account.address:
        raise NotAllowed(f"Only {record.owner}, who put dataset {dataset}, may set its screen.")
    if label is None:
        datasets.set_screen(dataset, NO_ADDRESS).send(account)
        return None, {}
    detector = train_detector(checked_table(datasets, record)[0], label, family)
    # Support vectors are rows, and these rows are public already.
    code = ModelCode.encode(estimators.decision_function(*estimators.split(detector.model), True))
    contract = DecisionModel.deploy_ungoverned(datasets.chain, account, code)
    datasets.set_screen(dataset, contract.address).send(account)
    return contract.address, detector.rates()


def append(datasets: Datasets, account: Signer, record: DatasetRecord, new: Table) -> list[int]:
    """Returns the file's numbers of the rows that the screen refused."""
    rows, refused = _numbers(new, column_names(datasets, record)), []
    records = list(zip(big_ints(to_wad(rows)).tolist(), new.origins, strict=True))
    for numbers, (_, line) in with_progress(records, "Records offered"):
        try:
            datasets.append(record.id, numbers).send(account)
        except Reverted as refusal:
            if refusal.name not in ("RecordRefused", "OutOfRange"):
                raise
            refused.append(int(line))
    return refused


def appended(datasets: Datasets, record: DatasetRecord) -> list[list[float]]:
    events = datasets.events(record.created_block, datasets.chain.block_number(), record.id, ["RecordAppended"])
    rows = [event.args["record"] for event in events[: record.records]]
    if head_of(map(pack_words, rows)) != record.records_head:
        raise CheckFailed(
            f"This node's logs do not hold the records to which dataset {record.id} commits. Ask another."
        )
    return [[float(f"{wad / WAD:.15g}") for wad in row] for row in rows]


def column_names(datasets: Datasets, record: DatasetRecord) -> list[str]:
    if not record.width:
        raise NotAllowed(f"Dataset {record.id} takes no records: only a public table with a number in every cell does.")
    return [column.name for column in checked_table(datasets, record)[0].columns.values()]


def _numbers(table: Table, names: list[str]) -> Floats:
    for name in names:
        require_numbers(table, name, LARGEST)
    return np.column_stack([table.column(name).plain for name in names])
