"""Dense layers over a table's standardised features, for classification or regression."""

from functools import reduce
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fedledger.models import row_gradients
from fedledger.models.learner import Examples, Learner
from fedledger.models.row_gradients import Loss
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.decision import DecisionFunction, Floats, Layer, Network
from fedledger.protocol.spec import Spec
from fedledger.tables.encoding import scaler_of

_ROWS_AT_ONCE = 8192
_MOST_PROBED_FEATURES = 500
_EXTREME_SCALES = 4
_PACE_FOR_MANY_CLASSES = 2.5
_ROW_GRADIENT = 0.35  # of the length of a typical row


class _Dense(nn.Module):
    def __init__(self, sizes: list[int], seed: int) -> None:
        super().__init__()
        self.linears = [nn.Linear(before, after) for before, after in pairwise(sizes)]
        self.layers = nn.ModuleList(self.linears)  # which gives the weights their names
        # NumPy's generator, unlike torch's, gives the same numbers on every processor.
        rng = np.random.default_rng(seed)
        for name, parameter in self.named_parameters():
            bound = (3 / parameter.shape[-1]) ** 0.5 if name.endswith("weight") and len(sizes) > 2 else 0
            parameter.data = torch.from_numpy(rng.uniform(-bound, bound, parameter.shape)).float()

    def forward(self, values: Tensor) -> Tensor:
        *hidden, last = self.linears
        for layer in hidden:
            values = layer(values).relu()
        outputs: Tensor = last(values)
        return outputs


class NetworkLearner(Learner):
    input_layer: str | None = "layers.0.weight"
    large_batch = 2048

    def __init__(self, spec: Spec, widths: list[int], device: str) -> None:
        """`widths` runs from the inputs to the last hidden layer."""
        self._scaler = scaler_of(spec.data)
        label = spec.data.label
        sizes = [*widths, len(label.classes) or 1]
        class_weights = torch.tensor(label.weights, device=device) if label.weights else None
        network = _Dense(sizes, spec.seed)
        if spec.rule.version > 1:  # noisy training would spend its first rounds on unlearning random outputs
            network.linears[-1].weight.data.zero_()
        if len(label.classes) > 2:  # each row then moves only a few of the outputs
            self.private_pace = _PACE_FOR_MANY_CLASSES
        self.row_gradient = _ROW_GRADIENT * (len(spec.data.columns) + 1) ** 0.5
        super().__init__(network, self._loss(bool(label.classes), class_weights), label, device)
        self._dense_layers, self._class_weights = network.linears, class_weights
        limits = self._scaler.limits
        ends = (limits.low, limits.high) if limits else ([-np.inf], [np.inf])
        self._scaling = [
            torch.tensor(np.array(part), device=self.device) for part in (self._scaler.mean, self._scaler.scale, *ends)
        ]

    def inputs(self, features: Floats | Tensor) -> Tensor:
        mean, scale, low, high = self._scaling
        batches = (batch.clamp(low, high) for batch in torch.split(super().inputs(features), _ROWS_AT_ONCE))
        return torch.cat([self._mapped((batch.contiguous() - mean) / scale).float() for batch in batches])

    def at_extremes(self, examples: Examples) -> Tensor | None:
        rows, scaler = examples.first_features, self._scaler
        if rows is None or rows.shape[1] > _MOST_PROBED_FEATURES:
            return None
        ends = scaler.held(scaler.mean + np.array([[-_EXTREME_SCALES], [_EXTREME_SCALES]]) * scaler.scale)
        is_moved = np.eye(rows.shape[1], dtype=bool)[:, None]
        probes = np.concatenate([rows[None], *(np.where(is_moved, end, rows) for end in ends)])
        return self.inputs(probes.reshape(-1, rows.shape[1])).view(len(probes), len(rows), -1)

    def bounded_gradients(self, examples: Examples, bound: float, heaviest: float = 1) -> Tensor:
        """A rare class keeps its weight, up to `heaviest`: its rows may reach the full length, and the others' less."""

        def of(part: Examples) -> Tensor:
            weights = 1 if self._class_weights is None else self._class_weights[part.targets].clamp(max=heaviest)
            return row_gradients.of_dense_layers(
                self._dense_layers, self.loss, part.inputs, part.targets, bound, weights
            )

        return reduce(torch.add, map(of, examples.batches(_ROWS_AT_ONCE))) / heaviest

    def _mapped(self, standardised: Tensor) -> Tensor:
        return standardised

    def decision_function(self, weights: Weights) -> DecisionFunction:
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
