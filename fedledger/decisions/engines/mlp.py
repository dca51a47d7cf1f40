"""MlpModel.sol's parameters and arithmetic."""

import math
from collections.abc import Sequence
from itertools import pairwise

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
    require_within,
    unpack_lanes,
)
from fedledger.protocol.decision import Floats, Layer, Network, Scaler

_ACTIVATION_BITS = 30
_WEIGHT_SUM_BITS = 63 - _ACTIVATION_BITS
_LEAST_SHIFT = 26
_INPUT_EXPONENT = 26
_SCALED_RANGE_BITS = 10  # at least 512 times the scaler's scale, either way
_UNSCALED_RANGE_BITS = 24  # at least ±8 million


def encode(model: Network) -> bytes:
    scaler = model.scaler
    centring = Centring.fit(scaler.mean, np.ldexp(scaler.scale, -_INPUT_EXPONENT))
    # Each matrix has the biases as its first row.
    matrices = [np.vstack([layer.bias, layer.weights]) for layer in model.layers]
    first = matrices[0]
    first[0] += scaler.apply((centring.centres + 0.5) * centring.steps) @ first[1:]
    first[1:] *= np.ldexp(centring.steps / scaler.scale, _INPUT_EXPONENT)[:, None]

    # A layer has one exponent, so its neurons are brought to one size. ReLU lets the next layer undo that exactly.
    for matrix, following in pairwise(matrices):
        norms = np.linalg.norm(matrix, axis=0)
        sizes = np.ldexp(1.0, np.frexp(norms)[1] - 1)
        matrix /= sizes
        following[1:] *= np.where(norms > 0, sizes, 0)[:, None]

    # The output's bias is added at full width, so that a label's large mean costs no precision.
    biases = matrices[-1][0].copy()
    matrices[-1][0] = 0
    exponents = [fit_exponent(matrix, _WEIGHT_SUM_BITS, most=_WEIGHT_SUM_BITS) for matrix in matrices[:-1]]
    exponents.append(fit_exponent(matrices[-1], _WEIGHT_SUM_BITS, most=60))
    readout = Readout.fit(exponents[-1], biases)

    inputs = len(scaler.mean)
    widest = 4 * _groups(max(inputs, *(matrix.shape[1] for matrix in matrices)))
    input_bits = _INPUT_EXPONENT + (_SCALED_RANGE_BITS if scaler.fitted else _UNSCALED_RANGE_BITS)
    parts = [pack_header(inputs, widest, input_bits, len(biases), readout.shift), centring.pack(), readout.pack()]
    for matrix, exponent in zip(matrices, exponents, strict=True):
        neurons = matrix.shape[1]
        is_last = matrix is matrices[-1]
        parts.append(pack_header(_groups(neurons), 0 if is_last else neurons, 0 if is_last else exponent))
        rounded = np.rint(np.ldexp(matrix, exponent))
        parts += [pack_words(map(pack_lanes, rounded[:, at : at + 4].tolist())) for at in range(0, neurons, 4)]
    return b"".join(parts)


def execution_gas(sizes: Sequence[int]) -> int:
    return (
        250 * sizes[0]
        + sum(1200 + _groups(after) * (900 + 42 * before) for before, after in pairwise(sizes))
        + 250 * sizes[-1]
    )


def parameter_bytes(sizes: Sequence[int]) -> int:
    return 32 * (2 + sizes[0] + sizes[-1] + sum(1 + _groups(after) * (1 + before) for before, after in pairwise(sizes)))


class Evaluator:
    def __init__(self, parameters: bytes) -> None:
        reader = Reader(parameters)
        self.inputs, _, self._input_bits, self.outputs, shift = reader.header(5)
        self._centring = Centring.read(reader, self.inputs)
        self._readout = Readout.read(reader, self.outputs, shift)
        self._layers: list[tuple[Ints, int]] = []
        sizes = [self.inputs]
        while sizes[-1]:
            groups, neurons, exponent = reader.header(3)
            matrix = np.hstack([unpack_lanes(reader.words(1 + sizes[-1])) for _ in range(groups)])
            self._layers.append((matrix[:, : neurons or self.outputs], exponent))
            sizes.append(neurons)
        self.execution_gas = execution_gas([*sizes[:-1], self.outputs])

    def scores(self, wads: Floats) -> BigInts:
        values = self._centring.apply(wads, self._input_bits)
        shifts = _excess_bits(values ^ (values >> 63))
        values, exponents = values >> shifts, _INPUT_EXPONENT - shifts
        for matrix, exponent in self._layers[:-1]:
            values = np.maximum((matrix[0] << exponents) + values @ matrix[1:], 0)
            exponents = exponents + exponent
            shifts = np.maximum(_excess_bits(values), exponents + 1 - _ACTIVATION_BITS).clip(min=_LEAST_SHIFT)
            require_within((shifts <= exponents)[:, 0])
            values, exponents = values >> shifts, exponents - shifts
        return self._readout.apply(values @ self._layers[-1][0][1:], exponents)

    def function(self) -> Network:
        steps, (*hidden, (last, _)) = self._centring.steps, self._layers
        layers = [Layer(np.ldexp(matrix[1:], -exponent), np.ldexp(matrix[0], -exponent)) for matrix, exponent in hidden]
        scaler = Scaler((self._centring.centres + 0.5) * steps, np.ldexp(steps, _INPUT_EXPONENT))
        return Network(scaler, (*layers, self._readout.layer(last[1:])))


def _excess_bits(magnitudes: Ints) -> Ints:
    """How far each row must be shifted to fit an activation."""
    return np.asarray(np.frexp(magnitudes.max(axis=1, keepdims=True) >> _ACTIVATION_BITS)[1], dtype=np.int64)


def _groups(neurons: int) -> int:
    return math.ceil(neurons / 4)
