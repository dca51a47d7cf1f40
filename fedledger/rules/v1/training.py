"""One round of local training under version 1: so many steps of SGD."""

import math
from collections.abc import Iterator

import numpy as np
import torch

from fedledger.models.learner import Examples, Learner
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.spec import Recipe


def train(learner: Learner, weights: Weights, examples: Examples, config: TrainConfig, stream: int) -> Weights:
    rng = np.random.default_rng([config.seed, config.round, stream])
    torch.default_generator.manual_seed(int(rng.integers(2**63)))  # for dropout
    learner.load(weights)
    learner.module.train()
    for rows in _batches(len(examples), config.recipe, rng):
        loss = learner.loss(learner.module(examples.inputs[rows]), examples.targets[rows])
        gradients = torch.autograd.grad(loss, learner.parameters, materialize_grads=True)
        # One site's outliers must not throw its model so far that it looks like poison.
        size = math.hypot(*(float(torch.linalg.vector_norm(gradient)) for gradient in gradients))
        _descend(learner, gradients, config, config.recipe.max_gradient / max(size, config.recipe.max_gradient))
    return learner.weights()


def _descend(learner: Learner, gradients: tuple[torch.Tensor, ...], config: TrainConfig, factor: float) -> None:
    """A step of SGD. torch.optim would do the same, after a second of imports in every process."""
    with torch.no_grad():
        for parameter, gradient in zip(learner.parameters, gradients, strict=True):
            parameter.mul_(1 - config.rate * config.recipe.weight_decay).add_(gradient, alpha=-config.rate * factor)


def _batches(rows: int, recipe: Recipe, rng: np.random.Generator) -> Iterator[torch.Tensor]:
    needed = recipe.steps * min(recipe.batch, rows)
    passes = [rng.choice(rows, min(rows, needed), replace=False) for _ in range(math.ceil(needed / rows))]
    yield from (torch.from_numpy(np.concatenate(passes)[:needed]).view(recipe.steps, -1))
