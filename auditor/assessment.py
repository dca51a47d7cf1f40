"""Testing a model on the auditor's own rows, against thresholds that were fixed before training."""

import math

import numpy as np

from fedledger.auditor.holdout import Holdout
from fedledger.decisions.model_code import ModelCode, Provenance
from fedledger.models.calibration import calibrate
from fedledger.models.evaluation import evaluate
from fedledger.models.metrics import calibrated
from fedledger.models.robustness import quality_under_attack
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.decision import rescaled
from fedledger.protocol.findings import Calibration, Evaluation
from fedledger.protocol.task import GAPS, Measures, Policy
from fedledger.protocol.units import WHOLE
from fedledger.runtime.local_task import LocalTask

_ATTACK_STEPS = 10
_CODE_ERROR = 1e-2  # of the scores' spread; the engines keep far within it


def calibration_of(local_task: LocalTask, weights: Weights) -> Calibration | None:
    rows = local_task.verification
    return calibrate(local_task.learner.scores(weights, rows.features), rows.targets, local_task.blobs.spec)


def code_of(
    local_task: LocalTask, weights: Weights, calibration: Calibration | None, origin: Provenance
) -> ModelCode | None:
    """The calibration is part of it, so that the contract's own scores are log-odds."""
    if not (function := local_task.learner.decision_function(weights)):
        return None
    if not calibration:
        return ModelCode.encode(function, origin)
    function = rescaled(function, calibration.slope, np.array(calibration.offsets))
    return ModelCode.encode(function, origin, thresholds=calibration.thresholds)


def assess(
    local_task: LocalTask, weights: Weights, calibration: Calibration | None, code: ModelCode | None, holdout: Holdout
) -> Evaluation:
    """With the integers that the contract will compute, if there is to be one."""
    rows, schema, learner = holdout.rows, local_task.blobs.spec.data, local_task.learner
    scores = code.scores(rows.features) if code else calibrated(learner.scores(weights, rows.features), calibration)
    evaluation = evaluate(
        rows.targets, scores, schema.label, holdout.groups, calibration.thresholds if calibration else ()
    )
    robustness = quality_under_attack(learner, weights, rows, schema, _ATTACK_STEPS, calibration)
    return evaluation.model_copy(update={"robustness": robustness})


def computes(code: ModelCode, weights: Weights, calibration: Calibration | None, local_task: LocalTask) -> bool:
    features, thresholds = local_task.verification.features, calibration.thresholds if calibration else ()
    expected = calibrated(local_task.learner.scores(weights, features), calibration)
    allowed = _CODE_ERROR * (expected.std() + 1e-3 * np.abs(expected).max()) + 1e-9
    is_close = bool(np.abs(code.scores(features) - expected).max() <= allowed)
    return is_close and len(thresholds) == len(code.thresholds) and np.allclose(thresholds, code.thresholds)


def measures(evaluation: Evaluation) -> Measures:
    """Rounded against the model. A gap that cannot be measured counts as whole, and one that does not apply as none."""
    quality, robustness = (
        math.floor(WHOLE * max(0, value or 0)) for value in (evaluation.quality.value, evaluation.robustness)
    )
    group, error, selection = (
        WHOLE if gap is None else math.ceil(WHOLE * min(1, gap)) for gap in evaluation.bounded_gaps().values()
    )
    return Measures(quality, group, robustness, error, selection)


def objections(evaluation: Evaluation, policy: Policy) -> list[str]:
    measured, quality, found = measures(evaluation), evaluation.quality, []
    name = evaluation.quality_name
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
    for limit, (what, gap) in zip(GAPS, evaluation.bounded_gaps().items(), strict=True):
        if WHOLE * (1 if gap is None else min(1, gap)) > (allowed := getattr(policy, limit)):
            size = "cannot be measured, for want of two groups large enough" if gap is None else f"is {gap:.3f}"
            found.append(f"The gap between groups in {what} {size}, and the policy allows {allowed / WHOLE:g}.")
    return found
