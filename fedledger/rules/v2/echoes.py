"""Steps that repeat another trainer's, or the model's own last one."""

import numpy as np
import torch
from torch import Tensor

from fedledger.rules.v2.bench import Bench, cosine, length_of
from fedledger.rules.v2.parameters import Parameters

_NOISE_PROBES = 4


def echoes(
    bench: Bench, model: Tensor, steps: Tensor, common: list[Tensor], limits: Parameters, slack: float
) -> list[int]:
    """Of two steps that are alike, the later seat's. `common` are steps that honest ones may well resemble.

    Honest sites with like patients also send like steps. So a near copy counts only if nothing in common explains it,
    and all that it adds to its source is noise.
    """
    lengths = torch.tensor([length_of(step) for step in steps], device=steps.device) + 1e-30
    closest, sources = (steps @ steps.T / lengths / lengths[:, None]).tril(-1).max(dim=1)
    found = []
    for index in (closest >= limits.echo_cosine * slack).nonzero()[:, 0].tolist():
        step, source = steps[index] / lengths[index], steps[sources[index]] / lengths[sources[index]]
        if closest[index] >= 1 - (1 - limits.duplicate_cosine) / slack or (
            all(cosine(step, other) * slack < limits.common_cosine for other in common)
            and _effect(bench, model, step - closest[index] * source) * slack
            < limits.noise_effect * _of_noise(bench, model)
        ):
            found.append(index)
    return found


def _effect(bench: Bench, model: Tensor, direction: Tensor) -> float:
    """How far a short step moves the outputs. Learning moves them much further than noise does."""
    with torch.no_grad():
        return length_of(bench.outputs(model + 0.01 / length_of(direction) * direction) - bench.outputs(model)) ** 2


def _of_noise(bench: Bench, model: Tensor) -> float:
    probes = (np.random.default_rng(seed).standard_normal(len(model), np.float32) for seed in range(_NOISE_PROBES))
    return sum(_effect(bench, model, torch.from_numpy(probe).to(model.device)) for probe in probes) / _NOISE_PROBES
