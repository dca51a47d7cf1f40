"""How well scores put the second of two classes above the first, whatever the threshold."""

import numpy as np

from fedledger.models.metrics import Values
from fedledger.protocol.decision import Floats

Points = tuple[tuple[float, float], ...]
_ROC_POINTS = 51
_LEAST_ROWS_IN_A_BAND = 20
_MOST_BANDS = 10


class Ranking:
    def __init__(self, truth: Values, scores: Floats) -> None:
        distinct, ranks = np.unique(-scores, return_inverse=True)
        self._cells, self._size = 2 * ranks + truth, 2 * len(distinct)

    def areas(self, counts: Floats) -> dict[str, float]:
        """Nothing, unless both classes are counted."""
        negatives, positives = self._by_score(counts)
        if not (negatives.any() and positives.any()):
            return {}
        found, selected = positives.cumsum(), (positives + negatives).cumsum()
        return {
            "auroc": float(negatives @ (found - positives / 2) / (found[-1] * negatives.sum())),
            "auprc": float(positives @ (found / np.maximum(selected, 1)) / found[-1]),
        }

    def roc(self) -> Points:
        """At even steps along the curve, so that it does not show every row."""
        rates = [np.r_[0, side.cumsum() / max(1, side.sum())] for side in self._by_score(np.ones(len(self._cells)))]
        kept = np.unique(np.searchsorted(rates[0] + rates[1], np.linspace(0, 2 - 1e-9, _ROC_POINTS)))
        return tuple((round(rates[0][at], 4), round(rates[1][at], 4)) for at in kept if at < len(rates[0]))

    def _by_score(self, counts: Floats) -> Floats:
        """Each class's rows at each score, from the highest down."""
        return np.bincount(self._cells, counts, self._size).astype(np.float64).reshape(-1, 2).T


def calibration_curve(truth: Values, probabilities: Floats) -> Points:
    bands = np.array_split(probabilities.argsort(), min(_MOST_BANDS, max(1, len(truth) // _LEAST_ROWS_IN_A_BAND)))
    return tuple((float(probabilities[band].mean()), float(truth[band].mean())) for band in bands)
