"""A published model's decisions on a table, in the table's own words."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fedledger.arguments import Names, PathLike, as_names
from fedledger.decisions.engines.fixed_point import BigInts, OutOfRange
from fedledger.decisions.model_code import from_wad
from fedledger.models import metrics
from fedledger.models.explaining import contributions
from fedledger.models.families import family_of
from fedledger.predicting.model_file import Published, read_model_file, write_model_file
from fedledger.predicting.rows import AskedRows, asked_rows
from fedledger.progress import notify
from fedledger.protocol.decision import Floats
from fedledger.protocol.errors import BadOption, UnsupportedModel
from fedledger.tables.reading import Rows, as_table


@dataclass(frozen=True)
class Answers:
    """What `predict` prints: a `table` with a line for each row, `notes`, and how many rows were `refused`."""

    table: pd.DataFrame
    notes: list[str]
    refused: int


class Model:
    """A published model. It answers on this machine, with the same integers as its contract.

    Each method takes a DataFrame or a table's path, and finds the columns by name, in any order. The model does not
    ask the chain again, so it cannot know that an auditor has since suspended it.
    A row that is empty or impossible raises BadTable, but for `answer`, which gives each row's refusal or warning.

    Example:
        model = fedledger.load("model.zip")
        classes = model.predict("new-patients.csv")
        why = model.explain("new-patients.csv")

    Attributes:
        task: The number of the task that trained it.
        contract: The address of its decision contract.
        schema: Its label and columns.
    """

    def __init__(self, published: Published, ask_contract: Callable[[Floats], BigInts] | None = None) -> None:
        self._published, self._ask_contract = published, ask_contract
        self.task = published.code.provenance.task
        self.contract = published.card.contract
        self.schema = published.card.spec.data

    @property
    def classes(self) -> NDArray[Any]:
        """In the order of `predict_proba`'s columns. Whole numbers, and True and False, come back as such."""
        names = self.schema.label.classes
        if set(names) == {"False", "True"}:
            return np.array([name == "True" for name in names])
        if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names):
            return np.array(list(map(int, names)))
        return np.array(names, dtype=object)

    def predict(self, rows: Rows, *, on_chain: bool = False) -> NDArray[Any]:
        """Returns each row's class, or its number.

        Args:
            rows: A DataFrame or a path. The label may be absent.
            on_chain: Whether to ask the contract, which shows the rows to the node.
        """
        answers = metrics.answers(self._scores(self._answerable(rows), on_chain), self.schema.label)
        return self.classes[answers] if self.schema.label.classes else answers

    def predict_proba(self, rows: Rows) -> Floats:
        """Returns a probability for each row and class, from the scores as trained. They are not calibrated.

        A regression has none, and nor has an SVM, whose scores are margins.

        Args:
            rows: A DataFrame or a path.
        """
        label = self.schema.label
        if not (label.classes and family_of(self._published.card.spec).SCORES_ARE_LOG_ODDS):
            raise UnsupportedModel("This model's scores are not log-odds of classes, so it gives no probabilities.")
        scores = self._scores(self._answerable(rows))
        # Training with class weights multiplies each class's odds by its weight.
        logits = np.pad(scores, ((0, 0), (len(label.classes) - scores.shape[1], 0))) - np.log(label.weights or 1)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def explain(self, rows: Rows) -> pd.DataFrame:
        """Returns `baseline`, a typical row's score, and `contribution:NAME` for each column. They add up to the score.

        Args:
            rows: A DataFrame, whose index is kept, or a path.
        """
        index = rows.index if isinstance(rows, pd.DataFrame) else None
        return pd.DataFrame(self._explained(self._answerable(rows)), index)

    def answer(
        self,
        rows: Rows,
        *,
        on_chain: bool = False,
        explain: bool = False,
        keep: Names | None = None,
        sheet: str | None = None,
    ) -> Answers:
        """Returns each row's `prediction`, as the schema spells it, for classes its `score`, and any `warning`.

        A row that cannot be answered keeps its line, with no prediction, and with the cause as its warning.

        Args:
            rows: A DataFrame or a path.
            on_chain: Whether to ask the contract, which shows the rows to the node.
            explain: Whether to add the columns of `explain`.
            keep: Columns to copy through, as text.
            sheet: Which sheet of a workbook. By default the one that has the columns.
        """
        table, label = as_table(rows, sheet, self.schema.names), self.schema.label
        kept = {column.name: list(map(column.cell, range(len(table)))) for column in map(table.column, as_names(keep))}
        asked = asked_rows(table, self.schema)
        answered = np.setdiff1d(np.arange(len(table)), list(asked.refusals))
        asked_only = (
            replace(asked, table=table.take(answered), features=asked.features[answered]) if asked.refusals else asked
        )
        scores = self._scores(asked_only, on_chain)
        answers = metrics.answers(scores, label)
        columns = {"prediction": np.array(label.classes, dtype=object)[answers] if label.classes else answers}
        columns |= {"score": scores.max(axis=1)} if label.classes else {}
        found = pd.DataFrame(columns | (self._explained(asked_only) if explain else {}), answered).reindex(
            range(len(table))
        )
        found.insert(len(columns), "warning", asked.remarks())
        if clashes := kept.keys() & set(found.columns):
            raise BadOption(
                f"Column {min(clashes)!r} cannot be kept, since the answers have one of that name. Rename it."
            )
        successor = self._published.card.successor
        notes = [*asked.notes, *([f"Its successor is the contract at {successor}."] if successor else [])]
        return Answers(pd.DataFrame(kept, found.index).join(found), notes, len(asked.refusals))

    def save(self, path: PathLike) -> None:
        """Writes all that a prediction needs as one file, which `fedledger.load` reads.

        Args:
            path: It ends in .zip. A file of another kind is never replaced.
        """
        write_model_file(Path(path), self._published)

    def _answerable(self, rows: Rows) -> AskedRows:
        asked = asked_rows(as_table(rows, wanted=self.schema.names), self.schema)
        asked.require_answerable()
        unusual = [f"{len(asked.warnings)} rows are unusual or largely filled in; answer() says why."] * bool(
            asked.warnings
        )
        for note in (*asked.notes, *unusual):
            notify(note, warning=True)
        return asked

    def _explained(self, asked: AskedRows) -> dict[str, Floats]:
        self._scores(asked)  # names the cell that a contract's arithmetic cannot take
        baseline, parts = contributions(self._published.code.scores, asked.features, self.schema)
        names = (f"contribution:{column.name}" for column in self.schema.columns)
        return {"baseline": baseline, **dict(zip(names, parts.T, strict=True))}

    def _scores(self, asked: AskedRows, on_chain: bool = False) -> Floats:
        ask = self._ask_contract if on_chain else self._published.code.integer_scores
        if ask is None:
            raise UnsupportedModel("A model from a file has no chain to ask. Leave `on_chain` out, or use a home.")
        try:
            return from_wad(ask(asked.features))
        except OutOfRange as error:
            column = self.schema.feature_columns[error.feature or 0]
            raise asked.table.problem(
                error.index, column, "the number is outside the model's range. Check its unit"
            ) from None


def load(path: PathLike) -> Model:
    """Reads a model's file. It needs no home, chain or network.

    Args:
        path: What `Model.save` or `fedledger export` wrote.
    """
    return Model(read_model_file(Path(path)))
