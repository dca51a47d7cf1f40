"""Integer formats that the engines share. Lanes.sol is their Solidity side."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedledger.protocol.decision import Floats, Layer
from fedledger.protocol.errors import BadTable, UnsupportedModel

WAD = 10**18
Ints = NDArray[np.int64]
BigInts = NDArray[Any]

_SIGNS = sum(1 << 63 + 64 * lane for lane in range(4))


class OutOfRange(BadTable):
    def __init__(self, row: int, feature: int | None = None) -> None:
        what = "A feature" if feature is None else f"Feature {feature}"
        super().__init__(f"{what} of row {row} (counting from 0) lies outside the range for which the model answers.")
        self.index, self.feature = row, feature


def require_within(inside: NDArray[np.bool_]) -> None:
    if not inside.all():
        raise OutOfRange(*map(int, np.argwhere(~inside)[0]))


def to_wad(features: Floats) -> Floats:
    """Features × 1e18. Each result is a whole number held exactly in a float, which the contract gets as it is."""
    with np.errstate(over="ignore"):
        return np.rint(features * 1e18)


def big_ints(whole_numbers: Floats) -> BigInts:
    return np.asarray(np.frompyfunc(int, 1, 1)(whole_numbers), dtype=object)


def pack_words(values: Iterable[int]) -> bytes:
    return b"".join((value % 2**256).to_bytes(32) for value in values)


def pack_header(*fields: int) -> bytes:
    return pack_words([sum(field << 16 * index for index, field in enumerate(fields))])


def pack_lanes(values: Sequence[int]) -> int:
    return sum(int(value) << 64 * lane for lane, value in enumerate(values))


def unpack_lanes(words: Iterable[int]) -> Ints:
    """Four columns, and a row for each word."""
    lifted = b"".join(((word + _SIGNS) % 2**256).to_bytes(32, "little") for word in words)
    lanes: Ints = (np.frombuffer(lifted, "<u8") ^ np.uint64(1 << 63)).view(np.int64)
    return lanes.reshape(-1, 4)


def fit_exponent(weights: Floats, sum_bits: int, most: int) -> int:
    """The largest exponent at which every column of the rounded weights has an absolute sum below 2^sum_bits."""
    largest = float(np.abs(weights).sum(axis=0).max())
    exponent = min(most, sum_bits - math.frexp(largest)[1])
    while np.abs(np.rint(np.ldexp(weights, exponent))).sum(axis=0).max() >= 2**sum_bits:
        exponent -= 1
    return exponent


class Reader:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def take(self, size: int) -> bytes:
        self._at += size
        return self._data[self._at - size : self._at]

    def words(self, count: int) -> list[int]:
        return [int.from_bytes(self.take(32), signed=True) for _ in range(count)]

    def header(self, count: int) -> list[int]:
        """The last field takes all the bits that remain."""
        (word,) = self.words(1)
        return [word >> 16 * index & 0xFFFF for index in range(count - 1)] + [word >> 16 * (count - 1)]


@dataclass(frozen=True)
class Centring:
    """(feature >> shift) − centre, for each feature.

    A step that is a power of two keeps the precision of a year or a longitude, and NumPy mirrors it exactly in floats.
    """

    shifts: Ints
    centres: Floats

    @classmethod
    def fit(cls, origins: Floats, steps: Floats) -> Centring:
        """With steps of at most `steps`, in the features' own units."""
        shifts = np.frexp(steps * 1e18)[1].astype(np.int64) - 1
        if (unfit := (shifts < -6) | (shifts > 160) | (np.abs(origins) > steps * 2.0**62)).any():
            raise UnsupportedModel(
                f"Feature {unfit.argmax()} varies on a scale that numbers × 1e18 cannot express. Change its unit."
            )
        shifts = np.maximum(shifts, 0)
        return cls(shifts, np.floor(np.ldexp(to_wad(origins), -shifts)))

    @classmethod
    def read(cls, reader: Reader, inputs: int) -> Centring:
        words = reader.words(inputs)
        return cls(np.array([word & 0xFF for word in words]), np.array([float(word >> 8) for word in words]))

    def pack(self) -> bytes:
        return pack_words(
            int(centre) << 8 | int(shift) for centre, shift in zip(self.centres, self.shifts, strict=True)
        )

    @property
    def steps(self) -> Floats:
        return np.ldexp(1e-18, self.shifts)

    def apply(self, wads: Floats, bits: int) -> Ints:
        centred = np.floor(wads * np.ldexp(1.0, -self.shifts)) - self.centres
        require_within((centred >= -(2**bits)) & (centred < 2**bits))
        return centred.astype(np.int64)


@dataclass(frozen=True)
class Readout:
    """(sum × multiplier >> shift) + bias, for each output."""

    multiplier: int
    shift: int
    biases: list[int]

    @classmethod
    def fit(cls, exponent: int, biases: Floats) -> Readout:
        """For sums in which 2^exponent stands for 1."""
        if exponent < -60 or np.abs(biases).max() > 1e30:
            raise UnsupportedModel("The model's outputs are too large for a contract. Change the label's unit.")
        return cls(WAD << max(-exponent, 0), max(exponent, 0), list(big_ints(to_wad(biases))))

    @classmethod
    def read(cls, reader: Reader, outputs: int, shift: int) -> Readout:
        multiplier, *biases = reader.words(1 + outputs)
        return cls(multiplier, shift, biases)

    def pack(self) -> bytes:
        return pack_words([self.multiplier, *self.biases])

    def layer(self, weights: NDArray[Any]) -> Layer:
        """For sums that are made with these weights."""
        return Layer(weights * math.ldexp(self.multiplier / WAD, -self.shift), np.array([b / WAD for b in self.biases]))

    def apply(self, sums: Ints, extra_shifts: Ints) -> BigInts:
        scaled = sums[:, : len(self.biases)].astype(object) * self.multiplier
        scores: BigInts = (scaled >> (self.shift + extra_shifts).astype(object)) + np.array(self.biases, dtype=object)
        return scores
