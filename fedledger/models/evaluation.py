"""A model's results on labelled rows: overall and by group, each with its uncertainty."""

from collections.abc import Sequence

import numpy as np

from fedledger.models import metrics
from fedledger.models.intervals import bootstrap, wilson
from fedledger.models.metrics import Values
from fedledger.models.ranking import Ranking, calibration_curve
from fedledger.protocol.decision import Floats
from fedledger.protocol.findings import Evaluation, Figure, Group
from fedledger.protocol.schema import Label

LEAST_GROUP_ROWS = 20
"""A smaller group's figures would say little, and its name might single someone out."""
LEAST_ROWS_FOR_A_RATE = 10
"""Within a group, or for resampling."""


def evaluate(
    truth: Values, scores: Floats, label: Label, groups: Sequence[str] | None = None, thresholds: Sequence[float] = ()
) -> Evaluation:
    """Scores that come with `thresholds` are log-odds. A measure that these rows leave undefined is left out."""
    answered = metrics.answers(scores, label, thresholds)
    constant = 1 / len(np.unique(truth)) if label.classes else 0
    figures = _figures(truth, answered, label, float(truth.var()))
    overall = Evaluation(rows=len(truth), figures=figures, constant=constant)
    if len(label.classes) == 2:
        overall = _with_two_classes(overall, truth, scores, answered, thresholds)
    return overall if groups is None else _with_groups(overall, truth, answered, label, groups)


def _with_two_classes(
    overall: Evaluation, truth: Values, scores: Floats, answered: Values, thresholds: Sequence[float]
) -> Evaluation:
    ranking, chances, is_right = Ranking(truth, scores[:, 0]), metrics.probabilities(scores)[:, 1], truth == answered
    squares = (truth - chances) ** 2

    def measure(counts: Floats) -> dict[str, float]:
        return ranking.areas(counts) | ({"brier": float(counts @ squares) / len(truth)} if thresholds else {})

    rates = _shares(
        least=1,
        sensitivity=is_right[truth == 1],
        specificity=is_right[truth == 0],
        positive_predictive_value=is_right[answered == 1],
        negative_predictive_value=is_right[answered == 0],
    )
    resampled, rarer_rows = bootstrap(measure, len(truth)), int(np.bincount(truth, minlength=2).min())
    # Resampling finds no doubt in a perfect ranking, and too little among a few cases. An AUROC is at most as uncertain
    # as a share of the rarer class's rows.
    bounded = {
        name: wilson(area.value, rarer_rows)
        for name, area in resampled.items()
        if name != "brier" and (rarer_rows < LEAST_ROWS_FOR_A_RATE or area.high - area.low < 1e-9)
    }
    found = {"figures": overall.figures | resampled | bounded | rates, "roc": ranking.roc()}
    if thresholds:
        threshold = float(metrics.probabilities(np.array([thresholds]))[0, 1])
        found |= {"threshold": threshold, "calibration": calibration_curve(truth, chances)}  # type: ignore[dict-item]
    return overall.model_copy(update=found)


def _with_groups(
    overall: Evaluation, truth: Values, answered: Values, label: Label, groups: Sequence[str]
) -> Evaluation:
    def describe(name: str, own_truth: Values, own_answers: Values) -> Group:
        figures = _figures(own_truth, own_answers, label, float(truth.var()))
        if len(label.classes) == 2:
            figures |= _shares(
                least=LEAST_ROWS_FOR_A_RATE,
                true_positive_rate=own_answers[own_truth == 1],
                false_positive_rate=own_answers[own_truth == 0],
                share_selected=own_answers,
            )
        return Group(name=name, rows=len(own_truth), figures=figures)

    names, indices, sizes = np.unique(np.array(groups, dtype=object), return_inverse=True, return_counts=True)
    large = np.flatnonzero(sizes >= LEAST_GROUP_ROWS)
    shown = [describe(names[group], truth[indices == group], answered[indices == group]) for group in large]
    values = {name: [g.figures[name].value for g in shown if name in g.figures] for g in shown for name in g.figures}
    gaps = {name: float(np.ptp(found)) for name, found in values.items() if len(found) > 1}
    gap = max((gaps[name] for name in ("accuracy", "balanced_accuracy", "r2") if name in gaps), default=None)
    suppressed = len(names) - len(shown)
    found = {"groups": tuple(shown), "suppressed_groups": suppressed, "group_gap": gap, "gaps": gaps}
    return overall.model_copy(update=found)


def _figures(truth: Values, answered: Values, label: Label, variance: float) -> dict[str, Figure]:
    """A group's R² is against the `variance` of all rows, so that groups are compared by their errors alone."""
    if label.classes:
        counts = np.unique(truth, return_counts=True)[1]
        # A mean of recalls is as uncertain as one share of this many rows.
        effective_rows = len(counts) ** 2 / (1 / counts).sum()
        return {
            "accuracy": wilson(metrics.accuracy(truth, answered), len(truth)),
            "balanced_accuracy": wilson(metrics.balanced_accuracy(truth, answered), effective_rows),
        }
    squares, centred = (truth - answered) ** 2, truth - truth.mean()
    moments, beyond = np.array([squares, centred, centred**2]) / len(truth), variance - truth.var()

    def measure(counts: Floats) -> dict[str, float]:
        error, mean, square = moments @ counts
        return {"r2": 1 - error / max(square - mean**2 + beyond, 1e-9 * (variance or 1)), "rmse": error**0.5}

    return bootstrap(measure, len(truth))


def _shares(least: int, **hits: Values) -> dict[str, Figure]:
    return {name: wilson(float(rows.mean()), len(rows)) for name, rows in hits.items() if len(rows) >= least}
