"""Sums of gradients in which no row can count for more than a length of one, whatever the model holds."""

import copy
import warnings
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

Loss = Callable[[Tensor, Tensor], Tensor]

_NUMBERS_AT_ONCE = 2**24
_NUMBERS_IN_CACHE = 2**17  # a large model's gradient is never whole in double precision


def of_dense_layers(
    layers: Sequence[nn.Linear], loss: Loss, inputs: Tensor, targets: Tensor, bound: float, row_weights: Tensor | float
) -> Tensor:
    """For linear layers with ReLU between them, and a loss that is a mean over rows with these weights.

    A row's gradient in a layer is an outer product, so its length is known without forming it.
    """
    # Inference mode and plain functions, since for a small model each call costs more than its arithmetic.
    with torch.inference_mode():
        values = [inputs]
        for layer in layers[:-1]:
            values.append(functional.linear(values[-1], layer.weight, layer.bias).relu_())
        outputs = functional.linear(values[-1], layers[-1].weight, layers[-1].bias)
    outputs = outputs.clone().requires_grad_()
    (slope,) = torch.autograd.grad(loss(outputs, targets), outputs)
    with torch.inference_mode():
        slopes = [slope * len(inputs)]
        for layer, value in zip(layers[:0:-1], values[:0:-1], strict=True):
            slopes.insert(0, (slopes[0] @ layer.weight).mul_(value > 0))
        squares, *others = (
            _lengths(value).square_().add_(1).mul_(_lengths(slope).square_())
            for value, slope in zip(values, slopes, strict=True)
        )
        factors = _factors(sum(others, squares).sqrt_().div_(row_weights), bound)[:, None]
        pieces = []
        for value, slope in zip(values, slopes, strict=True):
            scaled = (slope * factors).nan_to_num_(0, 0, 0).float()
            pieces += [(scaled.T @ value.nan_to_num(0, 0, 0)).flatten(), scaled.sum(dim=0)]
        return torch.cat(pieces).double()


class OfAnyModule:
    """Each row meets a copy of the module, alone. So no loss can weigh rows together, and no buffer can keep one."""

    def __init__(self, module: nn.Module, loss: Loss) -> None:
        self._module, self._loss = module, loss
        self._vectorises = True

    def __call__(self, inputs: Tensor, targets: Tensor, bound: float) -> Tensor:
        parameters = {name: tensor for name, tensor in self._module.named_parameters() if tensor.requires_grad}
        total = torch.zeros(sum(map(torch.numel, parameters.values())), dtype=torch.float64, device=inputs.device)
        at_once = max(1, min(256, _NUMBERS_AT_ONCE // len(total)))
        for start in range(0, len(inputs), at_once):
            found = self._gradients(parameters, inputs[start : start + at_once], targets[start : start + at_once])
            pieces = [piece for rows in found for piece in torch.split(rows, _NUMBERS_IN_CACHE // len(rows), dim=1)]
            factors = _factors(_lengths(torch.stack([_lengths(piece) for piece in pieces], dim=1)), bound)
            for part, piece in zip(total.split_with_sizes([piece.shape[1] for piece in pieces]), pieces, strict=True):
                part.addmv_(piece.double().nan_to_num_(0, 0, 0).T, factors)
        return total

    def _gradients(self, parameters: dict[str, nn.Parameter], inputs: Tensor, targets: Tensor) -> list[Tensor]:
        """For each parameter, a line for each row."""

        def row_loss(values: dict[str, Tensor], row: Tensor, target: Tensor) -> Tensor:
            outputs = torch.func.functional_call(self._copy(), values, row[None])
            return self._loss(outputs, target[None]).sum()

        if self._vectorises:
            try:
                with warnings.catch_warnings(action="ignore"):
                    detached = {name: tensor.detach() for name, tensor in parameters.items()}
                    found = torch.vmap(torch.func.grad(row_loss), in_dims=(None, 0, 0))(detached, inputs, targets)
                return [gradient.reshape(len(inputs), -1) for gradient in found.values()]
            except RuntimeError:  # vmap refuses recurrent layers, branches on values and writes to buffers
                self._vectorises = False
        lines = []
        for row, target in zip(inputs, targets, strict=True):
            loss = self._loss(self._copy()(row[None]), target[None]).sum()
            gradients = torch.autograd.grad(loss, list(parameters.values()), materialize_grads=True)
            lines.append([gradient.flatten() for gradient in gradients])
        return [torch.stack(rows) for rows in zip(*lines, strict=True)]

    def _copy(self) -> nn.Module:
        """It shares the trained parameters. Batch normalisation keeps the model's statistics, and dropout is off."""
        shared = {id(tensor): tensor for tensor in self._module.parameters() if tensor.requires_grad}
        return copy.deepcopy(self._module, shared).eval()


def _lengths(rows: Tensor) -> Tensor:
    """In double precision, where no square of a model's numbers overflows or vanishes."""
    lengths: Tensor = torch.linalg.vector_norm(rows, dim=1, dtype=torch.float64)
    return lengths


def _factors(lengths: Tensor, bound: float) -> Tensor:
    """A row whose gradient is not finite counts for nothing. Otherwise an owner could make one patient stop a site."""
    return lengths.clamp(min=bound).reciprocal_().nan_to_num_(0, 0, 0)
