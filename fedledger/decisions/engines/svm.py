"""SvmModel.sol's parameters and arithmetic."""

import math
from dataclasses import dataclass

import numpy as np

from fedledger.decisions.engines.fixed_point import (
    BigInts,
    Centring,
    Ints,
    Reader,
    Readout,
    fit_exponent,
    pack_header,
    pack_lanes,
    pack_words,
    to_wad,
    unpack_lanes,
)
from fedledger.protocol.decision import Floats, KernelMachine, Scaler, pair_up
from fedledger.protocol.errors import UnsupportedModel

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
    grid, centres, reach = _finest_grid(model)
    inputs, columns = centres.shape[1], model.layer.weights.shape[1]
    is_narrow = columns == 1 and inputs <= 10
    blocks, exponent = _narrow_blocks(model, centres, grid) if is_narrow else _wide_blocks(model, centres)
    readout = Readout.fit(exponent + _KERNEL_BITS, model.layer.bias)
    return b"".join([
        pack_header(inputs, 0 if is_narrow else columns, len(blocks), grid.fraction_bits, readout.shift, reach**2),
        _table(),
        grid.centring.pack(),
        pack_words(grid.multipliers.tolist()),
        *(len(block).to_bytes(4) + block for block in blocks),
        readout.pack(),
    ])  # fmt: skip


def _wide_blocks(model: KernelMachine, centres: Ints) -> tuple[list[bytes], int]:
    """The blocks, and the exponent of their coefficients."""
    weights = model.layer.weights
    # Kernels pass 2^_KERNEL_BITS by a hair, and a margin adds two sums: a bit less for each. The last lane has 32 bits.
    exponent = min(fit_exponent(weights, 61 - _KERNEL_BITS, most=60), fit_exponent(weights.reshape(1, -1), 30, most=60))
    records = []
    for centre, row in zip(centres.tolist(), np.rint(np.ldexp(weights, exponent)).tolist(), strict=True):
        *full, last = (pack_lanes(row[at : at + 4]) for at in range(0, len(row), 4))
        records.append(_pack_centre(centre) + pack_words(full) + last.to_bytes(_last_word_bytes(len(row)), signed=True))
    return [b"".join(records[block]) for block in model.blocks()], exponent


def _narrow_blocks(model: KernelMachine, centres: Ints, grid: _Grid) -> tuple[list[bytes], int]:
    weights = model.layer.weights[:, 0]
    exponent = min(60, -math.frexp(np.abs(weights).max())[1])
    halvings = -np.log2(np.ldexp(np.abs(weights), exponent).clip(min=2.0**-_VANISHES_AT))
    additions = np.rint(halvings * 4**grid.fraction_bits).astype(np.int64)
    nothing = _pack_centre([0] * centres.shape[1], _VANISHES_AT * 4**grid.fraction_bits)
    blocks = []
    for chosen in (weights > 0, weights < 0):
        records = list(map(_pack_centre, centres[chosen].tolist(), additions[chosen].tolist(), strict=True))
        blocks.append(b"".join(records) + nothing * (len(records) % 2))
    return blocks, exponent


def _pack_centre(centre: list[int], added_to_norm: int = 0) -> bytes:
    tens = (zip(centre[at : at + 10], _FIELD_OFFSETS, strict=False) for at in range(0, len(centre), 10))
    norm = sum(value * value for value in centre) + added_to_norm
    return pack_words(sum(value << offset for value, offset in ten) for ten in tens) + (norm << 4).to_bytes(7)


def _finest_grid(model: KernelMachine) -> tuple[_Grid, Ints, int]:
    raw = model.centres * model.scaler.scale + model.scaler.mean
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
        if fields_fit and (reach + radius) ** 2 + (_KERNEL_SHIFT + _VANISHES_AT) * 4**fraction_bits < 2**52:
            return grid, centres, reach
    raise UnsupportedModel(
        "The kernel's width does not suit the spread of the centres in a contract. Scale the features, or lower gamma."
    )


def _table() -> bytes:
    # The division falls short of 2^-u by up to 9.2e-7, so half of that is added.
    top = _DIVISOR * 2.0 ** (_KERNEL_BITS + _KERNEL_SHIFT - 224) * (1 + 4.6e-7)
    return b"".join(int(top * 2 ** (-index / 256)).to_bytes(4) for index in range(_TABLE_ENTRIES))


def execution_gas(inputs: int, centres: int, columns: int) -> int:
    """With room for the pairing and voting of columns + 1 classes."""
    per_centre = 220 + 140 * math.ceil(inputs / 10) + 100 * math.ceil(columns / 4)
    return 450 * inputs + 900 * (columns + 1) ** 2 + (centres + 2) * per_centre


