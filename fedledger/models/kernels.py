"""An SVM as a linear model on kernel features."""

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fedledger.models.networks import NetworkLearner
from fedledger.models.row_gradients import Loss
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.decision import Floats, KernelMachine, Layer, rbf
from fedledger.protocol.schema import Number, Schema
from fedledger.protocol.spec import Spec

_SVR_TUBE = 0.1  # of the label's scale
_SVM_FEATURE_SIZE = 1.3  # gives kernel features about the length of standardised ones, so that one recipe suits both
_SVM_EIGENVALUE_FLOOR = 1e-3  # bounds the coefficients, and so the contract's rounding error
_SVM_CENTRE_SPREAD = 1.0
_SVM_GAMMA = 0.35


class SvmLearner(NetworkLearner):
    """A linear SVM on the Nyström features of centres drawn from the schema, which are therefore nobody's rows."""

    def __init__(self, spec: Spec, device: str) -> None:
        rng = np.random.default_rng(spec.seed)
        self._centres = _SVM_CENTRE_SPREAD * _synthetic_rows(spec.data, spec.model.centres, rng)
        self._gamma = _SVM_GAMMA / len(spec.data.columns)
        # Raw kernel features are nearly collinear, and SGD would crawl on them.
        values, vectors = np.linalg.eigh(rbf(self._centres, self._centres, self._gamma))
        basis = (vectors / np.sqrt(values + _SVM_EIGENVALUE_FLOOR)) @ vectors.T
        kernels = rbf(_synthetic_rows(spec.data, 500, rng), self._centres, self._gamma)
        self._mean_kernels = kernels.mean(axis=0)
        length = np.linalg.norm((kernels - self._mean_kernels) @ basis, axis=1).mean()
        self._basis = basis * _SVM_FEATURE_SIZE * len(spec.data.columns) ** 0.5 / length
        super().__init__(spec, [spec.model.centres], device)

    def _mapped(self, standardised: Tensor) -> Tensor:
        centres, mean, basis = (
            torch.tensor(part, device=self.device) for part in (self._centres, self._mean_kernels, self._basis)
        )
        mapped: Tensor = ((-self._gamma * torch.cdist(standardised, centres).square()).exp() - mean) @ basis
        return mapped

    def readout(self, outputs: int) -> tuple[Floats, float]:
        matrix, offset = super().readout(outputs)
        # Each of two classes has a margin of its own, and the two are opposite.
        return (matrix / 2 if outputs == 2 else matrix), offset

    def decision_function(self, weights: Weights) -> KernelMachine:
        (layer,) = self._layers(weights)
        coefficients = self._basis @ layer.weights
        return KernelMachine(
            self._scaler,
            self._centres,
            self._gamma,
            Layer(coefficients, layer.bias - self._mean_kernels @ coefficients),
        )

    def _loss(self, classifies: bool, class_weights: Tensor | None) -> Loss:
        return partial(_hinge, class_weights=class_weights) if classifies else _epsilon_insensitive


def _hinge(outputs: Tensor, targets: Tensor, class_weights: Tensor | None) -> Tensor:
    """Crammer and Singer's: the true class should lead the best other by 2, which for two classes is a margin of 1."""
    handicapped = outputs + 2 - 2 * functional.one_hot(targets, outputs.shape[1])
    losses = handicapped.amax(dim=1) - outputs.gather(1, targets[:, None])[:, 0]
    return (losses if class_weights is None else losses * class_weights[targets]).mean() / 2


def _epsilon_insensitive(outputs: Tensor, targets: Tensor) -> Tensor:
    return ((outputs[:, 0] - targets).abs() - _SVR_TUBE).relu().mean() / 2


def _synthetic_rows(schema: Schema, count: int, rng: np.random.Generator) -> Floats:
    return np.hstack(
        [
            rng.normal(size=(count, 1))
            if isinstance(column, Number)
            else np.eye(len(column.values))[rng.integers(len(column.values), size=count)]
            for column in schema.columns
        ]
    )
