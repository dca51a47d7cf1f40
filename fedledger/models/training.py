"""One round of local training."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from fedledger.models.learner import Examples, Learner
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.spec import Recipe

_FINAL_RATE = 0.1  # of the first round's


@dataclass(frozen=True)
class TrainConfig:
    """The recipe as it applies to one round."""

    recipe: Recipe
    round: int
    rounds: int
    seed: int

    @property
    def rate(self) -> float:
        """Falls along a cosine, so that the last rounds settle instead of following each batch."""
        remaining = (1 + math.cos(math.pi * (self.round - 1) / self.rounds)) / 2
        return self.recipe.learning_rate * (_FINAL_RATE + (1 - _FINAL_RATE) * remaining)


def train(learner: Learner, weights: Weights, examples: Examples, config: TrainConfig, stream: int) -> Weights:
    """The same arguments give the same bytes. `stream` keeps the trainers' batches apart."""
    rng = np.random.default_rng([config.seed, config.round, stream])
    torch.default_generator.manual_seed(int(rng.integers(2**63)))  # for dropout
    learner.load(weights)
    learner.module.train()
    for rows in _batches(len(examples), config.recipe, rng):
        loss = learner.loss(learner.module(examples.inputs[rows]), examples.targets[rows])
        gradients = torch.autograd.grad(loss, learner.parameters, materialize_grads=True)
        # One site's outliers must not throw its model so far that it looks like poison.
        size = math.hypot(*map(float, torch._foreach_norm(gradients)))
        descend(learner, list(gradients), config, config.recipe.max_gradient / max(size, config.recipe.max_gradient))
    return learner.weights()


def descend(learner: Learner, gradients: list[torch.Tensor], config: TrainConfig, factor: float = 1) -> None:
    """A step of SGD. torch.optim would do the same, after a second of imports in every process."""
    with torch.no_grad():
        parameters: list[torch.Tensor] = list(learner.parameters)
        torch._foreach_mul_(parameters, 1 - config.rate * config.recipe.weight_decay)
        torch._foreach_add_(parameters, gradients, alpha=-config.rate * factor)


def _batches(rows: int, recipe: Recipe, rng: np.random.Generator) -> Iterator[torch.Tensor]:
    needed = recipe.steps * min(recipe.batch, rows)
    passes = [rng.choice(rows, min(rows, needed), replace=False) for _ in range(math.ceil(needed / rows))]
    yield from (torch.from_numpy(np.concatenate(passes)[:needed]).view(recipe.steps, -1))
