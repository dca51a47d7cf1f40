"""95% intervals."""

from collections.abc import Callable

import numpy as np

from fedledger.protocol.decision import Floats
from fedledger.protocol.findings import Figure

_Z = 1.96
_RESAMPLES = 400
_MOST_DRAWS = 2 * 10**7  # of rows; a larger table's intervals are narrow, and a hundred resamples place them well


def wilson(share: float, rows: float) -> Figure:
    centre = (share + _Z**2 / (2 * rows)) / (1 + _Z**2 / rows)
    half = _Z * (share * (1 - share) / rows + (_Z / (2 * rows)) ** 2) ** 0.5 / (1 + _Z**2 / rows)
    return Figure(value=share, low=max(0, centre - half), high=min(1, centre + half))


def bootstrap(measure: Callable[[Floats], dict[str, float]], rows: int) -> dict[str, Figure]:
    """`measure` is given how often each row counts. Only one resample is in memory at a time."""
    rng, count = np.random.default_rng(0), min(_RESAMPLES, max(100, _MOST_DRAWS // rows))
    draws = [measure(np.bincount(rng.integers(rows, size=rows), minlength=rows).astype(float)) for _ in range(count)]
    figures = {}
    for name, value in measure(np.ones(rows)).items():
        low, high = np.quantile([draw[name] for draw in draws if name in draw], [0.025, 0.975])
        figures[name] = Figure(value=value, low=low, high=high)
    return figures
