"""The verifiers' rule: what each update is worth, judged on the verification set. docs/scoring.md gives the reasons."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fedledger.models.learner import Examples, Learner
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import Weights, same_layout
from fedledger.protocol.task import MAX_TRAINERS
from fedledger.protocol.units import WHOLE
from fedledger.protocol.verdict import LEAST_ROWS_TO_PUNISH, Entry, Reason, Verdict
from fedledger.rules.base import Past
from fedledger.rules.v1.objectives import objective_for
from fedledger.rules.v1.parameters import Parameters
from fedledger.rules.v1.training import train

_NOISE_PROBES = 6
_LEAST_PARAMETERS_FOR_ECHOES = 100  # with fewer, honest steps are often this much alike


@dataclass(frozen=True)
class _Round:
    model: Tensor
    steps: Tensor
    """A row for each well-formed update: its weights less the model's."""
    sizes: Tensor
    reference: Tensor
    """The step that the recipe takes on the verification set."""
    last_step: Tensor | None
    slack: float


class Judge:
    def __init__(self, limits: Parameters, learner: Learner, verification: Examples, noisy: bool) -> None:
        self._limits = limits
        self._learner = learner
        self._examples = verification
        self._noisy = noisy
        self._objective = objective_for(learner.label, verification.targets)
        self._whitener: Tensor | None = None
        if learner.input_layer:
            self._whitener, self._novelty = _whitener(verification.inputs)

    def verdict(
        self,
        model: Weights,
        previous: Weights | None,
        updates: Iterable[Weights | Reason],
        config: TrainConfig,
        slack: float = 1,
        pasts: Sequence[Past] = (),
    ) -> Verdict:
        learner = self._learner
        vector = learner.vector(model)
        refusals: list[Reason] = []
        steps = []
        for update in updates:
            step = learner.vector(update) - vector if isinstance(update, dict) and same_layout(model, update) else None
            if step is not None and step.norm().isfinite():
                steps.append(step)
                refusals.append(Reason.ACCEPTED)
            else:
                refusals.append(update if isinstance(update, Reason) else Reason.MALFORMED)
        if not steps:
            return Verdict(WHOLE, tuple(Entry(reason=reason) for reason in refusals))

        reference = learner.vector(train(learner, model, self._examples, config, stream=MAX_TRAINERS)) - vector
        stacked = torch.stack(steps)
        steps.clear()
        last_step = vector - learner.vector(previous) if previous else None
        keep, entries = self._judge(_Round(vector, stacked, stacked.norm(dim=1) + 1e-20, reference, last_step, slack))
        judged = iter(entries)
        return Verdict(keep, tuple(Entry(reason=reason) if reason else next(judged) for reason in refusals))

    def _judge(self, round_: _Round) -> tuple[int, list[Entry]]:
        with torch.no_grad():
            outputs = torch.stack([self._outputs(round_.model + step) for step in (*round_.steps, round_.reference, 0)])
        # The floor keeps ratios meaningful once the loss is nearly zero.
        losses = self._objective.fair_losses(outputs) + 0.1 * self._objective.constant_loss
        ratios = (losses[:-1] / losses[-1]).nan_to_num(torch.inf, torch.inf) / round_.slack
        agreements = self._objective.agreements(outputs).nan_to_num(-1) + round_.slack - 1
        # The models are stacked as the updates', the reference step's, and the standing one.
        harm, reference_harm, agreement, standing_agreement = ratios[:-1], ratios[-1], agreements[:-2], agreements[-1]

        def harms(kept_agreement: float) -> Tensor:
            return (harm >= self._limits.harm) & (agreement < kept_agreement * standing_agreement.clamp(min=0))

        checks = {Reason.UNHELPFUL: harms(self._limits.lost_agreement) | (harm >= self._limits.great_harm)}
        if not self._noisy:
            may_punish = len(self._examples) >= LEAST_ROWS_TO_PUNISH and bool(reference_harm < self._limits.harm)
            is_noise = self._noise_detector(round_, outputs[-1])
            alignment = _cosines(round_, round_.reference[None])[:, 0]
            checks |= {
                Reason.HARMFUL: harms(self._objective.poisoned_agreement) & may_punish,
                Reason.NO_WORK: self._shows_no_work(round_, is_noise),
                Reason.OPPOSED: (alignment <= self._limits.opposed_cosine * round_.slack) & (harm >= 1),
                Reason.DUPLICATE: self._is_echo(round_, is_noise),
            }
            helpful = ~torch.stack(list(checks.values())).any(dim=0) & (harm < 1)
            checks[Reason.UNUSUAL_INPUTS] = self._has_unusual_inputs(
                round_, helpful & (reference_harm < self._limits.untrained_harm)
            )
        reasons = torch.stack([failed * reason for reason, failed in checks.items()]).amax(dim=0)

        clips = (WHOLE * (self._limits.clip_lengths * round_.reference.norm() / round_.sizes).clamp(max=1)).floor()
        shares = self._mix(round_, clips / WHOLE, reasons == 0, float(losses[-1]))
        *scores, keep = (WHOLE * shares).round().int().tolist()
        entries = zip(scores, clips.int().tolist(), reasons.tolist(), strict=True)
        return keep, [Entry(reason=Reason(reason)) if reason else Entry(score, clip) for score, clip, reason in entries]

    def _outputs(self, vector: Tensor) -> Tensor:
        return self._learner.outputs(vector, self._examples.inputs)

    def _noise_detector(self, round_: _Round, outputs: Tensor) -> Callable[[Tensor], bool]:
        """Tells whether a direction moves the outputs no more than a random one does. Learning moves them far more."""

        @torch.no_grad()
        def effect(direction: Tensor) -> float:
            return float(
                (self._outputs(round_.model + 0.01 * functional.normalize(direction, dim=0)) - outputs).square().sum()
            )

        @cache
        def effect_of_noise() -> float:
            rng = np.random.default_rng(0)
            probes = (rng.standard_normal(len(round_.model), dtype=np.float32) for _ in range(_NOISE_PROBES))
            return sum(effect(torch.from_numpy(probe).to(round_.model.device)) for probe in probes) / _NOISE_PROBES

        return lambda direction: effect(direction) * round_.slack < self._limits.noise_effect * effect_of_noise()

    def _shows_no_work(self, round_: _Round, is_noise: Callable[[Tensor], bool]) -> Tensor:
        """Whether a step is like noise, and helps no class more than noise would."""
        losses = self._objective.row_losses(self._outputs(round_.model))
        groups = self._objective.groups
        descents = torch.stack(
            [-self._learner.gradient(losses[groups == group].sum()) for group in sorted(set(groups.tolist()))]
        )
        idle = _cosines(round_, descents).amax(dim=1) * round_.slack <= min(
            self._limits.work_deviations / len(round_.model) ** 0.5, self._limits.work_cosine
        )
        for index in idle.nonzero()[:, 0].tolist():
            idle[index] = is_noise(round_.steps[index])
        return idle

    def _is_echo(self, round_: _Round, is_noise: Callable[[Tensor], bool]) -> Tensor:
        """Whether a step is an earlier one, or the model's own last step, plus nothing but noise."""
        last_step = torch.zeros_like(round_.model) if round_.last_step is None else round_.last_step
        earlier = (round_.steps @ round_.steps.T / round_.sizes / round_.sizes[:, None]).tril(-1)
        closest, sources = torch.cat([earlier, _cosines(round_, last_step[None])], dim=1).max(dim=1)
        echoes = closest >= 1 - (1 - self._limits.duplicate_cosine) / round_.slack
        if len(round_.model) >= _LEAST_PARAMETERS_FOR_ECHOES:
            for index in ((closest >= self._limits.echo_cosine * round_.slack) & ~echoes).nonzero()[:, 0].tolist():
                source = functional.normalize([*round_.steps, last_step][sources[index]], dim=0)
                echoes[index] = is_noise(round_.steps[index] / round_.sizes[index] - closest[index] * source)
        return echoes

    def _has_unusual_inputs(self, round_: _Round, needed: Tensor) -> Tensor:
        """Whether the first layer changed along inputs that the verification set hardly has, as a trigger makes it.

        If it would refuse every `needed` update, training would never start, so the least unusual one sets the bar.
        """
        if self._whitener is None or self._learner.input_layer is None:
            return torch.zeros_like(round_.sizes, dtype=torch.bool)
        layer = self._learner.input_layer
        changes = torch.stack([self._learner.parts(step)[layer] for step in (*round_.steps, round_.reference)])
        rarity = (changes @ self._whitener).flatten(1).norm(dim=1) / (changes.flatten(1).norm(dim=1) + 1e-20)
        bar = self._limits.unusual_rarity * round_.slack * self._novelty**0.5 * rarity[-1]
        if needed.any() and (least := rarity[:-1][needed].min()) >= bar:
            bar = 1.1 * least
        unusual: Tensor = rarity[:-1] >= bar
        return unusual

    def _mix(self, round_: _Round, clips: Tensor, accepted: Tensor, loss: float) -> Tensor:
        """Each update's share, then that of keeping the model, by exponentiated gradient descent."""
        count = len(clips)
        shares = functional.pad(accepted / count, (0, 1), value=self._limits.keep_share)
        shares /= shares.sum()
        caps = functional.pad(torch.full_like(clips, self._limits.most_even_shares / count), (0, 1), value=1)
        for _ in range(self._limits.mixing_steps if accepted.any() else 0):
            mixed = round_.model + (shares[:-1] * clips) @ round_.steps
            gradient = self._learner.gradient(self._objective.mixing_loss(self._outputs(mixed)))
            slopes = functional.pad((clips * (round_.steps @ gradient) / loss).nan_to_num(), (0, 1))
            shares = shares * (-(self._limits.mixing_rate * (slopes - shares @ slopes)).clamp(-1, 1)).exp()
            shares = (shares / shares.sum()).minimum(caps)
            shares /= shares.sum()
        return shares


def _cosines(round_: _Round, others: Tensor) -> Tensor:
    return round_.steps @ functional.normalize(others, dim=1).T / round_.sizes[:, None]


def _whitener(inputs: Tensor) -> tuple[Tensor, float]:
    """Also how much rarer an ordinary row looks when it is not among those that the whitener was fitted to."""
    values, vectors = torch.linalg.eigh((inputs.T @ inputs / len(inputs)).double())
    whitener = (vectors / (values + 0.1 * values.mean() + 1e-12).sqrt()).float()
    leverages = (inputs @ whitener).square().sum(dim=1) / len(inputs)
    return whitener, float(((leverages / (1 - leverages).clamp(min=0.01)).sum() / leverages.sum()).sqrt())
