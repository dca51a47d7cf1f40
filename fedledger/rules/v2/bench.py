"""The verification set, as an instrument that measures steps."""

import math
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from fedledger.models import private_training
from fedledger.models.learner import Examples, Learner
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.task import MAX_TRAINERS
from fedledger.rules.v1.objectives import objective_for
from fedledger.rules.v2.training import train

_MOST_OFFSET_NUMBERS = 2**25


class Bench:
    def __init__(self, learner: Learner, examples: Examples, epsilon: float) -> None:
        self.learner, self.examples, self.epsilon = learner, examples, epsilon
        self.objective = objective_for(learner.label, examples.targets)
        classes = len(learner.label.classes)
        truth = functional.one_hot(examples.targets, classes).float() if classes else examples.targets[:, None]
        self.truth = truth - truth.mean(dim=0)

    def outputs(self, vector: Tensor) -> Tensor:
        return self.learner.outputs(vector, self.examples.inputs)

    @torch.no_grad()
    def shape(self, vector: Tensor) -> Tensor:
        return self.centred(self.outputs(vector))

    def centred(self, outputs: Tensor) -> Tensor:
        """Less what all rows, or all classes, have in common. A site's mix of cases moves just that."""
        outputs = (outputs - outputs.mean(dim=0)).nan_to_num(0, 0, 0)
        return outputs - outputs.mean(dim=1, keepdim=True) if self.learner.label.classes else outputs

    def ascent(self, vector: Tensor) -> Tensor:
        """The direction in which the outputs' covariance with the truth grows fastest."""
        return self.learner.gradient((self.outputs(vector) * self.truth).sum()).nan_to_num(0, 0, 0)

    def offsets(self, vector: Tensor) -> Tensor:
        """A column for each output: the step that raises it for all rows, as a site with mostly one class does."""
        means = self.outputs(vector).mean(dim=0)
        if len(means) * len(vector) > _MOST_OFFSET_NUMBERS:
            return vector.new_zeros(len(vector), 0)
        return torch.stack([self.learner.gradient(mean) for mean in means], dim=1).nan_to_num(0, 0, 0)

    def trained(self, model: Weights, config: TrainConfig, rows: slice = slice(None)) -> Weights:
        """What an honest trainer would send for these rows, without its noise."""
        examples = self.examples.take(rows)
        if self.epsilon:
            return private_training.train_privately(self.learner, model, examples, config, None)
        return train(self.learner, model, examples, config, stream=MAX_TRAINERS)

    def reference(self, model: Weights, config: TrainConfig, rows: slice = slice(None)) -> Tensor:
        step = self.learner.vector(self.trained(model, config, rows)) - self.learner.vector(model)
        return step.nan_to_num(0, 0, 0)

    def noise(self, config: TrainConfig) -> float:
        """The length of the noise in a small site's update."""
        deviation = private_training.most_noise(self.learner, config, self.epsilon) if self.epsilon else 0
        return deviation * math.sqrt(self.trained_numbers)

    @cached_property
    def trained_numbers(self) -> float:
        return float(sum(parameter.numel() for parameter in self.learner.parameters))

    def evidence(self, gain: float, slope: float, length: float) -> float:
        """For a step of this length, that gained so much on a slope this steep. It is a t statistic."""
        along = gain / (slope + 1e-30)
        across = max(length**2 - along**2, 0.1 * length**2) / max(1, self.trained_numbers - 1)
        return float(along / (across**0.5 + 1e-30))

    def evidence_along(self, direction: Tensor, step: Tensor) -> float:
        return self.evidence(float(step @ direction), length_of(direction), length_of(step))


def length_of(vector: Tensor) -> float:
    return float(torch.linalg.vector_norm(vector, dtype=torch.float64))


def basis_of(columns: Tensor) -> Tensor:
    basis: Tensor = torch.linalg.qr(columns[:, columns.any(dim=0)])[0]
    return basis


def cosine(one: Tensor, other: Tensor) -> float:
    return float(one.flatten().double() @ other.flatten().double()) / (length_of(one) * length_of(other) + 1e-60)
