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


def aggregate(base: Weights, updates: Iterable[tuple[Entry, Weights]], total: int) -> Weights:
    """base + Σ score · clip · (update − base) / total, for updates in seat order.

    Only element-wise IEEE arithmetic is used, so every machine gets the same bytes. One update is held at a time.
    """
    sums = {name: tensor.astype(np.float64) for name, tensor in base.items()}
    for entry, update in updates:
        if entry.score:
            share = entry.score * entry.clip / (total * WHOLE)
            for name, tensor in base.items():
                sums[name] += share * (update[name].astype(np.float64) - tensor)
    return {
        name: np.asarray(sums[name] if tensor.dtype.kind == "f" else np.rint(sums[name]), dtype=tensor.dtype)
        for name, tensor in base.items()
    }


def same_layout(one: Weights, other: Weights) -> bool:
    return one.keys() == other.keys() and all(
        (tensor.shape, tensor.dtype) == (other[name].shape, other[name].dtype) for name, tensor in one.items()
    )
