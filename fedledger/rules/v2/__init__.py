"""Version 2 of the scoring rule: a trial sets each trainer's pay, and each round sets its weight."""

from fedledger.models.learner import Examples, Learner
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import Weights
from fedledger.rules.base import Past, Rule
from fedledger.rules.v2 import parameters, pay, training
from fedledger.rules.v2.judge import Judge


class RuleV2(Rule):
    Parameters = parameters.Parameters

    def train(
        self, learner: Learner, weights: Weights, examples: Examples, config: TrainConfig, stream: int
    ) -> Weights:
        return training.train(learner, weights, examples, config, stream)

    def judge(self, learner: Learner, verification: Examples, epsilon: float) -> Judge:
        assert isinstance(self.parameters, parameters.Parameters)
        return Judge(self.parameters, learner, verification, epsilon)

    def is_on_trial(self, past: Past) -> bool:
        return pay.is_on_trial(past)
