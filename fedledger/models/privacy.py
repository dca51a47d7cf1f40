"""DP-SGD through Opacus: each row's gradient is clipped, and the sum is noised."""

import secrets
import warnings

import numpy as np
import torch
from opacus import GradSampleModule
from opacus.accountants.utils import get_noise_multiplier
from opacus.optimizers import DPOptimizer
from opacus.validators import ModuleValidator

from fedledger.models.learner import Examples, Learner
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.errors import BadOption, UnsupportedModel
from fedledger.protocol.spec import Recipe

_ROW_GRADIENT = 1.0
_LEAST_BATCH_SHARE = 1 / 16  # noise is added once a batch, so small batches would drown in it
_MOST_BATCH = 2048


def delta_for(rows: int) -> float:
    return min(1e-5, 0.1 / rows)


class PrivateTraining:
    """Calibrated so that `rounds` calls spend `epsilon` in all."""

    def __init__(self, learner: Learner, rows: int, recipe: Recipe, rounds: int, epsilon: float) -> None:
        if problems := ModuleValidator.validate(learner.module.train()):
            raise UnsupportedModel(
                f"This model cannot be trained with differential privacy: {str(problems[0]).partition('. ')[0]}."
            )
        self._batch = min(rows, max(recipe.batch, min(_MOST_BATCH, int(rows * _LEAST_BATCH_SHARE))))
        try:
            with warnings.catch_warnings(action="ignore"):
                self.noise = get_noise_multiplier(
                    target_epsilon=epsilon,
                    target_delta=delta_for(rows),
                    sample_rate=self._batch / rows,
                    steps=rounds * recipe.steps,
                    accountant="rdp",
                    alphas=[*np.arange(1.25, 12, 0.25), *range(12, 64, 2), 96, 128, 256, 512],
                )
        except ValueError:
            raise BadOption(f"No amount of noise reaches a privacy budget of {epsilon:g}. Use a larger one.") from None
        self.sample_rate = self._batch / rows

    def __call__(
        self, learner: Learner, weights: Weights, examples: Examples, config: TrainConfig, stream: int
    ) -> Weights:
        """Batches and noise come from the operating system's randomness, never from the task's public seed."""
        rng = np.random.default_rng(secrets.randbits(128))
        learner.load(weights)
        module = GradSampleModule(learner.module.train())
        # Opacus clips; the noise is added here, since torch's generator keeps only 32 bits of a seed.
        optimizer = DPOptimizer(
            torch.optim.SGD(learner.parameters, config.rate, weight_decay=config.recipe.weight_decay),
            noise_multiplier=0,
            max_grad_norm=_ROW_GRADIENT,
            expected_batch_size=self._batch,
        )
        try:
            for _ in range(config.recipe.steps):
                rows = torch.from_numpy(np.flatnonzero(rng.random(len(examples)) < self.sample_rate))
                optimizer.zero_grad(set_to_none=True)
                learner.module.zero_grad()
                if len(rows):
                    with warnings.catch_warnings(action="ignore"):
                        learner.loss(module(examples.inputs[rows]), examples.targets[rows]).backward()  # type: ignore[no-untyped-call]
                    optimizer.pre_step()
                for parameter in learner.parameters:
                    noise = rng.normal(0, self.noise * _ROW_GRADIENT / self._batch, parameter.shape)
                    parameter.grad = torch.as_tensor(noise).to(parameter) + (
                        0 if parameter.grad is None else parameter.grad
                    )
                optimizer.original_optimizer.step()
        finally:
            module.to_standard_module()
        return learner.weights()
