"""The task's model on this machine, and the verification set for those who may read it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from fedledger.models import metrics
from fedledger.models.families import family_of
from fedledger.models.learner import Learner
from fedledger.models.robustness import quality_under_attack
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import Weights, sketch
from fedledger.protocol.errors import UnsupportedModel
from fedledger.protocol.findings import Point
from fedledger.protocol.history import History, Round
from fedledger.protocol.task import Terms
from fedledger.protocol.verdict import Reason, Verdict
from fedledger.rules import rule_of
from fedledger.rules.base import Judge, Rule
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.home import NodeConfig
from fedledger.storage.envelope import size_limit
from fedledger.tables.encoding import Dataset


@dataclass
class LocalTask:
    blobs: TaskBlobs
    terms: Terms
    node: NodeConfig

    @cached_property
    def learner(self) -> Learner:
        learner = family_of(self.blobs.spec).learner(self.node.code, self.node.device)
        # Under a false limit, honest updates would count as oversized and be punished.
        if size_limit(learner.weights()) != self.blobs.spec.blob_bytes:
            raise UnsupportedModel("The task states another size than its model has. The owner must propose it again.")
        recorded = self.blobs.spec.untrained_sketch
        if recorded is not None and not math.isclose(sketch(learner.untrained), recorded, rel_tol=1e-3, abs_tol=1e-3):
            raise UnsupportedModel(
                "The untrained model has other weights here than at its owner's, so honest work could look wrong. "
                "Use the owner's version of torch, and a model() that uses no randomness of its own."
            )
        return learner

    @cached_property
    def verification(self) -> Dataset:
        tensors = self.blobs.verification_set()
        return Dataset(tensors["features"], tensors["targets"])

    @cached_property
    def rule(self) -> Rule:
        return rule_of(self.blobs.spec.rule)

    @cached_property
    def judge(self) -> Judge:
        return self.rule.judge(self.learner, self.learner.examples(self.verification), self.terms.epsilon / 1000)

    def train_config(self, round_number: int) -> TrainConfig:
        return TrainConfig(self.blobs.spec.recipe, round_number, self.terms.rounds, self.blobs.spec.seed)

    def verdict(
        self, history: History, record: Round, updates: Iterable[Weights | Reason], slack: float = 1
    ) -> Verdict:
        # Read before any update, so that trouble with these is never blamed on a trainer.
        number = record.number
        base, before = history.base_of(number), history.model_before(number - 1)
        previous, model, _ = self.blobs.model(before) if before else None, self.blobs.model(base), self.blobs.task_key
        pasts = [history.past(seat, number) for seat in record.updates]
        return self.judge.verdict(model, previous, updates, self.train_config(number), slack, pasts)

    def measure(self, round_number: int, model: Weights) -> Point:
        rows, schema = self.verification, self.blobs.spec.data
        return Point(
            round=round_number,
            quality=metrics.quality(rows.targets, self.learner.scores(model, rows.features), schema.label),
            robustness=quality_under_attack(self.learner, model, rows, schema, steps=1),
        )
