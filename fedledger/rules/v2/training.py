"""A round without noise: SGD that meets every one of a site's rows."""

import math
from dataclasses import replace

from fedledger.models.learner import Examples, Learner
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import Weights
from fedledger.rules.v1 import training


def train(learner: Learner, weights: Weights, examples: Examples, config: TrainConfig, stream: int) -> Weights:
    """A large site takes larger batches, and then more and shorter steps, so that all sites go about as far."""
    recipe = config.recipe
    batch = max(recipe.batch, min(learner.large_batch, math.ceil(len(examples) / recipe.steps)))
    steps = max(recipe.steps, math.ceil(len(examples) / batch))
    changes = {"batch": batch, "steps": steps, "learning_rate": recipe.learning_rate * recipe.steps / steps}
    return training.train(learner, weights, examples, replace(config, recipe=recipe.model_copy(update=changes)), stream)
