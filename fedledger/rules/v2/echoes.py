"""Steps that repeat another trainer's, or the model's own last one."""

import numpy as np
import torch
from torch import Tensor

from fedledger.rules.v2.bench import Bench, basis_of, length_of
from fedledger.rules.v2.parameters import Parameters
from fedledger.rules.v2.steps import Steps

_NOISE_PROBES = 4
_LEAST_NUMBERS = 100  # with fewer, and no noise of their own, honest steps are often that much alike


def echoes(
    bench: Bench, model: Tensor, steps: Steps, common: list[Tensor], limits: Parameters, slack: float
) -> tuple[set[int], set[int]]:
    """The copies and the near copies: of two steps, the later seat's. Honest ones may well be like those in `common`.

    Honest sites with like patients also send like steps. So a near copy counts only if nothing in common explains it,
    and all that it adds to its source is noise.
    """
    lengths = torch.tensor([length_of(step) for step in steps], device=model.device) + 1e-30
    closest, sources = (steps.products() / lengths / lengths[:, None]).tril(-1).max(dim=1)
    copies = set((closest >= 1 - (1 - limits.duplicate_cosine) / slack).nonzero()[:, 0].tolist())
    near = set((closest >= limits.echo_cosine * slack).nonzero()[:, 0].tolist()) - copies
    if not near or (len(model) < _LEAST_NUMBERS and not bench.epsilon):
        return copies, set()
    explained = basis_of(torch.cat([torch.stack(common, dim=1), bench.offsets(model)], dim=1))
    of_noise = _of_noise(bench, model)

    def is_near_copy(index: int) -> bool:
        step, source = steps[index] / lengths[index], steps[int(sources[index])] / lengths[sources[index]]
        return (
            length_of(step @ explained) * slack < limits.common_cosine
            and _effect(bench, model, step - closest[index] * source) * slack < limits.noise_effect * of_noise
        )

    return copies, set(filter(is_near_copy, near))


def _effect(bench: Bench, model: Tensor, direction: Tensor) -> float:
    """How far a short step moves the outputs. Learning moves them much further than noise does."""
    with torch.no_grad():
        return length_of(bench.outputs(model + 0.01 / length_of(direction) * direction) - bench.outputs(model)) ** 2


def _of_noise(bench: Bench, model: Tensor) -> float:
    probes = (np.random.default_rng(seed).standard_normal(len(model), np.float32) for seed in range(_NOISE_PROBES))
    return sum(_effect(bench, model, torch.from_numpy(probe).to(model.device)) for probe in probes) / _NOISE_PROBES
