"""The new model, as a pure function of the agreed integers and the updates' bytes."""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from fedledger.protocol.units import WHOLE
from fedledger.protocol.verdict import Entry

Weights = dict[str, NDArray[Any]]


def digest(weights: Weights) -> bytes:
    """Of the plain weights, since encryption makes every CID differ."""
    return hashlib.sha256(safetensors.numpy.save(weights)).digest()


def weight_of(entry: Entry, total: int, rule: int) -> float:
    """What an update's step is multiplied by. Version 1 of the scoring rule ties it to the pay."""
    if rule == 1:
        return entry.score * entry.clip / (total * WHOLE) if entry.score else 0
    return entry.clip / WHOLE


def aggregate(base: Weights, updates: Iterable[tuple[float, Weights]], rule: int) -> Weights:
    """base + Σ weight · (update − base), for updates in seat order.

    Only element-wise IEEE arithmetic is used, so every machine gets the same bytes. One update is held at a time.
    Verifiers judge only floating-point tensors. So from version 2 of the rule on, the others stay as they are, except
    for torch's count of batches, which no prediction reads.
    """
    sums = {
        name: tensor.astype(np.float64)
        for name, tensor in base.items()
        if rule == 1 or tensor.dtype.kind == "f" or (name.endswith(".num_batches_tracked") and not tensor.ndim)
    }
    for weight, update in updates:
        for name in sums if weight else ():
            sums[name] += weight * (update[name].astype(np.float64) - base[name])
    return base | {
        name: np.asarray(total if base[name].dtype.kind == "f" else np.rint(total), dtype=base[name].dtype)
        for name, total in sums.items()
    }


def moved(model: Weights, start: Weights, end: Weights) -> Weights:
    """The model after the step that leads from `start` to `end`."""
    return {
        name: np.asarray(tensor + (end[name].astype(np.float64) - start[name]), dtype=tensor.dtype)
        if tensor.dtype.kind == "f"
        else tensor
        for name, tensor in model.items()
    }


def same_layout(one: Weights, other: Weights) -> bool:
    return one.keys() == other.keys() and all(
        (tensor.shape, tensor.dtype) == (other[name].shape, other[name].dtype) for name, tensor in one.items()
    )


def is_finite(weights: Weights) -> bool:
    return all(np.isfinite(tensor).all() for tensor in weights.values())


def sketch(weights: Weights) -> float:
    """One number, which unlike a digest hardly changes when another processor rounds differently."""
    return sum(float(tensor.ravel() @ np.sin(np.arange(tensor.size))) for tensor in weights.values())
