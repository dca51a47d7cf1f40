"""A trained model in float64: what training or scikit-learn hands to the contract encoder."""

from dataclasses import dataclass, replace
from itertools import accumulate, combinations, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Limits:
    """For each feature, the usual range within which a model holds it, and the possible one."""

    low: Floats
    high: Floats
    least: Floats
    most: Floats


@dataclass(frozen=True)
class Scaler:
    mean: Floats
    scale: Floats
    fitted: bool = True
    """False if the model came with no scaler, so that nothing is known about its inputs' size."""
    limits: Limits | None = None

    @classmethod
    def identity(cls, inputs: int) -> Scaler:
        return cls(np.zeros(inputs), np.ones(inputs), fitted=False)

    def apply(self, features: Floats) -> Floats:
        return (features - self.mean) / self.scale

    def held(self, features: Floats) -> Floats:
        return features.clip(self.limits.low, self.limits.high) if self.limits else features


@dataclass(frozen=True)
class Layer:
    weights: Floats
    """Inputs by outputs."""
    bias: Floats


@dataclass(frozen=True)
class Network:
    """Dense layers with ReLU between them. One layer is a linear model."""

    scaler: Scaler
    layers: tuple[Layer, ...]

    def scores(self, features: Floats) -> Floats:
        values = self.scaler.apply(self.scaler.held(features))
        for layer in self.layers[:-1]:
            values = np.maximum(values @ layer.weights + layer.bias, 0)
        return np.asarray(values @ self.layers[-1].weights + self.layers[-1].bias)


@dataclass(frozen=True)
class KernelMachine:
    """A layer over exp(−γ‖x − centre‖²), with the centres in the scaler's units."""

    scaler: Scaler
    centres: Floats
    gamma: float
    layer: Layer
    class_sizes: tuple[int, ...] = ()
    """If given, the layer is in libsvm's one-against-one layout: so many centres of each class in turn, each with a
    weight against every other class, and a bias for each pair of classes."""

    def blocks(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(accumulate(self.class_sizes or [len(self.centres)], initial=0))]

    def scores(self, features: Floats) -> Floats:
        kernels = rbf(self.scaler.apply(self.scaler.held(features)), self.centres, self.gamma)
        sums: Floats = pair_up([kernels[:, block] @ self.layer.weights[block] for block in self.blocks()])
        return sums + self.layer.bias


@dataclass(frozen=True)
class Curve:
    """Straight between its `knots`, and flat beyond them."""

    knots: Floats
    values: Floats
    """Knots by outputs."""

    def at(self, numbers: Floats) -> Floats:
        return np.column_stack([np.interp(numbers, self.knots, values) for values in self.values.T])


@dataclass(frozen=True)
class Additive:
    """A curve for each feature, in the feature's own units."""

    scaler: Scaler
    curves: tuple[Curve, ...]
    bias: Floats

    def scores(self, features: Floats) -> Floats:
        parts = (curve.at(numbers) for curve, numbers in zip(self.curves, features.T, strict=True))
        return np.asarray(sum(parts, self.bias))


DecisionFunction = Network | KernelMachine | Additive


def rescaled(function: DecisionFunction, slope: float, offsets: Floats) -> DecisionFunction:
    """The one whose scores are this one's times the slope, plus the offsets."""
    if isinstance(function, Additive):
        curves = tuple(Curve(curve.knots, slope * curve.values) for curve in function.curves)
        return replace(function, curves=curves, bias=slope * function.bias + offsets)
    last = function.layer if isinstance(function, KernelMachine) else function.layers[-1]
    last = Layer(slope * last.weights, slope * last.bias + offsets)
    if isinstance(function, KernelMachine):
        return replace(function, layer=last)
    return replace(function, layers=(*function.layers[:-1], last))


def rbf(points: Floats, centres: Floats, gamma: float) -> Floats:
    squares = (points**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1) - 2 * points @ centres.T
    kernels: Floats = np.exp(-gamma * np.maximum(squares, 0))
    return kernels


def pair_up(sums: list[NDArray[Any]]) -> NDArray[Any]:
    """One block's sums as they are; or, from a block for each class, the margin of each pair."""
    if len(sums) == 1:
        return sums[0]
    return np.column_stack([sums[i][:, j - 1] + sums[j][:, i] for i, j in combinations(range(len(sums)), 2)])


def chosen_classes(scores: Floats) -> NDArray[np.int64]:
    """One score decides between two classes by its sign; several, by the largest."""
    chosen: NDArray[np.int64] = (scores[:, 0] > 0).astype(np.int64) if scores.shape[1] == 1 else scores.argmax(axis=1)
    return chosen
