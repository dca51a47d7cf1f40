"""The rows that a trainer keeps back to test the model on, and what it may tell others about them."""

import numpy as np

from fedledger.models import metrics
from fedledger.models.evaluation import LEAST_GROUP_ROWS, LEAST_ROWS_FOR_A_RATE
from fedledger.models.privacy import Privacy, SecretRandomness
from fedledger.models.ranking import Ranking
from fedledger.protocol.decision import Floats
from fedledger.protocol.findings import SiteSummary
from fedledger.protocol.schema import Label
from fedledger.tables.encoding import Dataset
from fedledger.tables.table import Indices

_MOST_KEPT = 500
_LEAST_KEPT = 10
_BANDS = np.arange(-3, 4)  # of log-odds, about the threshold
_ERRORS = 2 ** np.arange(-5, 3.1, 0.5)  # in the label's scales


def split(rows: Dataset, share: float) -> tuple[Dataset, Dataset]:
    """Into those that train and those that are kept.

    Only a row's place decides, so no row moves another, and each task on the same file keeps the same ones.
    """
    count, is_kept = min(_MOST_KEPT, int(share * len(rows))), np.zeros(len(rows), dtype=bool)
    if count >= _LEAST_KEPT:
        is_kept[np.random.default_rng(0).permutation(len(rows))[:count]] = True
    return rows.take(~is_kept), rows.take(is_kept)


def summary(rows: Dataset, scores: Floats, label: Label, thresholds: Floats, privacy: Privacy | None) -> SiteSummary:
    """Every figure follows from one table of counts, in which each row counts once, with Laplace's noise on each cell.

    These rows trained nothing, so the table may spend their whole budget.
    """
    if len(rows) < LEAST_GROUP_ROWS:
        return SiteSummary()
    if not label.classes:
        errors = np.abs(rows.targets - scores[:, 0]) / label.scale
        (counts,) = _noisy(np.digitize(errors, _ERRORS[:-1] * 2**0.25), (1, len(_ERRORS)), privacy)
        counts *= counts > (4 / privacy.epsilon if privacy else 0)  # one stray count of a large error would decide
        rmse = {"rmse": label.scale * float(counts @ _ERRORS**2 / counts.sum()) ** 0.5} if counts.any() else {}
        return SiteSummary(rows=len(rows), figures=rmse)
    if len(label.classes) > 2:
        is_right = metrics.answers(scores, label, list(thresholds)) == rows.targets
        ((wrong, right),) = _noisy(is_right.astype(np.intp), (1, 2), privacy)
        return SiteSummary(rows=len(rows), figures={"accuracy": right / max(1, right + wrong)})
    width = len(_BANDS) + 1
    bands = np.digitize(scores[:, 0] - thresholds[0], _BANDS, right=True)
    return SiteSummary(rows=len(rows), figures=_of_two(_noisy(rows.targets * width + bands, (2, width), privacy)))


def _of_two(counts: Floats) -> dict[str, float]:
    """`counts` has each class's rows in each band. Beside accuracy, one rate would give away a small class's."""
    half, totals = counts.shape[1] // 2, counts.sum(axis=1)
    right = np.array([counts[0, :half].sum(), counts[1, half:].sum()])
    figures = {"accuracy": right.sum() / max(1, totals.sum())}
    if totals.min() >= LEAST_ROWS_FOR_A_RATE:
        truth, bands = np.indices(counts.shape).reshape(2, -1)
        figures |= dict(zip(("specificity", "sensitivity"), right / totals, strict=True))
        figures["auroc"] = Ranking(truth, bands.astype(np.float64)).areas(counts.ravel())["auroc"]
    return figures


def _noisy(cells: Indices, shape: tuple[int, int], privacy: Privacy | None) -> Floats:
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).astype(np.float64)
    if privacy:
        # Two tables with the same noise would give away their difference.
        first, second = SecretRandomness(privacy.secret + counts.tobytes()).uniform(2 * len(counts)).reshape(2, -1)
        counts = np.rint(counts + np.log(first / second) / privacy.epsilon).clip(min=0)
    return counts.reshape(shape)
