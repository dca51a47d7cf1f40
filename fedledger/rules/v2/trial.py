"""The trial: what a step from the untrained model says about the rows behind it.

From a trained model, a true site with an odd mix of patients can pull as a poisoner does. From the untrained one, true
rows lead towards the truth and wrong labels away from it. So only a trial sets pay, and only a trial gives a strike.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from fedledger.models.training import TrainConfig
from fedledger.protocol.spec import Recipe
from fedledger.protocol.verdict import LEAST_ROWS_TO_PUNISH, STRIKES_TO_FLAG, Reason
from fedledger.rules.base import Past, judged
from fedledger.rules.v2.bench import Bench, basis_of, cosine, length_of
from fedledger.rules.v2.parameters import Parameters

_TAME_PACE = 2  # times the default recipe's
_TAME_OUTPUTS = 3  # times the reference step's
_REHEARSALS = 4


@dataclass(frozen=True)
class Result:
    agreement: float
    """The correlation of the step's effect with the truth."""
    evidence: float
    wrong_agreement: float
    """The same two for the wrong labels that explain it best, beyond what the truth explains."""
    wrong_evidence: float
    effect: float
    """How far it moves the outputs."""
    length: float

    def clears(self, limits: Parameters) -> bool:
        """Whether it leans far enough towards the truth for its trainer's steps to be merged."""
        return self.evidence >= limits.merging_evidence and self.wrong_evidence <= 0


class Trial:
    def __init__(self, bench: Bench, config: TrainConfig) -> None:
        self._bench, self._config, self._untrained = bench, config, bench.learner.untrained
        self._start = bench.learner.vector(self._untrained)
        self._shape = bench.shape(self._start)
        self._offsets = basis_of(bench.offsets(self._start))
        self._ascent = bench.ascent(self._start)

    def result(self, step: Tensor) -> Result:
        """The better reading of two, since raising one class for all rows also moves a network's outputs unevenly."""
        readings = (self._reading(step, view) for view in (torch.clone, self._without_offsets))
        return replace(max(readings, key=lambda result: result.evidence), length=length_of(step))

    @cached_property
    def reference(self) -> Result:
        return self.result(self._bench.reference(self._untrained, self._config))

    def doubt(self, results: Iterable[Result], limits: Parameters) -> float:
        """From 0 to 1, where the label is so hard to predict that the verification set cannot tell true rows apart."""
        clarity = max(self._significance(result.agreement) for result in results)
        if clarity < limits.clear_significance:
            clarity = max(clarity, self._significance(self._held_out_agreement()))
        return float(np.interp(clarity, (limits.strike_significance, limits.clear_significance), (1, 0)))

    def outcome(self, result: Result, past: Past, doubt: float, limits: Parameters, slack: float) -> Reason:
        significance = self._significance(result.wrong_agreement) / slack
        if (
            result.wrong_evidence >= limits.poison_evidence * slack
            and significance >= limits.least_significance + 2 * doubt
        ):
            strikes = [entry.reason for entry in judged(past)[1 - STRIKES_TO_FLAG :]]
            is_last = strikes == [Reason.HARMFUL] * (STRIKES_TO_FLAG - 1)
            is_plain = result.wrong_agreement >= limits.poison_agreement * slack * self.reference.agreement and (
                not is_last or result.wrong_evidence >= limits.last_strike_evidence * slack
            )
            is_plain &= significance >= limits.strike_significance + doubt
            return Reason.HARMFUL if is_plain and self._may_strike(result) else Reason.OPPOSED
        # A site of a dozen rows sends little but its noise, and cannot be blamed for that.
        noise, spread = self._bench.noise(self._config), 1 + 3 / (2 * self._bench.trained_numbers) ** 0.5
        is_small_site = noise / spread**2 <= result.length * slack <= noise * spread
        shows_work = result.evidence >= limits.least_evidence * slack
        return Reason.ACCEPTED if shows_work or is_small_site or doubt else Reason.UNHELPFUL

    def _significance(self, agreement: float) -> float:
        """In standard errors of the verification set, whose own luck is the same in every round."""
        rows, outputs = self._bench.truth.shape
        return agreement * math.sqrt(rows * max(1, outputs - 1))

    def _held_out_agreement(self) -> float:
        """Of the reference step on each half of the verification set, with the other half."""
        bench, halves = self._bench, (slice(0, None, 2), slice(1, None, 2))
        steps = (self._without_offsets(bench.reference(self._untrained, self._config, half)) for half in halves)
        effects = (bench.shape(self._start + step) - self._shape for step in steps)
        return (
            sum(cosine(effect[other], bench.truth[other]) for effect, other in zip(effects, halves[::-1], strict=True))
            / 2
        )

    def _may_strike(self, result: Result) -> bool:
        """Not where training swings about, which could turn true rows against the truth."""
        is_runaway = not self._bench.epsilon and result.effect > _TAME_OUTPUTS * self.reference.effect
        return not is_runaway and self._is_safe_for_true_rows

    @cached_property
    def _is_safe_for_true_rows(self) -> bool:
        recipe, usual = self._config.recipe, Recipe()
        if len(self._bench.examples) < LEAST_ROWS_TO_PUNISH or (
            recipe.learning_rate * recipe.max_gradient > _TAME_PACE * usual.learning_rate * usual.max_gradient
        ):
            return False
        parts = (slice(first, None, _REHEARSALS) for first in range(_REHEARSALS))
        rehearsals = (self.result(self._bench.reference(self._untrained, self._config, part)) for part in parts)
        return all(result.agreement > 0 for result in (self.reference, *rehearsals))

    def _reading(self, whole_step: Tensor, view: Callable[[Tensor], Tensor]) -> Result:
        bench, step = self._bench, view(whole_step)
        length = length_of(step)
        effect = bench.shape(self._start + step) - self._shape
        # A long step ends on a steeper slope, where chance alone gains more.
        slope = max(length_of(view(ascent)) for ascent in (self._ascent, bench.ascent(self._start + step)))
        gains = (bench.truth.T.double() @ effect.double()).cpu().numpy()
        agreement, evidence = cosine(effect, bench.truth), bench.evidence(gains.trace(), slope, length)
        if len(gains) <= 2:
            return Result(agreement, evidence, -agreement, -evidence, length_of(effect), length)
        # Among more classes, wrong labels cannot reverse the agreement. They agree with another order of the classes.
        _, order = linear_sum_assignment(gains.T, maximize=True)
        excess = (gains.T[range(len(gains)), order].sum() - gains.trace()) / 2**0.5
        luck = 0.8 * math.lgamma(len(gains) + 1) ** 0.5
        wrong = cosine(effect, bench.truth[:, order]) - 2 * max(0, agreement)
        return Result(
            agreement, evidence, wrong, bench.evidence(excess, slope, length) - luck, length_of(effect), length
        )

    def _without_offsets(self, step: Tensor) -> Tensor:
        return step - self._offsets @ (step @ self._offsets)