def parameter_bytes(inputs: int, centres: int, columns: int) -> int:
    """At most."""
    return 32 * (2 + 2 * inputs + columns**2) + 4 * _TABLE_ENTRIES + (centres + 2) * _centre_bytes(inputs, columns)


def _centre_bytes(inputs: int, columns: int) -> int:
    return 32 * math.ceil(inputs / 10) + 7 + (32 * ((columns - 1) // 4) + _last_word_bytes(columns) if columns else 0)


def _last_word_bytes(columns: int) -> int:
    return 4 + 8 * ((columns - 1) % 4)


@dataclass(frozen=True)
class _Block:
    centres: Floats
    norms: Floats
    coefficients: Ints


class Evaluator:
    def __init__(self, parameters: bytes) -> None:
        reader = Reader(parameters)
        self.inputs, self._columns, blocks, fraction_bits, shift, self._squared_reach = reader.header(6)
        table = np.frombuffer(reader.take(4 * _TABLE_ENTRIES), ">u4").astype(np.int64)
        # The contract divides a whole word that starts at the entry; only its top 53 bits outlive the shift.
        self._numerators = table[:256] << 21 | table[1:257] >> 11
        self._grid = _Grid(Centring.read(reader, self.inputs), np.array(reader.words(self.inputs)), fraction_bits)
        self._blocks = [self._read_block(reader) for _ in range(blocks)]
        self.outputs = math.comb(blocks, 2) or self._columns
        self._readout = Readout.read(reader, self.outputs, shift)
        self.execution_gas = execution_gas(
            self.inputs, sum(len(block.norms) for block in self._blocks), self._columns or 1
        )

    def scores(self, wads: Floats) -> BigInts:
        points = self._grid.coordinates(wads).astype(np.float64)
        near = (points**2).sum(axis=1) <= self._squared_reach
        sums = np.zeros((len(wads), self.outputs), dtype=np.int64)
        if self._columns:
            sums[near] = pair_up([self._kernels(points[near], block) @ block.coefficients for block in self._blocks])
        else:
            positive, negative = (self._kernels(points[near], block).sum(axis=1) for block in self._blocks)
            sums[near, 0] = positive - negative
        return self._readout.apply(sums, np.zeros(1, dtype=np.int64))

    def function(self) -> KernelMachine:
        """Of a model that no classes vote on."""
        grid, blocks, halving = self._grid, self._blocks, 4**self._grid.fraction_bits
        centres, norms = (np.concatenate([getattr(block, part) for block in blocks]) for part in ("centres", "norms"))
        signs = [np.full((len(block.norms), 1), sign) for block, sign in zip(blocks, (1, -1), strict=False)]
        heights = np.exp2(_KERNEL_BITS - (norms - (centres**2).sum(axis=1)) / halving)[:, None]
        layer = self._readout.layer(heights * (blocks[0].coefficients if self._columns else np.concatenate(signs)))
        steps = grid.centring.steps
        scaler = Scaler(grid.centring.centres * steps, steps * 2**32 / grid.multipliers)
        return KernelMachine(scaler, centres, math.log(2) / halving, layer)

    def _kernels(self, points: Floats, block: _Block) -> Ints:
        # Within the reach, every product and partial sum is a whole number below 2^53, so floats are exact, and fast.
        squares = (points**2).sum(axis=1)[:, None] + block.norms - 2 * points @ block.centres.T
        exponents = squares.astype(np.int64) >> 2 * self._grid.fraction_bits - 24
        quotients = self._numerators[exponents >> 16 & 0xFF] // (_DIVISOR + (exponents & 0xFFFF))
        kernels: Ints = quotients >> np.minimum(exponents >> 24, 63)
        return kernels

    def _read_block(self, reader: Reader) -> _Block:
        count = int.from_bytes(reader.take(4)) // _centre_bytes(self.inputs, self._columns)
        block = _Block(
            np.empty((count, self.inputs)), np.empty(count), np.empty((count, self._columns), dtype=np.int64)
        )
        for index in range(count):
            words = reader.words(math.ceil(self.inputs / 10))
            fields = [word >> offset & 2**_FIELD_BITS - 1 for word in words for offset in _FIELD_OFFSETS]
            block.centres[index] = fields[: self.inputs]
            block.norms[index] = int.from_bytes(reader.take(7)) >> 4
            if self._columns:
                lanes = reader.words((self._columns - 1) // 4)
                lanes.append(int.from_bytes(reader.take(_last_word_bytes(self._columns)), signed=True))
                block.coefficients[index] = unpack_lanes(lanes).ravel()[: self._columns]
        return block
