"""How much Gaussian noise a budget needs, and noise that only its trainer can know."""

import hashlib
import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import optimize, special

from fedledger.protocol.decision import Floats

_EARLY_ROUNDS = 3
_EARLY_SHARES = 3


def delta_for(rows: int) -> float:
    return min(1e-5, 0.1 / rows)


def budget_share(round_number: int, rounds: int) -> float:
    """Of a task's budget. The first rounds get most: they take the longest steps, and show whose labels are wrong."""
    early = min(rounds, _EARLY_ROUNDS)
    return (_EARLY_SHARES if round_number <= early else 1) / (early * _EARLY_SHARES + rounds - early)


@lru_cache
def noise_deviation(epsilon: float, delta: float, uses: float) -> float:
    """For sums in which a row has length one at most, if each row is in so many of them.

    Gaussian mechanisms compose exactly into one (Dong, Roth and Su, 2022), so this is tight, and needs no sampling.
    """

    def excess(mu: float) -> float:
        tails = special.log_ndtr(-epsilon / mu + np.array([mu, -mu]) / 2)
        return math.exp(tails[0]) - math.exp(epsilon + tails[1]) - delta

    return math.sqrt(uses) / float(optimize.brentq(excess, 1e-9, 1e3))


class SecretRandomness:
    """SHAKE-256 under a key. NumPy's and torch's generators can be worked out from their output."""

    def __init__(self, key: bytes) -> None:
        self._key, self._draws = key, 0

    def uniform(self, count: int) -> Floats:
        """Strictly between 0 and 1."""
        self._draws += 1
        stream = hashlib.shake_256(self._draws.to_bytes(8) + self._key).digest(8 * count)
        values: Floats = ((np.frombuffer(stream, "<u8") >> 12) + 0.5) / 2**52
        return values

    def normal(self, count: int) -> Floats:
        values: Floats = special.ndtri(self.uniform(count))
        return values


@dataclass(frozen=True)
class Privacy:
    """A trainer's budget for a whole task, and the secret from which its noise comes."""

    epsilon: float
    secret: bytes
