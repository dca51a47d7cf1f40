"""Ranges.sol's parameters and arithmetic."""

from dataclasses import dataclass

import numpy as np

from fedledger.decisions.engines.fixed_point import Reader, big_ints, pack_words, require_within, to_wad
from fedledger.protocol.decision import Floats, Limits

GAS_A_FEATURE = 350
"""At most, with loading them."""
_LARGEST = 2.0**126


def encode(limits: Limits) -> bytes:
    def words(low: Floats, high: Floats) -> list[int]:
        ends = big_ints(to_wad(np.array([low, high])).clip(-_LARGEST, _LARGEST)).T.tolist()
        return [first << 128 | last - first for first, last in ends] + [0] * (-len(ends) % 4)

    return pack_words([len(limits.low), *words(limits.low, limits.high), *words(limits.least, limits.most)])


def size_of(parameters: bytes) -> int:
    """The bytes at the start of the parameters that are ranges."""
    count = int.from_bytes(parameters[:32])
    return 32 + 64 * (count + -count % 4)


@dataclass(frozen=True)
class Holder:
    wads: Limits

    @classmethod
    def read(cls, parameters: bytes) -> Holder:
        (count,) = (reader := Reader(parameters)).words(1)
        lists = [reader.words(count + -count % 4)[:count] for _ in range(2)]
        ends = [np.array([(w >> 128, (w >> 128) + w % 2**128) for w in words], dtype=np.float64).T for words in lists]
        return cls(Limits(*ends[0], *ends[1]))

    def hold(self, wads: Floats) -> Floats:
        require_within((wads >= self.wads.least) & (wads <= self.wads.most))
        return wads.clip(self.wads.low, self.wads.high)
