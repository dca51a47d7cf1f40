"""The built-in model families. Each does classification and regression, and ends in a decision contract."""

from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fedledger.models.learner import Learner, Loss
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.decision import Floats, KernelMachine, Layer, Network, rbf
from fedledger.protocol.spec import Number, Schema, Spec
from fedledger.tables.encoding import scaler_of

_SVR_TUBE = 0.1  # of the label's scale
_SVM_FEATURE_SIZE = 1.3  # gives kernel features about the length of standardised ones, so that one recipe suits both
_SVM_EIGENVALUE_FLOOR = 1e-3  # bounds the coefficients, and so the contract's rounding error
_SVM_CENTRE_SPREAD = 1.0
_SVM_GAMMA = 0.35


class _Dense(nn.Module):
    def __init__(self, sizes: list[int], seed: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(before, after) for before, after in pairwise(sizes))
        # NumPy's generator, unlike torch's, gives the same numbers on every processor.
        rng = np.random.default_rng(seed)
        for name, parameter in self.named_parameters():
            bound = (3 / parameter.shape[-1]) ** 0.5 if name.endswith("weight") and len(sizes) > 2 else 0
            parameter.data = torch.from_numpy(rng.uniform(-bound, bound, parameter.shape)).float()

    def forward(self, values: Tensor) -> Tensor:
        *hidden, last = self.layers
        for layer in hidden:
            values = layer(values).relu()
        outputs: Tensor = last(values)
        return outputs


class NetworkLearner(Learner):
    """The linear and mlp families."""

    input_layer: str | None = "layers.0.weight"

    def __init__(self, spec: Spec, device: str) -> None:
        self._scaler = scaler_of(spec.data)
        label = spec.data.label
        sizes = [*self._sizes(spec), len(label.classes) or 1]
        class_weights = torch.tensor(label.weights, device=device) if label.weights else None
        super().__init__(_Dense(sizes, spec.seed), self._loss(bool(label.classes), class_weights), label, device)

    def inputs(self, features: Floats | Tensor) -> Tensor:
        mean, scale = (torch.tensor(part, device=self.device) for part in (self._scaler.mean, self._scaler.scale))
        batches = torch.split(super().inputs(features), 8192)
        return torch.cat([self._mapped((batch - mean) / scale).float() for batch in batches])

    def _mapped(self, standardised: Tensor) -> Tensor:
        return standardised

    def decision_function(self, weights: Weights) -> Network | KernelMachine:
        return Network(self._scaler, self._layers(weights))

    def _sizes(self, spec: Spec) -> list[int]:
        return [len(self._scaler.mean), *(spec.model.hidden if spec.model.family == "mlp" else ())]

    def _loss(self, classifies: bool, class_weights: Tensor | None) -> Loss:
        if not classifies:
            return lambda outputs, targets: functional.mse_loss(outputs[:, 0], targets) / 2
        if class_weights is None:
            return functional.cross_entropy
        # torch's own mean divides by the batch's weights, which would undo them in a batch of one class.
        return lambda outputs, targets: functional.cross_entropy(
            outputs, targets, class_weights, reduction="none"
        ).mean()

    def _layers(self, weights: Weights) -> tuple[Layer, ...]:
        *hidden, last = (
            Layer(
                weights[f"layers.{index}.weight"].T.astype(np.float64),
                weights[f"layers.{index}.bias"].astype(np.float64),
            )
            for index in range(len(weights) // 2)
        )
        matrix, offset = self.readout(len(last.bias))
        return (*hidden, Layer(last.weights @ matrix, last.bias @ matrix + offset))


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
        super().__init__(spec, device)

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

    def _sizes(self, spec: Spec) -> list[int]:
        return [spec.model.centres]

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
