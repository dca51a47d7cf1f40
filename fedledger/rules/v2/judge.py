"""The verifiers' rule, version 2. docs/scoring.md gives the reasons."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass

import torch
from torch import Tensor

from fedledger.models import private_training
from fedledger.models.learner import Examples, Learner
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import Weights, is_finite, same_layout
from fedledger.protocol.units import WHOLE
from fedledger.protocol.verdict import Entry, Reason, Verdict
from fedledger.rules.base import Past, judged
from fedledger.rules.v2 import pay
from fedledger.rules.v2.bench import Bench, cosine, length_of
from fedledger.rules.v2.echoes import echoes
from fedledger.rules.v2.parameters import Parameters
from fedledger.rules.v2.steps import Steps
from fedledger.rules.v2.trial import Result, Trial
from fedledger.rules.v2.weighting import Weighting

_LONGEST_STEP = 1e12  # its square is still a float32


@dataclass(frozen=True)
class _Round:
    config: TrainConfig
    model: Tensor
    steps: Steps
    """A line for each update: its weights less the model's, or zeros if it could not be read."""
    reasons: list[Reason]
    """Filled in as the checks go."""
    pasts: Sequence[Past]
    slack: float

    def standing(self) -> list[int]:
        return [index for index, reason in enumerate(self.reasons) if not reason]


class Judge:
    def __init__(self, limits: Parameters, learner: Learner, verification: Examples, epsilon: float) -> None:
        self._limits, self._bench = limits, Bench(learner, verification, epsilon)
        self._weighting = Weighting(limits, self._bench)

    def verdict(
        self,
        model: Weights,
        previous: Weights | None,
        updates: Iterable[Weights | Reason],
        config: TrainConfig,
        slack: float = 1,
        pasts: Sequence[Past] = (),
    ) -> Verdict:
        with closing(steps := Steps(vector := self._bench.learner.vector(model))):
            reasons = self._read(steps, model, vector, updates, config)
            round_ = _Round(config, vector, steps, reasons, pasts or [()] * len(reasons), slack)
            return self._verdict(round_, model, previous)

    def _verdict(self, round_: _Round, model: Weights, previous: Weights | None) -> Verdict:
        bench, learner = self._bench, self._bench.learner
        config, vector, reasons = round_.config, round_.model, round_.reasons
        if round_.standing():
            reference = bench.reference(model, config)
            trials, yardstick, doubt = self._try(round_)
            alike = self._refuse_echoes(round_, reference, vector - learner.vector(previous or model))
            trials = {index: result for index, result in trials.items() if not reasons[index]}
            credits = pay.credits_of(round_.pasts, trials, yardstick, doubt, self._limits, round_.slack)
            for index in round_.standing():
                reasons[index] = Reason.ACCEPTED if credits[index] else Reason.UNHELPFUL
        if not (paid := round_.standing()):
            return Verdict(WHOLE, tuple(Entry(reason=reason) for reason in reasons))

        learner.load(model)
        trusted = {
            index for index, result in trials.items() if index in paid and (result.clears(self._limits) or doubt >= 0.5)
        }
        trusted |= self._unsuspected(round_, [index for index in paid if index not in trials]) - alike
        # A trial's step starts from the untrained model, so it is of use only while that is the model.
        is_untrained = torch.allclose(vector, learner.vector(learner.untrained), atol=1e-6)
        merged = trusted if is_untrained else trusted - trials.keys()
        weights = vector.new_tensor([credit**0.5 * (index in merged) for index, credit in enumerate(credits)])
        if merged:
            weights = self._weighting.weights(vector, round_.steps, weights, reference, bench.noise(config))

        # A small share must not become the whole reward in a round that the others fail.
        total = sum(credits[index] for index in paid)
        whole = max(total, *credits)
        entries = [Entry(reason=reason) for reason in reasons]
        for index in paid:
            weight = max(1, round(WHOLE * float(weights[index]))) if index in trusted else 0
            entries[index] = Entry(max(1, round(WHOLE * credits[index] / whole)), weight)
        return Verdict(round(WHOLE * (1 - total / whole)), tuple(entries))

    def _read(
        self, steps: Steps, model: Weights, vector: Tensor, updates: Iterable[Weights | Reason], config: TrainConfig
    ) -> list[Reason]:
        bench, longest = self._bench, _LONGEST_STEP
        if bench.epsilon:  # all then follow the recipe, which cannot go further than this
            reach = private_training.most_progress(bench.learner, config) + 2 * bench.noise(config)
            longest = min(longest, 2 * reach + length_of(vector))
        reasons = []
        for update in updates:
            step, reason = torch.zeros_like(vector), update if isinstance(update, Reason) else Reason.MALFORMED
            if isinstance(update, dict) and same_layout(model, update) and is_finite(update):
                length = length_of(sent := bench.learner.vector(update) - vector)
                reason = Reason.ACCEPTED if 0 < length <= longest else Reason.UNHELPFUL if length else Reason.NO_WORK
                step = step if reason else sent
            steps.append(step)
            reasons.append(reason)
        return reasons

    def _try(self, round_: _Round) -> tuple[dict[int, Result], list[Result], float]:
        """The trials' results; the reference's, once a trainer may be alone in its trial; and their doubt."""
        tried = [index for index in round_.standing() if pay.is_on_trial(round_.pasts[index])]
        if not tried:
            return {}, [], 0
        trial = Trial(self._bench, round_.config)
        results = {index: trial.result(round_.steps[index]) for index in tried}
        doubt = trial.doubt(results.values(), self._limits)
        for index, result in results.items():
            round_.reasons[index] = trial.outcome(result, round_.pasts[index], doubt, self._limits, round_.slack)
        return results, [trial.reference] if any(map(pay.credit_of, round_.pasts)) else [], doubt

    def _refuse_echoes(self, round_: _Round, reference: Tensor, last_step: Tensor) -> set[int]:
        """Returns the near copies. Like sites send one now and then, so it costs pay only in the trial that follows."""
        limits, steps = self._limits, round_.steps
        copies, near = echoes(self._bench, round_.model, steps, [reference, last_step], limits, round_.slack)
        for index in round_.standing():
            # Honest first steps all start from the same model, and a proven site's helped to make the last one.
            past = judged(round_.pasts[index])
            is_unproven = past and not pay.credit_of(past)
            is_replay = is_unproven and cosine(steps[index], last_step) >= limits.echo_cosine * round_.slack
            if index in copies or (past and pay.is_on_trial(past) and index in near) or is_replay:
                round_.reasons[index] = Reason.DUPLICATE
        return near

    def _unsuspected(self, round_: _Round, candidates: list[int]) -> set[int]:
        """Those whose steps do not undo what the model has learnt. True rows can do that too, so a trial decides."""
        bench, limits, model = self._bench, self._limits, round_.model
        ascent, shape = bench.ascent(model), bench.shape(model)

        def is_suspect(step: Tensor, past: Past) -> bool:
            if bench.evidence_along(ascent, step) > -limits.suspect_evidence * round_.slack:
                return False
            after = bench.shape(model + step)
            if cosine(after - shape, shape) > -limits.suspect_cosine * round_.slack:
                return False
            # A site of mostly one class leans back in every round, so once a second trial has cleared it, its step
            # must really undo the model. So must any step without noise, which is strong enough to.
            if bench.epsilon and not any(entry.score and not entry.clip for entry in past):
                return True
            return cosine(after, bench.truth) * round_.slack < limits.kept_agreement * cosine(shape, bench.truth)

        return {index for index in candidates if not is_suspect(round_.steps[index], round_.pasts[index])}
