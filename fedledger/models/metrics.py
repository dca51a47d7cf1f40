"""How good a model's answers are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedledger.protocol.decision import Floats, chosen_classes
from fedledger.protocol.findings import Calibration
from fedledger.protocol.schema import Label

Values = NDArray[Any]


def answers(scores: Floats, label: Label, thresholds: Sequence[float] = ()) -> Values:
    """Each row's class as an index, or its number."""
    return chosen_classes(scores - np.array(thresholds or 0)) if label.classes else scores[:, 0]


def calibrated(scores: Floats, calibration: Calibration | None) -> Floats:
    return calibration.slope * scores + np.array(calibration.offsets) if calibration else scores


def logits_of(scores: Floats) -> Floats:
    """One for each class."""
    return np.column_stack([np.zeros(len(scores)), scores]) if scores.shape[1] == 1 else scores


def probabilities(log_odds: Floats) -> Floats:
    logits = logits_of(log_odds)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def accuracy(truth: Values, answered: Values) -> float:
    return float((truth == answered).mean())


def balanced_accuracy(truth: Values, answered: Values) -> float:
    counts = np.bincount(truth)
    return float((np.bincount(truth, truth == answered)[counts > 0] / counts[counts > 0]).mean())


def r2(truth: Values, answered: Values) -> float:
    return float(1 - ((truth - answered) ** 2).mean() / truth.var()) if truth.var() else 0.0


def quality(truth: Values, scores: Floats, label: Label, calibration: Calibration | None = None) -> float:
    """What a policy means by quality: balanced accuracy, or R² for a regression."""
    answered = answers(calibrated(scores, calibration), label, calibration.thresholds if calibration else ())
    return (balanced_accuracy if label.classes else r2)(truth, answered)
