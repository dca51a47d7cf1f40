"""How good a model's answers are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedledger.protocol.decision import Floats, chosen_classes
from fedledger.protocol.schema import Label

Values = NDArray[Any]


def answers(scores: Floats, label: Label) -> Values:
    """Each row's class as an index, or its number."""
    return chosen_classes(scores) if label.classes else scores[:, 0]


def accuracy(truth: Values, answered: Values) -> float:
    return float((truth == answered).mean())


def balanced_accuracy(truth: Values, answered: Values) -> float:
    counts = np.bincount(truth)
    return float((np.bincount(truth, truth == answered)[counts > 0] / counts[counts > 0]).mean())


def r2(truth: Values, answered: Values) -> float:
    return float(1 - ((truth - answered) ** 2).mean() / truth.var()) if truth.var() else 0.0


def quality(truth: Values, scores: Floats, label: Label) -> float:
    """What a policy means by quality: balanced accuracy, or R² for a regression."""
    return (balanced_accuracy if label.classes else r2)(truth, answers(scores, label))


def headline(truth: Values, scores: Floats, label: Label) -> float:
    """Accuracy, or R² for a regression."""
    return (accuracy if label.classes else r2)(truth, answers(scores, label))
