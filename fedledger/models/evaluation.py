"""A model's results on labelled rows: overall and by group, each with its uncertainty."""

from collections.abc import Sequence

import numpy as np

from fedledger.models import metrics
from fedledger.models.metrics import Values
from fedledger.protocol.decision import Floats
from fedledger.protocol.findings import Evaluation, Figure, Group
from fedledger.protocol.schema import Label

LEAST_GROUP_ROWS = 20
"""A smaller group's figures would say little, and its name might single someone out."""

_Z = 1.96
_RESAMPLES = 400


def evaluate(truth: Values, scores: Floats, label: Label, groups: Sequence[str] | None = None) -> Evaluation:
    answered = metrics.answers(scores, label)
    constant = 1 / len(np.unique(truth)) if label.classes else 0
    overall = Evaluation(
        rows=len(truth), figures=_figures(truth, answered, label, float(truth.var())), constant=constant
    )
    return overall if groups is None else _with_groups(overall, truth, answered, label, groups)


def _with_groups(
    overall: Evaluation, truth: Values, answered: Values, label: Label, groups: Sequence[str]
) -> Evaluation:
    from fairlearn.metrics import MetricFrame  # takes a second to import, and most tasks have no groups

    def describe(own_truth: Values, own_answers: Values) -> Group:
        return Group(name="", rows=len(own_truth), figures=_figures(own_truth, own_answers, label, float(truth.var())))

    frame = MetricFrame(metrics=describe, y_true=truth, y_pred=answered, sensitive_features=list(groups))
    shown = [g.model_copy(update={"name": name}) for name, g in frame.by_group.items() if g.rows >= LEAST_GROUP_ROWS]
    compared = ("accuracy", "balanced_accuracy") if label.classes else ("r2",)
    gap = max(float(np.ptp([g.figures[name].value for g in shown])) for name in compared) if len(shown) > 1 else None
    suppressed = len(frame.by_group) - len(shown)
    return overall.model_copy(update={"groups": tuple(shown), "suppressed_groups": suppressed, "group_gap": gap})


def _figures(truth: Values, answered: Values, label: Label, variance: float) -> dict[str, Figure]:
    """A group's R² is against the `variance` of all rows, so that groups are compared by their errors alone."""
    if label.classes:
        counts = np.unique(truth, return_counts=True)[1]
        # A mean of recalls is as uncertain as one share of this many rows.
        effective_rows = len(counts) ** 2 / (1 / counts).sum()
        return {
            "accuracy": _wilson(metrics.accuracy(truth, answered), len(truth)),
            "balanced_accuracy": _wilson(metrics.balanced_accuracy(truth, answered), effective_rows),
        }
    squares, rng = (truth - answered) ** 2, np.random.default_rng(0)
    draws = [rng.integers(len(truth), size=len(truth)) for _ in range(_RESAMPLES)]
    errors = np.array([squares.mean(), *(squares[rows].mean() for rows in draws)])
    spreads = np.array([truth.var(), *(truth[rows].var() for rows in draws)]) + variance - truth.var()
    floor = 1e-9 * (variance or 1)
    return {"r2": _percentiles(1 - errors / np.maximum(spreads, floor)), "rmse": _percentiles(errors**0.5)}


def _wilson(share: float, rows: float) -> Figure:
    centre = (share + _Z**2 / (2 * rows)) / (1 + _Z**2 / rows)
    half = _Z * (share * (1 - share) / rows + (_Z / (2 * rows)) ** 2) ** 0.5 / (1 + _Z**2 / rows)
    return Figure(value=share, low=max(0, centre - half), high=min(1, centre + half))


def _percentiles(values: Floats) -> Figure:
    """The first value is the estimate, and the rest are its bootstrap."""
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return Figure(value=values[0], low=low, high=high)
