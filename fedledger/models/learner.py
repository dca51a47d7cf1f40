"""A torch model with its loss, seen as training and scoring need it: weights in, outputs and gradients out."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from fedledger.models.row_gradients import Loss, OfAnyModule
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.decision import DecisionFunction, Floats
from fedledger.protocol.errors import BadOption
from fedledger.protocol.schema import Label
from fedledger.tables.encoding import Dataset

_FIRST_ROWS = 24


@dataclass(frozen=True)
class Examples:
    """A dataset as the module takes it."""

    inputs: Tensor
    targets: Tensor
    first_features: NDArray[Any] | None = None
    """Of some of the first rows, as they were before `Learner.inputs`."""

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: NDArray[Any] | Tensor | slice) -> Examples:
        return Examples(self.inputs[rows], self.targets[rows])

    def batches(self, rows: int) -> list[Examples]:
        """One at least, though it be empty."""
        return [self.take(slice(at, at + rows)) for at in range(0, len(self), rows)] if len(self) > rows else [self]

    @cached_property
    def digest(self) -> bytes:
        found = hashlib.sha256()
        for tensor in (self.inputs, self.targets):
            found.update(tensor.cpu().contiguous().numpy().data)
        return found.digest()


class Learner:
    input_layer: str | None = None
    """The weight matrix that multiplies the inputs, if there is one; the backdoor check reads it."""
    row_gradient = 1.0
    """Under differential privacy, the length to which a row's gradient is cut. The recipe's max_gradient scales it."""
    private_pace = 1.5
    """Times the recipe's learning rate, it is then the length of the longest step."""
    most_widening = 2.0
    """How many times as long as that a large site lets gradients, and so steps, be."""
    most_momentum = 0.0
    """Of a large site's private steps. It speeds up learning and noise alike, so a small site has none."""
    large_batch = 256
    """The rows that a step takes, if a site has them. Noise is added once a step, and would drown a small batch."""

    def __init__(self, module: nn.Module, loss: Loss, label: Label, device: str = "cpu") -> None:
        try:
            self.device = torch.device(device)
            self.module = module.to(self.device)
        except (RuntimeError, AssertionError) as error:
            raise BadOption(f"Device {device!r} cannot be used: {str(error).splitlines()[0]}") from None
        self.loss = loss
        self.label = label
        self._state: dict[str, Tensor] = self.module.state_dict(keep_vars=True)
        self.names = list(self._state)
        self._floats = {name: tensor for name, tensor in self._state.items() if tensor.is_floating_point()}
        self.parameters = [tensor for tensor in self.module.parameters() if tensor.requires_grad]
        self._row_gradients = OfAnyModule(self.module, loss)
        self.heaviest_class = max((1, *label.weights))
        self.untrained = self.weights()

    def inputs(self, features: Floats | Tensor) -> Tensor:
        """Keeps a tensor's gradient, which the robustness check follows."""
        return torch.as_tensor(features, device=self.device)

    def targets(self, dataset: Dataset) -> Tensor:
        targets = torch.as_tensor(dataset.targets, device=self.device)
        return targets if self.label.classes else ((targets - self.label.mean) / self.label.scale).float()

    def examples(self, dataset: Dataset) -> Examples:
        return Examples(self.inputs(dataset.features), self.targets(dataset), dataset.features[:_FIRST_ROWS].copy())

    def at_extremes(self, examples: Examples) -> Tensor | None:
        """For a table: inputs for some rows as they are, and then with each feature at each end of its range."""
        return None

    def weights(self) -> Weights:
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self._state.items()}

    def load(self, weights: Weights) -> None:
        for name, tensor in self._state.items():
            tensor.data.copy_(torch.tensor(weights[name]))

    def vector(self, weights: Weights) -> Tensor:
        """The floating-point tensors, end to end."""
        flat = np.concatenate([weights[name].ravel() for name in self._floats], dtype=np.float32)
        return torch.from_numpy(flat).to(self.device)

    def parts(self, vector: Tensor) -> dict[str, Tensor]:
        pieces = vector.split_with_sizes([tensor.numel() for tensor in self._floats.values()])
        return {name: piece.view_as(tensor) for (name, tensor), piece in zip(self._floats.items(), pieces, strict=True)}

    def outputs(self, vector: Tensor, inputs: Tensor) -> Tensor:
        """One row for each input: a logit for each class, or the standardised number."""
        for tensor, piece in zip(self._floats.values(), self.parts(vector).values(), strict=True):
            tensor.data.copy_(piece)
        if self.module.training:
            self.module.eval()
        outputs: Tensor = self.module(inputs).view(len(inputs), -1).float()
        # A user's own model may give one logit for two classes.
        return functional.pad(outputs, (1, 0)) if self.label.classes and outputs.shape[1] == 1 else outputs

    def gradient(self, loss: Tensor) -> Tensor:
        """Of a loss on the latest outputs, laid out as a vector; zero for buffers."""
        found = torch.autograd.grad(loss, self.parameters, retain_graph=True, materialize_grads=True)
        by_tensor = {id(parameter): gradient for parameter, gradient in zip(self.parameters, found, strict=True)}
        pieces = (
            by_tensor[id(tensor)] if id(tensor) in by_tensor else torch.zeros_like(tensor)
            for tensor in self._floats.values()
        )
        return torch.cat([piece.reshape(-1) for piece in pieces]).float()

    def bounded_gradients(self, examples: Examples, bound: float, heaviest: float = 1) -> Tensor:
        """The sum of the rows' gradients of `parameters`, in units of `bound` × `heaviest`, each cut to one."""
        return self._row_gradients(examples.inputs, examples.targets, bound * heaviest)

    def scores(self, weights: Weights, features: Floats) -> Floats:
        """In the form that a decision contract gives them."""
        self.load(weights)  # the vector lacks whole-number tensors, on which outputs may depend
        with torch.no_grad():
            vector = self.vector(weights)
            batches = torch.split(self.inputs(features), 4096)
            outputs = torch.cat([self.outputs(vector, batch) for batch in batches]).cpu().numpy()
        matrix, offset = self.readout(outputs.shape[1])
        scores: Floats = outputs @ matrix + offset
        return scores

    def readout(self, outputs: int) -> tuple[Floats, float]:
        """The map from the module's outputs to scores: the label's own unit, or one score for two classes."""
        if not self.label.classes:
            return np.array([[self.label.scale]]), self.label.mean
        return (np.array([[-1.0], [1.0]]) if outputs == 2 else np.eye(outputs)), 0

    def decision_function(self, weights: Weights) -> DecisionFunction | None:
        """The model as a contract can run it, if one can."""
        return None
