"""A model family and a scoring rule from outside the package."""

from fedledger.models.families.base import Family
from fedledger.models.networks import NetworkLearner
from fedledger.protocol.records import Record
from fedledger.protocol.units import WHOLE
from fedledger.protocol.verdict import Entry, Verdict
from fedledger.rules.base import Rule
from fedledger.rules.v1.training import train


class Funnel(Family):
    def describe(self):
        return "a funnel of six and then three units"

    def learner(self, code=None, device="cpu"):
        return NetworkLearner(self.spec, [len(self.spec.data.feature_columns), 6, 3], device)


class Even(Rule):
    class Parameters(Record):
        score: int = 1234

    def train(self, learner, weights, examples, config, stream):
        return train(learner, weights, examples, config, stream)

    def judge(self, learner, verification, epsilon):
        return self

    def verdict(self, model, previous, updates, config, slack=1, pasts=()):
        return Verdict(0, tuple(Entry(self.parameters.score, WHOLE // 3) for _ in updates))
