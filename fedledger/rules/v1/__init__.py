"""Version 1 of the scoring rule, as release 0.1.0 had it. It is frozen: tests replay stored tasks by it."""

from fedledger.models.learner import Examples, Learner
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import Weights
from fedledger.rules.base import Rule
from fedledger.rules.v1 import parameters, training
from fedledger.rules.v1.judge import Judge


class RuleV1(Rule):
    Parameters = parameters.Parameters

    def train(
        self, learner: Learner, weights: Weights, examples: Examples, config: TrainConfig, stream: int
    ) -> Weights:
        return training.train(learner, weights, examples, config, stream)

    def judge(self, learner: Learner, verification: Examples, epsilon: float) -> Judge:
        assert isinstance(self.parameters, parameters.Parameters)
        return Judge(self.parameters, learner, verification, bool(epsilon))
