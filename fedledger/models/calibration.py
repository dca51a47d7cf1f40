"""Turning a model's scores into log-odds, and choosing where its answer changes. Both use the verification set."""

import numpy as np
from scipy import optimize, special

from fedledger.models.metrics import Values, logits_of
from fedledger.protocol.decision import Floats
from fedledger.protocol.findings import Calibration
from fedledger.protocol.spec import Spec


def calibrate(scores: Floats, truth: Values, spec: Spec) -> Calibration | None:
    """Platt's scaling: one slope, and an offset for each score. A regression needs none.

    A standard normal prior on the log of the slope, and on each offset, tames a small or a separable set.
    """
    label, count = spec.data.label, scores.shape[1]
    if not label.classes:
        return None
    # Training with class weights multiplies each class's odds by its weight.
    log_weights = np.log(label.weights or np.ones(len(label.classes)))
    unweighted = (log_weights[0] - log_weights)[-count:]
    is_true = np.eye(len(label.classes))[truth]

    def loss(fitted: Floats) -> tuple[float, Floats]:
        sloped = np.exp(fitted[0]) * scores
        logs = special.log_softmax(logits_of(sloped + fitted[1:] + unweighted), axis=1)
        errors = (np.exp(logs) - is_true)[:, -count:]
        return fitted @ fitted / 2 - (logs * is_true).sum(), fitted + np.r_[(errors * sloped).sum(), errors.sum(axis=0)]

    bounds = [(-20, 20)] + [(None, None)] * count
    fitted = optimize.minimize(loss, np.zeros(1 + count), jac=True, bounds=bounds).x
    slope, offsets, point = np.exp(fitted[0]), fitted[1:] + unweighted, spec.operating_point
    thresholds = unweighted  # by default a rare class is chosen as readily as its weight asks
    if point.threshold:
        thresholds = np.array([special.logit(point.threshold)])
    elif point.sensitivity and truth.any():
        thresholds = np.array([_finding(point.sensitivity, slope * scores[:, 0] + offsets[0], truth)])
    return Calibration(slope=slope, offsets=tuple(offsets), thresholds=tuple(thresholds))


def _finding(share: float, log_odds: Floats, truth: Values) -> float:
    """Halfway from the last case that must be found to the next lower row, so that rounding cannot lose that case."""
    last = np.sort(log_odds[truth == 1])[::-1][int(np.ceil(share * truth.sum() - 1e-9)) - 1]
    return float(last + log_odds[log_odds < last].max(initial=last - 1)) / 2
