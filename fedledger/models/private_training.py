"""A round of differentially private gradient descent. It is the trainer's own guard, so no scoring rule can change it.

All that reads the rows is `Learner.bounded_gradients`, to whose sum a row adds a length of one at most. The noise is
added to that sum, and the owner's recipe only says what is done with the result.
"""

import hashlib
import math

import numpy as np
import torch
from torch import Tensor

from fedledger.models.learner import Examples, Learner
from fedledger.models.privacy import Privacy, SecretRandomness, budget_share, delta_for, noise_deviation
from fedledger.models.training import TrainConfig
from fedledger.progress import with_progress
from fedledger.protocol.aggregation import Weights, digest

FULL_RATE_ROWS = 333
"""A smaller site takes shorter steps in proportion, so that no site's update holds more noise than this one's."""
_ROWS_FOR_A_WEIGHT = 50
_WIDENING_ROWS = 1000
_DECAY_ROWS = 300  # weight decay is a prior, which counts for less the more rows there are


def train_privately(
    learner: Learner, weights: Weights, examples: Examples, config: TrainConfig, privacy: Privacy | None
) -> Weights:
    """Without `privacy`, the same steps with no noise, as verifiers take them for comparison."""
    recipe, rows = config.recipe, len(examples)
    uses = min(recipe.steps, math.ceil(recipe.steps * max(recipe.batch, learner.large_batch) / rows))
    randomness = SecretRandomness(_key(weights, examples, config, privacy) if privacy else b"")
    deviation = _deviation(privacy.epsilon, rows, uses, config) if privacy else 0
    # Each row draws its own first step, so no row decides which others share its batches.
    first_steps = (randomness.uniform(rows if uses < recipe.steps else 0) * recipe.steps).astype(int)
    pace, bound = _pace(learner, config, rows), recipe.max_gradient * learner.row_gradient * _widening(learner, rows)
    heaviest = _heaviest(learner, rows)
    to_mean = heaviest * recipe.steps / (uses * rows)
    kept = max(0, 1 - pace / learner.private_pace / bound * recipe.weight_decay * _DECAY_ROWS / rows)

    learner.load(weights)
    position = torch.cat([parameter.detach().flatten() for parameter in learner.parameters]).double()
    pieces = _pieces(position, learner.parameters)
    velocity, momentum = position.new_zeros(1), _momentum(learner, rows)
    for step in with_progress(range(recipe.steps), "Training steps taken"):
        batch = (
            examples.take(np.flatnonzero((step - first_steps) % recipe.steps < uses)) if len(first_steps) else examples
        )
        total = learner.bounded_gradients(batch, bound, heaviest)
        if privacy:
            total += deviation * torch.from_numpy(randomness.normal(len(total))).to(total.device)
        velocity = momentum * velocity + total if momentum else total
        position.mul_(kept).sub_(pace * to_mean * velocity)
        for parameter, piece in zip(learner.parameters, pieces, strict=True):
            parameter.data.copy_(piece)
    return learner.weights()


def most_noise(learner: Learner, config: TrainConfig, epsilon: float) -> float:
    """The standard deviation of each number in a small site's update. A large site's is lower."""
    steps = config.recipe.steps
    return _pace(learner, config, 1) * _heaviest(learner, 1) * _deviation(epsilon, 1, steps, config) * math.sqrt(steps)


def most_progress(learner: Learner, config: TrainConfig) -> float:
    """How far a round could go without noise or decay, if all of a large site's rows pulled the same way."""
    return _pace(learner, config, math.inf) * learner.heaviest_class * config.recipe.steps / (1 - learner.most_momentum)


def _deviation(epsilon: float, rows: int, uses: int, config: TrainConfig) -> float:
    return noise_deviation(epsilon, delta_for(rows), uses / budget_share(config.round, config.rounds))


def _heaviest(learner: Learner, rows: float) -> float:
    """The most that a rare class's row may weigh. The noise grows with it, so a small site cannot afford much."""
    return min(learner.heaviest_class, max(2, rows / _ROWS_FOR_A_WEIGHT))


def _pace(learner: Learner, config: TrainConfig, rows: float) -> float:
    """The length of a step whose rows all have the longest gradient."""
    size = min(1, rows / _heaviest(learner, rows) / FULL_RATE_ROWS)
    return config.rate * config.recipe.max_gradient * learner.private_pace * size * _widening(learner, rows)


def _widening(learner: Learner, rows: float) -> float:
    """A large site loses more to the cutting of gradients than to noise, so it cuts less and adds more noise."""
    return min(learner.most_widening, max(1, rows / _heaviest(learner, rows) / _WIDENING_ROWS))


def _momentum(learner: Learner, rows: float) -> float:
    return learner.most_momentum * min(1, _widening(learner, rows) - 1)


def _key(weights: Weights, examples: Examples, config: TrainConfig, privacy: Privacy) -> bytes:
    """Two updates with the same noise would give away their difference, so everything that shapes one goes in."""
    key = hashlib.sha256(privacy.secret + digest(weights) + repr((config, privacy.epsilon)).encode())
    key.update(examples.digest)
    return key.digest()


def _pieces(position: Tensor, parameters: list[torch.nn.Parameter]) -> list[Tensor]:
    """A view in the shape of each parameter."""
    pieces = position.split_with_sizes([parameter.numel() for parameter in parameters])
    return [piece.view_as(parameter) for parameter, piece in zip(parameters, pieces, strict=True)]
