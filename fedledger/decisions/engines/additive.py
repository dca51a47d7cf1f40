"""AdditiveModel.sol's parameters and arithmetic."""

import numpy as np

from fedledger.decisions.engines.fixed_point import WAD, BigInts, Reader, big_ints, pack_header, pack_words, to_wad
from fedledger.protocol.decision import Additive, Curve, Floats, Scaler
from fedledger.protocol.errors import UnsupportedModel

_LARGEST = 2.0**126


def encode(model: Additive) -> bytes:
    parts = [pack_header(len(model.curves), len(model.bias)), pack_words(big_ints(to_wad(model.bias)))]
    for curve in model.curves:
        rows = to_wad(np.column_stack([curve.knots, curve.values]))
        if np.abs(rows).max() >= _LARGEST or (np.diff(rows[:, 0]) <= 0).any():
            raise UnsupportedModel("A curve's numbers are too large or too fine for a contract. Change their unit.")
        parts.append(pack_words([len(rows), *big_ints(rows).ravel()]))
    return b"".join(parts)


def execution_gas(inputs: int, knots: int, outputs: int) -> int:
    return 100 * knots + (inputs + 1) * (500 + 350 * outputs)


def parameter_bytes(inputs: int, knots: int, outputs: int) -> int:
    return 32 * (inputs + (knots + 1) * (1 + outputs))


class Evaluator:
    def __init__(self, parameters: bytes) -> None:
        reader = Reader(parameters)
        self.inputs, self.outputs = reader.header(2)
        self._biases = np.array(reader.words(self.outputs), dtype=object)
        self._curves = [
            np.array(reader.words(count * (1 + self.outputs)), dtype=object).reshape(count, -1)
            for _ in range(self.inputs)
            for count in reader.words(1)
        ]
        self._places = [curve[:, 0].astype(np.float64) for curve in self._curves]
        self._rows = np.concatenate(self._curves)
        self._firsts = np.cumsum([0, *map(len, self._curves[:-1])])
        self.execution_gas = execution_gas(self.inputs, len(self._rows), self.outputs)

    def scores(self, wads: Floats) -> BigInts:
        held = wads.clip([places[0] for places in self._places], [places[-1] for places in self._places])
        pieces = [places[1:].searchsorted(column) for places, column in zip(self._places, held.T, strict=True)]
        lefts = np.column_stack(pieces) + self._firsts
        # Most of a table's numbers come many times, and whole numbers of this size are slow.
        distinct, which = np.unique(lefts + 1j * held, return_inverse=True)
        left, right = (self._rows[distinct.real.astype(int) + side] for side in (0, 1))
        rises = (right[:, 1:] - left[:, 1:]) * (big_ints(distinct.imag) - left[:, 0])[:, None]
        values = left[:, 1:] + np.sign(rises) * (abs(rises) // (right[:, :1] - left[:, :1]))  # as Solidity divides
        scores: BigInts = values[which.reshape(held.shape)].sum(axis=1) + self._biases
        return scores

    def function(self) -> Additive:
        curves = ((curve / WAD).astype(np.float64) for curve in self._curves)
        biases = (self._biases / WAD).astype(np.float64)
        return Additive(Scaler.identity(self.inputs), tuple(Curve(rows[:, 0], rows[:, 1:]) for rows in curves), biases)
