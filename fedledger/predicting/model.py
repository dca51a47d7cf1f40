"""A certified model's decisions on a table, in the table's own words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fedledger.arguments import Names, PathLike, absolute, as_names
from fedledger.decisions.engines.fixed_point import BigInts, OutOfRange
from fedledger.decisions.model_code import ModelCode, from_wad
from fedledger.models import metrics
from fedledger.models.explaining import contributions
from fedledger.models.families import family_of
from fedledger.predicting import exporting, terms
from fedledger.predicting.model_file import Certified, read_model_file
from fedledger.predicting.rows import AskedRows, asked_rows
from fedledger.predicting.scoring import scorer_of
from fedledger.progress import notify
from fedledger.protocol.decision import Floats
from fedledger.protocol.errors import BadOption, UnsupportedModel
from fedledger.tables.reading import Rows
from fedledger.tables.table import Table

Columns = dict[str, NDArray[Any]]


class Source(Protocol):
    """The chain from which a model came."""

    def scores(self, features: Floats) -> BigInts: ...

    def require_standing(self) -> None: ...


@dataclass(frozen=True)
class Answers:
    """What `predict` prints: a `table` with a line for each row, `notes`, and how many rows were `refused`."""

    table: pd.DataFrame
    notes: list[str]
    refused: int


class Model:
    """A certified model. It answers on this machine, with the same integers as its contract.

    Each method takes a DataFrame or a table's path, and finds the columns by name, in any order. A custom model takes
    an array of inputs, or a path for its load(). The model does not ask the chain again, so it cannot know that an
    auditor has since suspended it.

    A row that is empty or impossible raises BadTable, but for `answer`, which gives each row's refusal or warning.

    Example:
        model = fedledger.load("model.zip")
        classes = model.predict("new-patients.csv")
        why = model.explain("new-patients.csv")

    Attributes:
        task: The number of the task that trained it.
        contract: The address of its decision contract, if it is published.
        schema: Its label and columns.
        card: Its `certificate`, the auditor's `evaluation`, and its model card as `text()`.
    """

    def __init__(self, certified: Certified, source: Source | None = None, code: Path | None = None) -> None:
        self._certified, self._source, self._scorer = certified, source, scorer_of(certified, code)
        self.card = card = certified.card
        self.task, self.contract, self.schema = card.certificate.task, card.contract, card.spec.data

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
        """Returns each row's class, by the task's operating point, or its number.

        Args:
            rows: A DataFrame or a path. The label may be absent.
            on_chain: Whether to ask the contract, which shows the rows to the node.
        """
        scores = self._scores(self._answerable(rows), on_chain)
        answers = metrics.answers(scores, self.schema.label, self._scorer.thresholds)
        return self.classes[answers] if self.schema.label.classes else answers

    def predict_proba(self, rows: Rows) -> Floats:
        """Returns a probability for each row and class, calibrated on the auditor's verification set.

        Those of a model of release 0.1.0 are as trained, and its SVM has none.

        Args:
            rows: A DataFrame or a path.
        """
        if (offsets := self._to_log_odds()) is None:
            raise UnsupportedModel("This model's scores are not log-odds of classes, so it gives no probabilities.")
        return metrics.probabilities(self._scores(self._answerable(rows)) + offsets)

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
        """Returns each row's `prediction`, as the schema spells it, any `warning`, and for classes two more columns.

        Those are the `score` and the `probability`: of the second of two classes, or else of the chosen one. A row that
        cannot be answered keeps its line, with no prediction, and with the cause as its warning.

        Args:
            rows: A DataFrame or a path.
            on_chain: Whether to ask the contract, which shows the rows to the node.
            explain: Whether to add the columns of `explain`.
            keep: Columns to copy through, as text.
            sheet: Which sheet of a workbook. By default the one that has the columns.
        """
        asked, successor = self._scorer.asked(rows, sheet), self.card.successor
        places = range(len(asked.table))
        kept = {column.name: list(map(column.cell, places)) for column in map(asked.table.column, as_names(keep))}
        found = self._answered(asked, on_chain, explain)
        if clashes := kept.keys() & found.keys():
            raise BadOption(
                f"Column {min(clashes)!r} cannot be kept, since the answers have one of that name. Rename it."
            )
        notes = [*asked.notes, *([f"Its successor is the contract at {successor}."] if successor else [])]
        return Answers(pd.DataFrame({**kept, **found}), notes, len(asked.refusals))

    def coefficients(self) -> pd.DataFrame:
        """Returns a linear model's `coefficient` for each `column`, in the data's units, and its odds ratio.

        A category's `value` is compared with its first. The ratios predict, and say nothing about causes.
        """
        return terms.coefficients(self._certified, self._to_log_odds())

    def curves(self) -> pd.DataFrame:
        """Returns an additive or a linear model as points: each `column`'s `contribution` to the score at a `value`."""
        return terms.curves(self._certified)

    def save(self, path: PathLike) -> None:
        """Writes the model in the form that the name's ending says. A file of another kind is never replaced.

        Args:
            path: With .zip, all that a prediction needs, which `fedledger.load` reads. With .onnx, the same for ONNX
                Runtime. With .csv, the `coefficients`. With .svg, a plot of each of the `curves`.
        """
        exporting.write(Path(path), self._certified, self._to_log_odds())

    @contextmanager
    def serve(self, *, port: int = 8790, host: str = "127.0.0.1") -> Iterator[str]:
        """Answers over HTTP inside `with`, and gives the URL. A model from a home stops when it sees itself suspended.

        Args:
            port: With 0, any free one.
            host: Another address than loopback lets other machines ask. Nothing is encrypted, and nobody is checked.
        """
        from fedledger.predicting import serving  # aiohttp is slow to import

        def answer(table: Table) -> Columns:
            return self._answered(asked_rows(table, self.schema, may_be_sparse=True), on_chain=False, explain=False)

        terms.code_of(self._certified, "be served")
        require_standing = self._source.require_standing if self._source else None
        with serving.serving(self.card, answer, require_standing, host, port) as url:
            yield url

    def _to_log_odds(self) -> Floats | None:
        """What to add to the scores. Release 0.1.0 did not undo the class weights, which multiply each class's odds."""
        label = self.schema.label
        if self._scorer.thresholds:
            return np.zeros(1)
        if not (label.classes and family_of(self.card.spec).SCORES_ARE_LOG_ODDS):
            return None
        logs = np.log(label.weights or np.ones(len(label.classes)))
        return np.asarray((logs[0] - logs)[len(logs) == 2 :])

    def _answered(self, asked: AskedRows, on_chain: bool, explain: bool) -> Columns:
        label, table, offsets = self.schema.label, asked.table, self._to_log_odds()
        answered = np.delete(np.arange(len(table)), list(asked.refusals))
        sound = (
            replace(asked, table=table.take(answered), features=asked.features[answered]) if asked.refusals else asked
        )
        scores = self._scores(sound, on_chain)
        answers = metrics.answers(scores, label, self._scorer.thresholds)
        found = {"prediction": np.array(label.classes, dtype=object)[answers] if label.classes else answers}
        if label.classes:
            shown = np.arange(len(scores)), answers if scores.shape[1] > 1 else -1
            chances = np.full_like(scores, np.nan) if offsets is None else metrics.probabilities(scores + offsets)
            found |= {"score": scores[shown], "probability": chances[shown]}

        def on_every_line(columns: Columns) -> Columns:
            whole = {name: np.full(len(table), np.nan, values.dtype) for name, values in columns.items()}
            for name, values in columns.items():
                whole[name][answered] = values
            return whole

        warnings = {"warning": np.array(asked.remarks(), dtype=object)}
        return on_every_line(found) | warnings | on_every_line(self._explained(sound) if explain else {})

    def _answerable(self, rows: Rows) -> AskedRows:
        asked = self._scorer.asked(rows, None)
        asked.require_answerable()
        unusual = f"{len(asked.warnings)} rows are unusual or largely filled in; answer() says why."
        for note in (*asked.notes, *[unusual] * bool(asked.warnings)):
            notify(note, warning=True)
        return asked

    def _explained(self, asked: AskedRows) -> Columns:
        code: ModelCode = terms.code_of(self._certified, "be explained by column")
        self._scores(asked)  # names the cell that a contract's arithmetic cannot take
        is_additive = code.engine in terms.ADDITIVE_ENGINES
        baseline, parts = contributions(code.scores, asked.features, self.schema, code.thresholds, is_additive)
        names = (f"contribution:{column.name}" for column in self.schema.columns)
        return {"baseline": baseline, **dict(zip(names, parts.T, strict=True))}

    def _scores(self, asked: AskedRows, on_chain: bool = False) -> Floats:
        try:
            if not on_chain:
                return self._scorer.scores(asked.features)
            if not self._source:
                raise UnsupportedModel("A model from a file has no chain to ask. Leave `on_chain` out, or use a home.")
            return from_wad(self._source.scores(asked.features))
        except OutOfRange as error:
            column = self.schema.feature_columns[error.feature or 0]
            raise asked.table.problem(
                error.index, column, "the number is outside the model's range. Check its unit"
            ) from None


def load(path: PathLike, *, code: PathLike | None = None) -> Model:
    """Reads a model's file. It needs no home, chain or network.

    Args:
        path: What `Model.save` or `fedledger export` wrote.
        code: The file that defines a custom model.
    """
    return Model(read_model_file(Path(path)), code=absolute(code))
