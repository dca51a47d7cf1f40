"""A column's numbers as a public schema may state them: no figure is, or gives away, one person's value."""

import math
import re
from dataclasses import dataclass

import numpy as np

from fedledger.protocol.decision import Floats
from fedledger.protocol.schema import LARGEST, Range
from fedledger.tables.identifiers import words_of

LEAST_PEOPLE_FOR_A_STATISTIC = 10
LEAST_PEOPLE_FOR_A_VALUE = 5
_USUAL_SCALES = 4
_POSSIBLE_SCALES = 20
_POSSIBLE_MEANS = 8
_AGE = re.compile(r"(patient )?(age|alter|âge|edad)( (in )?(years?|yrs?|y)| at .*)?")
_OLDEST = 125
_MOST_BANDS = 30


@dataclass(frozen=True)
class Summary:
    mean: float
    scale: float
    fill: float
    low: float
    high: float
    """The mean of the highest hundredth, or of the highest ten if that is more."""


def summarise(values: Floats) -> Summary | None:
    """From one value for each person. None if too few have one, or differ from the commonest."""
    _, counts = np.unique(values, return_counts=True)
    crowd = counts.max(initial=0)
    varying = len(values) - (crowd if crowd >= LEAST_PEOPLE_FOR_A_VALUE else 0)
    all_shared = len(counts) > 1 and counts.min() >= LEAST_PEOPLE_FOR_A_VALUE
    if len(values) < LEAST_PEOPLE_FOR_A_STATISTIC or (varying < LEAST_PEOPLE_FOR_A_STATISTIC and not all_shared):
        return None
    # The most extreme are moved in to their neighbours, so that no figure follows them.
    ordered, moved = np.sort(values), max(1, varying // 200)
    ordered = ordered.clip(ordered[moved], ordered[-1 - moved])
    tail = max(LEAST_PEOPLE_FOR_A_STATISTIC, varying // 100)
    low, high = ordered[:tail].mean(), ordered[-tail:].mean()
    # A column that is nearly always one value would otherwise turn its rare others into huge inputs.
    scale = significant(max(ordered.std(), (high - low) / 8), 2)
    if not 0 < scale < LARGEST / 1e3 or np.abs(ordered).max() > LARGEST / 1e3:
        return None
    outer = min(len(values) // 4, (len(values) - LEAST_PEOPLE_FOR_A_STATISTIC) // 2)
    middle = ordered[outer : len(values) - outer]
    return Summary(_to_scale(ordered.mean(), scale), scale, _to_scale(middle.mean(), scale), low, high)


def ranges(heading: str, summary: Summary, numbers: Floats) -> tuple[Range, Range]:
    """The usual range and the possible one. All that they take from single `numbers` is that none lies beyond."""
    mean, scale, numbers = summary.mean, summary.scale, numbers[~np.isnan(numbers)]
    low = _to_scale(min(summary.low - scale / 10, mean - _USUAL_SCALES * scale), scale)
    high = _to_scale(max(summary.high + scale / 10, mean + _USUAL_SCALES * scale), scale)
    if np.isin(numbers, (0, 1)).all():
        return (0, 1), (0, 1)
    if _AGE.fullmatch(words_of(heading)) and summary.low >= 0 and 18 < summary.high <= _OLDEST:
        return (max(low, 0), min(high, _OLDEST)), (0, _OLDEST)
    least, most = (_to_scale(mean + side * _POSSIBLE_SCALES * scale, scale) for side in (-1, 1))
    if summary.low > 1900 and summary.high < 2100:  # years, which would not be several times as large
        least, most = min(least, 1850), max(most, 2150)
    elif numbers.min() >= 0:
        # A measurement that is no count, and is often zero, may well be below zero elsewhere.
        least = min(0, low) if summary.low == 0 and (numbers % 1 > 0).any() else 0
        low, most = max(low, 0), max(most, significant(_POSSIBLE_MEANS * mean, 2), _tail_reach(summary, numbers, high))
    least = min(least, low) if numbers.min() >= least else -LARGEST
    return (low, high), (least, min(LARGEST, max(most, high)) if numbers.max() <= most else LARGEST)


def knots(values: Floats, summary: Summary, usual: Range) -> tuple[float, ...]:
    """From one value for each person: the means of equal bands of them. More people give more bands."""
    distinct, counts = np.unique(values, return_counts=True)
    # A value that most people share, such as zero, would otherwise take up all the bands.
    spike = [distinct[counts.argmax()]] if counts.max() > len(values) / 2 else []
    rest = np.sort(values[~np.isin(values, spike)]).clip(*usual)
    bands = min(_MOST_BANDS, len(rest) // LEAST_PEOPLE_FOR_A_STATISTIC, max(3, round(len(values) ** 0.5 / 5)))
    means = [band.mean() for band in np.array_split(rest, bands)] if bands else []
    found = {min(max(_to_scale(value, summary.scale / 10), usual[0]), usual[1]) for value in (*spike, *means)}
    return tuple(sorted(found)) if len(found) > 2 else ()


def _tail_reach(summary: Summary, numbers: Floats, high: float) -> float:
    """Many lab values have a long tail, on which a true value can be a thousand times the usual."""
    is_spread = summary.scale > summary.mean / 2 and len(np.unique(numbers)) > 10
    is_skewed = summary.high - summary.mean > 1.5 * (summary.mean - summary.low) and (numbers % 1 > 0).any()
    return significant(high * (1000 if is_spread else 20 if is_skewed else 0), 1)


def significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _to_scale(value: float, scale: float) -> float:
    """To the scale's second digit."""
    return round(float(value), 1 - math.floor(math.log10(scale))) + 0.0
