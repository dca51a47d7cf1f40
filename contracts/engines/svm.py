"""SvmModel.sol's parameters and arithmetic."""

import math
from dataclasses import dataclass

import numpy as np

from fedledger.contracts.engines.fixed_point import (
    BigInts, Centring, Ints, Reader, Readout, fit_exponent, pack_header, pack_lanes, pack_words, to_wad, unpack_lanes,
)
from fedledger.protocol.decision import Floats, KernelMachine
from fedledger.protocol.errors import BadInput

_INPUT_BITS = 50
_FIELD_BITS = 25
_FIELD_OFFSETS = [51 * (index % 5) + _FIELD_BITS * (index // 5) for index in range(10)]
_KERNEL_BITS = 28
_KERNEL_SHIFT = 203
_DIVISOR = 24171653
_TABLE_ENTRIES = 264
_VANISHES_AT = 30  # a squared distance at which a kernel of _KERNEL_BITS rounds to zero


@dataclass(frozen=True)
class _Grid:
    """Maps features to integer coordinates in which the kernel is 2^−(squared distance / 4^fraction_bits)."""

    centring: Centring
    multipliers: Ints
    fraction_bits: int

    def coordinates(self, wads: Floats) -> Ints:
        # The contract does not clip, but a row that is clipped here is beyond the reach either way.
        return np.clip(self.centring.apply(wads, _INPUT_BITS), -(2**30), 2**30) * self.multipliers >> 32


def encode(model: KernelMachine) -> bytes:
    # The narrow loop takes two centres at a time.
    padding = len(model.centres) % 2
    weights = np.pad(model.layer.weights, ((0, padding), (0, 0)))
    grid, centres, reach = _finest_grid(model, np.pad(model.centres, ((0, padding), (0, 0)), mode="edge"))

    # Kernels pass 2^_KERNEL_BITS by a hair, hence one bit less for the sum. The last lane has only 32 bits.
    exponent = min(fit_exponent(weights, 62 - _KERNEL_BITS, most=60), fit_exponent(weights.reshape(1, -1), 30, most=60))
    coefficients = np.rint(np.ldexp(weights, exponent)).astype(np.int64)
    readout = Readout.fit(exponent + _KERNEL_BITS, model.layer.bias)

    inputs, outputs = centres.shape[1], weights.shape[1]
    header = pack_header(inputs, outputs, len(centres), grid.fraction_bits, readout.shift, reach**2)
    parts = [header, _table(), grid.centring.pack(), pack_words(grid.multipliers.tolist()), readout.pack()]
    for centre, row in zip(centres.tolist(), coefficients.tolist(), strict=True):
        tens = (zip(centre[at : at + 10], _FIELD_OFFSETS, strict=False) for at in range(0, inputs, 10))
        parts.append(pack_words(sum(value << offset for value, offset in ten) for ten in tens))
        parts.append((sum(value * value for value in centre) << 4).to_bytes(7))
        *full, last = (pack_lanes(row[at : at + 4]) for at in range(0, outputs, 4))
        parts += [pack_words(full), last.to_bytes(_last_word_bytes(outputs), signed=True)]
    return b"".join(parts)


def _finest_grid(model: KernelMachine, scaled_centres: Floats) -> tuple[_Grid, Ints, int]:
    raw = scaled_centres * model.scaler.scale + model.scaler.mean
    widths = model.scaler.scale / math.sqrt(model.gamma * math.log2(math.e))
    spread = float(np.linalg.norm(np.ptp(raw, axis=0) / widths))
    for fraction_bits in range(22, 11, -1):
        if spread > 2 ** (_FIELD_BITS + 2 - fraction_bits):
            continue
        cells = np.ldexp(widths, -fraction_bits)
        centring = Centring.fit(raw.min(axis=0), cells / 2)
        if (centring.steps > cells / 2).any():
            continue
        grid = _Grid(centring, np.rint(np.ldexp(centring.steps / cells, 32)).astype(np.int64), fraction_bits)
        centres = grid.coordinates(to_wad(raw))
        radius = math.isqrt(int((centres**2).sum(axis=1).max())) + 1
        reach = radius + math.isqrt(_VANISHES_AT * 4**fraction_bits) + 1
        # By Cauchy-Schwarz, no field below the dot product exceeds 2·reach·radius; 2^47 is for the bytes after a norm.
        fields_fit = centres.max() < 2**_FIELD_BITS and 2 * reach * radius <= 2**50 - 2**47
        if fields_fit and (reach + radius) ** 2 + _KERNEL_SHIFT * 4**fraction_bits < 2**52:
            return grid, centres, reach
    raise BadInput("The kernel's width does not suit the spread of the centres in a contract. Scale the features, or lower gamma.")


def _table() -> bytes:
    # The division falls short of 2^-u by up to 9.2e-7, so half of that is added.
    top = _DIVISOR * 2.0 ** (_KERNEL_BITS + _KERNEL_SHIFT - 224) * (1 + 4.6e-7)
    return b"".join(int(top * 2 ** (-index / 256)).to_bytes(4) for index in range(_TABLE_ENTRIES))


def execution_gas(inputs: int, centres: int, outputs: int) -> int:
    return 450 * inputs + 300 * outputs + (centres + 1) * (220 + 140 * math.ceil(inputs / 10) + 90 * math.ceil(outputs / 4))


def parameter_bytes(inputs: int, centres: int, outputs: int) -> int:
    centre = 32 * (math.ceil(inputs / 10) + (outputs - 1) // 4) + 7 + _last_word_bytes(outputs)
    return 32 * (2 + 2 * inputs + outputs) + 4 * _TABLE_ENTRIES + (centres + centres % 2) * centre


def _last_word_bytes(outputs: int) -> int:
    return 4 + 8 * ((outputs - 1) % 4)


class Evaluator:
    def __init__(self, parameters: bytes) -> None:
        reader = Reader(parameters)
        self.inputs, self.outputs, count, fraction_bits, shift, self._squared_reach = reader.header(6)
        table = np.frombuffer(reader.take(4 * _TABLE_ENTRIES), ">u4").astype(np.int64)
        # The contract divides a whole word that starts at the entry; only its top 53 bits outlive the shift.
        self._numerators = table[:256] << 21 | table[1:257] >> 11
        self._grid = _Grid(Centring.read(reader, self.inputs), np.array(reader.words(self.inputs)), fraction_bits)
        self._readout = Readout.read(reader, self.outputs, shift)

        centres, coefficients = [], []
        for _ in range(count):
            words = reader.words(math.ceil(self.inputs / 10))
            centres.append([word >> offset & 2**_FIELD_BITS - 1 for word in words for offset in _FIELD_OFFSETS])
            reader.take(7)
            lanes = reader.words((self.outputs - 1) // 4)
            lanes.append(int.from_bytes(reader.take(_last_word_bytes(self.outputs)), signed=True))
            coefficients.append(unpack_lanes(lanes).ravel()[: self.outputs])
        self._centres = np.array(centres, dtype=np.float64)[:, : self.inputs]
        self._coefficients = np.array(coefficients)
        self.execution_gas = execution_gas(self.inputs, count, self.outputs)

    def scores(self, wads: Floats) -> BigInts:
        # Within the reach, every product and partial sum is a whole number below 2^53, so floats are exact, and fast.
        points = self._grid.coordinates(wads).astype(np.float64)
        norms = (points**2).sum(axis=1)
        near = norms <= self._squared_reach
        squares = norms[near, None] + (self._centres**2).sum(axis=1) - 2 * points[near] @ self._centres.T
        exponents = squares.astype(np.int64) >> 2 * self._grid.fraction_bits - 24
        quotients = self._numerators[exponents >> 16 & 0xFF] // (_DIVISOR + (exponents & 0xFFFF))
        sums = np.zeros((len(wads), self.outputs), dtype=np.int64)
        sums[near] = (quotients >> np.minimum(exponents >> 24, 63)) @ self._coefficients
        return self._readout.apply(sums, np.zeros(1, dtype=np.int64))
