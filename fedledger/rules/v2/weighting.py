"""What each accepted step counts for in the new model. Nothing here touches pay."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fedledger.rules.v2.bench import Bench, length_of
from fedledger.rules.v2.parameters import Parameters
from fedledger.rules.v2.steps import Steps
from fedledger.rules.v2.triggers import Triggers

_ALARM = ((0.8, 1.5), (1, 3))  # honest models' answers seldom pass 0.8 deviations
_CHANCE_EVIDENCE = 0.5
_LARGE_SET = 500
_PLAINER_WITHOUT_NOISE = 3  # honest sites' small differences then show as evidence too


class Weighting:
    def __init__(self, limits: Parameters, bench: Bench) -> None:
        self._limits, self._bench = limits, bench
        self._triggers = Triggers(bench)

    def weights(self, model: Tensor, steps: Steps, trust: Tensor, reference: Tensor, noise: float) -> Tensor:
        """`trust` is zero for a step that is not to be merged."""
        lengths = torch.tensor([length_of(step) for step in steps], device=model.device)
        # Without noise, trainers may use their own apps, whose steps the recipe says nothing about.
        typical = (
            length_of(reference) + noise
            if noise
            else max(length_of(reference), float(lengths[trust > 0].quantile(0.25)))
        )
        clips = (self._limits.clip_lengths * typical / (lengths + 1e-30)).clamp(max=1)
        sizes = torch.stack([self._size(clip * step) for clip, step in zip(clips, steps, strict=True)]) + 1e-30
        usual = self._limits.usual_size * sizes[trust > 0].quantile(0.25).maximum(self._size(reference))
        start = trust * (usual / sizes).clamp(max=1) ** (2 if noise else 1)
        start = start * self._trigger_discounts(model, steps, trust > 0)
        return self._mixed(model, steps, clips, start / start.sum()) * clips

    def _trigger_discounts(self, model: Tensor, steps: Steps, merged: Tensor) -> Tensor:
        """Against the steps that deepen a possible backdoor least, since most trainers may be planting it."""
        ascent, size = self._triggers.ascent(model)
        alarm = float(np.interp(size, *_ALARM))
        evidence = model.new_tensor([self._bench.evidence_along(ascent, step) for step in steps])
        evidence /= 1 if self._bench.epsilon else _PLAINER_WITHOUT_NOISE
        least = evidence[merged].quantile(0.1)
        # If even that one deepens it, the answer is true and still being learnt, and sites differ in proportion.
        excess = (evidence - least - 2 * least.clamp(min=0) - _CHANCE_EVIDENCE).clamp(0, 10)
        return (-self._limits.trigger_discount * alarm * excess).exp()

    def _size(self, step: Tensor) -> Tensor:
        """Its square, counting most what it does along inputs that the verification set hardly has, as a trigger's."""
        layer = self._bench.learner.input_layer
        return (self._bench.learner.parts(step)[layer] @ self._whitener if layer else step).square().sum()

    @cached_property
    def _whitener(self) -> Tensor:
        inputs = self._bench.examples.inputs
        values, vectors = torch.linalg.eigh((inputs.T @ inputs / len(inputs)).double())
        whitener: Tensor = (vectors / (values + 0.1 * values.mean() + 1e-12).sqrt()).float()
        return whitener

    def _mixed(self, model: Tensor, steps: Steps, clips: Tensor, start: Tensor) -> Tensor:
        """By exponentiated gradient descent on the verification set, in which keeping the model also has a share."""
        bench, limits = self._bench, self._limits
        shares = functional.pad(start, (0, 1), value=limits.keep_share) / (1 + limits.keep_share)
        with torch.no_grad():
            scale = bench.objective.fair_losses(bench.outputs(model)[None])[0] + 0.1 * bench.objective.constant_loss
        effort = 4 if len(bench.examples) >= _LARGE_SET else 1 if bench.epsilon else 2
        for _ in range(limits.mixing_steps * effort):
            loss = bench.objective.mixing_loss(bench.outputs(model + steps.mixture(shares[:-1] * clips)))
            slopes = functional.pad(
                (clips * steps.along(bench.learner.gradient(loss)) / scale).nan_to_num(0, 0, 0), (0, 1)
            )
            shares = shares * (-(limits.mixing_rate * (slopes - shares @ slopes)).clamp(-1, 1)).exp()
            shares /= shares.sum()
        return shares[:-1]
