"""Dense layers over a table's standardised features, for classification or regression."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fedledger.models.learner import Learner, Loss
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.decision import Floats, KernelMachine, Layer, Network
from fedledger.protocol.spec import Spec
from fedledger.tables.encoding import scaler_of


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
    input_layer: str | None = "layers.0.weight"

    def __init__(self, spec: Spec, widths: list[int], device: str) -> None:
        """`widths` runs from the inputs to the last hidden layer."""
        self._scaler = scaler_of(spec.data)
        label = spec.data.label
        sizes = [*widths, len(label.classes) or 1]
        class_weights = torch.tensor(label.weights, device=device) if label.weights else None
        super().__init__(_Dense(sizes, spec.seed), self._loss(bool(label.classes), class_weights), label, device)

    def inputs(self, features: Floats | Tensor) -> Tensor:
        mean, scale = (torch.tensor(part, device=self.device) for part in (self._scaler.mean, self._scaler.scale))
        limits = self._scaler.limits
        low, high = torch.tensor(
            np.array([limits.low, limits.high] if limits else [[-np.inf], [np.inf]]), device=self.device
        )
        batches = (batch.clamp(low, high) for batch in torch.split(super().inputs(features), 8192))
        return torch.cat([self._mapped((batch.contiguous() - mean) / scale).float() for batch in batches])

    def _mapped(self, standardised: Tensor) -> Tensor:
        return standardised

    def decision_function(self, weights: Weights) -> Network | KernelMachine:
        return Network(self._scaler, self._layers(weights))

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
