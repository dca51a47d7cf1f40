"""What a model family provides. Only `learner` may import torch, which most commands do without."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from fedledger.protocol.errors import UnsupportedModel
from fedledger.protocol.spec import Spec
from fedledger.tables.checking import usable_rows
from fedledger.tables.encoding import Dataset, encode
from fedledger.tables.reading import Rows, as_table

if TYPE_CHECKING:
    from fedledger.models.learner import Learner


@dataclass(frozen=True)
class Family(ABC):
    """By default a family learns from a table, as the task's schema describes it."""

    spec: Spec
    SCORES_ARE_LOG_ODDS: ClassVar[bool] = False
    """As trained. It matters only to models of release 0.1.0, which were not calibrated."""
    USES_KNOTS: ClassVar[bool] = False

    @abstractmethod
    def describe(self) -> str:
        """A phrase for trainers and for the dossier, such as "a linear model"."""

    @abstractmethod
    def learner(self, code: Path | None = None, device: str = "cpu") -> Learner:
        """With its initial weights. Its `decision_function` is what a contract then runs."""

    def require_fit(self) -> None:
        """Refuses, before anyone trains it, a model that could never be used."""
        if not self.spec.data.columns:
            raise UnsupportedModel(f"A model of the family {self.spec.model.family!r} needs columns, and no code.")

    def load_rows(
        self, data: Rows, code: Path | None = None, loader: Path | None = None, sheet: str | None = None
    ) -> tuple[Dataset, list[str]]:
        """The rows, and notes on whatever in the file does not quite fit."""
        schema = self.spec.data
        table = usable_rows(as_table(data, sheet, schema.names), schema)
        return encode(table, schema, drain=True), list(table.notes)

    def contract_sizes(self, *hidden: int) -> list[int]:
        """From a decision contract's inputs to its scores."""
        classes = len(self.spec.data.label.classes)
        return [len(self.spec.data.feature_columns), *hidden, classes if classes > 2 else 1]
