"""A torch model with its loss, seen as training and scoring need it: weights in, outputs and gradients out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fedledger.protocol.aggregation import Weights
from fedledger.protocol.decision import DecisionFunction, Floats
from fedledger.protocol.errors import BadOption
from fedledger.protocol.schema import Label
from fedledger.tables.encoding import Dataset

Loss = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Examples:
    """A dataset as the module takes it."""

    inputs: Tensor
    targets: Tensor

    def __len__(self) -> int:
        return len(self.targets)


class Learner:
    input_layer: str | None = None
    """The weight matrix that multiplies the inputs, if there is one; the backdoor check reads it."""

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

    def inputs(self, features: Floats | Tensor) -> Tensor:
        """Keeps a tensor's gradient, which the robustness check follows."""
        return torch.as_tensor(features, device=self.device)

    def targets(self, dataset: Dataset) -> Tensor:
        targets = torch.as_tensor(dataset.targets, device=self.device)
        return targets if self.label.classes else ((targets - self.label.mean) / self.label.scale).float()

    def examples(self, dataset: Dataset) -> Examples:
        return Examples(self.inputs(dataset.features), self.targets(dataset))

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

    def scores(self, weights: Weights, features: Floats) -> Floats:
        """In the form that a decision contract gives them."""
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
