"""LinearModel.sol's parameters and arithmetic."""

import math
from fractions import Fraction

import numpy as np

from fedledger.decisions.engines.fixed_point import (
    WAD,
    BigInts,
    Reader,
    big_ints,
    pack_header,
    pack_words,
    require_within,
)
from fedledger.protocol.decision import Floats, Layer, Network, Scaler
from fedledger.protocol.errors import UnsupportedModel

_INPUT_BITS = 127


def encode(model: Network) -> bytes:
    (layer,) = model.layers
    means = [Fraction(mean) for mean in model.scaler.mean]
    rows = []
    for weights, bias in zip((layer.weights / model.scaler.scale[:, None]).T, layer.bias, strict=True):
        # Exact, since a column such as a latitude makes the bias a small difference of large numbers.
        slopes = [Fraction(weight) for weight in weights]
        intercept = Fraction(bias) - sum(slope * mean for slope, mean in zip(slopes, means, strict=True))
        rows.append([intercept * WAD, *slopes])

    # The largest sum that any accepted input can reach stays below 2^254, before the weights are rounded.
    largest = max(abs(row[0]) + sum(map(abs, row[1:])) * 2**_INPUT_BITS for row in rows)
    shift = min(200, 254 - math.ceil(largest).bit_length())
    if shift < 48:
        raise UnsupportedModel(
            "The model's weights are too large for a contract. Change the units of the label or the features."
        )
    inputs, outputs = layer.weights.shape
    return pack_header(inputs, outputs, shift) + pack_words(round(value * 2**shift) for row in rows for value in row)


def execution_gas(inputs: int, outputs: int) -> int:
    return outputs * (250 + 110 * inputs)


def parameter_bytes(inputs: int, outputs: int) -> int:
    return 32 * (1 + outputs * (1 + inputs))


class Evaluator:
    def __init__(self, parameters: bytes) -> None:
        reader = Reader(parameters)
        self.inputs, self.outputs, self._shift = reader.header(3)
        self._rows = np.array([reader.words(1 + self.inputs) for _ in range(self.outputs)], dtype=object)
        self.execution_gas = execution_gas(self.inputs, self.outputs)

    def scores(self, wads: Floats) -> BigInts:
        require_within((wads >= -(2.0**_INPUT_BITS)) & (wads < 2.0**_INPUT_BITS))
        scores: BigInts = (big_ints(wads) @ self._rows[:, 1:].T + self._rows[:, 0]) >> self._shift
        return scores

    def function(self) -> Network:
        rows = (self._rows / (1 << self._shift)).astype(np.float64)
        return Network(Scaler.identity(self.inputs), (Layer(rows[:, 1:].T, rows[:, 0] / WAD),))
