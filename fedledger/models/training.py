"""What a round of local training is told."""

import math
from dataclasses import dataclass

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
