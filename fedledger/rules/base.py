"""What a version of the scoring rule provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar, Protocol

from fedledger.models.learner import Examples, Learner
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.records import Record
from fedledger.protocol.verdict import Reason, Verdict


class Judge(Protocol):
    def verdict(
        self,
        model: Weights,
        previous: Weights | None,
        updates: Iterable[Weights | Reason],
        config: TrainConfig,
        slack: float = 1,
    ) -> Verdict:
        """An update that could not be read is given as the reason. `previous` is the model before `model`.

        `slack` scales every threshold. With it, an audit tells a near miss on another processor from a wrong verdict.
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
    def judge(self, learner: Learner, verification: Examples, noisy: bool) -> Judge:
        """`noisy` says that trainers add noise for differential privacy, which must not be held against them."""
