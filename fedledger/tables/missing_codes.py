"""Numbers such as 999 and -9 that stand for no value."""

import numpy as np

from fedledger.protocol.decision import Floats
from fedledger.tables import names

_NINES = [float("9" * digits + end) for digits in range(1, 10) for end in ("9", "8", "7", "9.9", "9.99")]
_REPEATS = [float(digit * count) for digit in "78" for count in range(2, 7)]
_CODES = np.array([9, -1, -7, -8, -9, *(sign * code for sign in (1, -1) for code in (*_NINES, *_REPEATS))])


def missing_codes(numbers: Floats) -> list[str]:
    """Those of the customary codes that lie apart from the column's other values."""
    present = numbers[~np.isnan(numbers)]
    is_customary = np.isin(present, _CODES)
    others = present[~is_customary]
    if not len(others):
        return []
    values, counts = np.unique(present[is_customary], return_counts=True)
    low, high, found = others.min(), others.max(), []
    # From the inside out, so that a true 99 among ages widens the range before 999 is judged.
    for value, count in sorted(zip(values, counts, strict=True), key=lambda pair: abs(pair[0] - (low + high) / 2)):
        gap, span = max(low - value, value - high), max(high - low, 1e-9 if high % 1 else 1)
        is_spike = count >= max(3, len(present) / 50)
        if value == -1:
            is_code = low > 1 or (low >= 0 and is_spike and (others % 1).any())
        elif value < 0:
            is_code = low >= 0 or gap > 1.5 * span
        else:
            is_code = (gap > 1.5 * span and value > 9) or (is_spike and gap > (span / 4 if value > 90 else 0.99 * span))
        if is_code:
            found.append(names.spell(value))
        else:
            low, high = min(low, value), max(high, value)
    return found
