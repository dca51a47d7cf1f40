"""What a version of the scoring rule provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar, Protocol

from fedledger.models.learner import Examples, Learner
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.records import Record
from fedledger.protocol.verdict import Entry, Reason, Verdict

Past = Sequence[Entry]
"""A trainer's agreed entry in each earlier round, the first one first; unavailable where it has none."""


def judged(past: Past) -> list[Entry]:
    """Without the rounds in which verifiers had nothing of this trainer's to judge."""
    return [entry for entry in past if entry.reason != Reason.UNAVAILABLE]


class Judge(Protocol):
    def verdict(
        self,
        model: Weights,
        previous: Weights | None,
        updates: Iterable[Weights | Reason],
        config: TrainConfig,
        slack: float = 1,
        pasts: Sequence[Past] = (),
    ) -> Verdict:
        """An update that could not be read is given as the reason. `previous` is the model before `model`.

        `slack` scales every threshold. With it, an audit tells a near miss on another processor from a wrong verdict.
        `pasts` has one for each update.
        """


class Rule(ABC):
    """How an honest trainer trains, and how verifiers judge what it sends. The two belong together."""

    Parameters: ClassVar[type[Record]] = Record
    """Its fields are numbers. A new task's spec records their defaults."""

    def __init__(self, parameters: Record) -> None:
        self.parameters = parameters

    @abstractmethod
    def train(
        self, learner: Learner, weights: Weights, examples: Examples, config: TrainConfig, stream: int
    ) -> Weights:
        """One round without noise. The same arguments give the same bytes; `stream` keeps trainers' batches apart."""

    @abstractmethod
    def judge(self, learner: Learner, verification: Examples, epsilon: float) -> Judge:
        """Unless `epsilon` is zero, trainers add noise for that budget, and it must not be held against them."""

    def is_on_trial(self, past: Past) -> bool:
        """Whether a trainer's next update holds the step that it takes from the untrained model."""
        return False
