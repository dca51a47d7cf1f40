"""Testing a model on the auditor's own rows, against thresholds that were fixed before training."""

import math

import numpy as np

from fedledger.auditor.holdout import Holdout
from fedledger.decisions.model_code import ModelCode
from fedledger.models.evaluation import evaluate
from fedledger.models.robustness import quality_under_attack
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.findings import Evaluation
from fedledger.protocol.task import Measures, Policy
from fedledger.protocol.units import WHOLE
from fedledger.runtime.local_task import LocalTask

_ATTACK_STEPS = 10
_CODE_ERROR = 1e-2  # of the scores' spread; the engines keep far within it


def assess(local_task: LocalTask, weights: Weights, code: ModelCode | None, holdout: Holdout) -> Evaluation:
    """With the integers that the contract will compute, if there is to be one."""
    rows, schema = holdout.rows, local_task.blobs.spec.data
    scores = code.scores(rows.features) if code else local_task.learner.scores(weights, rows.features)
    robustness = quality_under_attack(local_task.learner, weights, rows, schema, _ATTACK_STEPS)
    return evaluate(rows.targets, scores, schema.label, holdout.groups).model_copy(update={"robustness": robustness})


def computes(code: ModelCode, weights: Weights, local_task: LocalTask) -> bool:
    features = local_task.verification.features
    expected = local_task.learner.scores(weights, features)
    return bool(
        np.abs(code.scores(features) - expected).max()
        <= _CODE_ERROR * (expected.std() + 1e-3 * np.abs(expected).max()) + 1e-9
    )


def measures(evaluation: Evaluation) -> Measures:
    """Rounded against the model."""
    gap = WHOLE if evaluation.group_gap is None else math.ceil(WHOLE * min(1, evaluation.group_gap))
    quality, robustness = (
        math.floor(WHOLE * max(0, value or 0)) for value in (evaluation.quality.value, evaluation.robustness)
    )
    return Measures(quality, gap, robustness)


def objections(evaluation: Evaluation, policy: Policy) -> list[str]:
    measured, quality, found = measures(evaluation), evaluation.quality, []
    name = "R²" if "r2" in evaluation.figures else "balanced accuracy"
    if quality.low <= evaluation.constant:
        found.append(
            f"The model is not shown to be better than a constant answer: its {name} is {quality.value:.3f} "
            f"({quality.low:.3f} to {quality.high:.3f} on {evaluation.rows} rows), against {evaluation.constant:.3f}."
        )
    if measured.quality < policy.min_quality:
        found.append(f"Its {name} is {quality.value:.3f}, and the policy asks for {policy.min_quality / WHOLE:g}.")
    if evaluation.robustness is not None and measured.robustness < policy.min_robustness:
        found.append(
            f"Its {name} under attack is {evaluation.robustness:.3f}, and the policy asks for "
            f"{policy.min_robustness / WHOLE:g}."
        )
    if measured.group_gap > policy.max_group_gap:
        gap = (
            "cannot be measured, for want of two groups large enough"
            if evaluation.group_gap is None
            else f"is {evaluation.group_gap:.3f}"
        )
        found.append(f"The gap between groups {gap}, and the policy allows {policy.max_group_gap / WHOLE:g}.")
    return found
