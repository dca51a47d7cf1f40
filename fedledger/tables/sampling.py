"""Drawing rows so that each class, or each quartile of a number, keeps its share."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedledger.protocol.schema import Label
from fedledger.tables.table import Indices


def strata_of(targets: NDArray[Any], label: Label) -> Indices:
    return (
        targets.astype(np.intp) if label.classes else np.searchsorted(np.quantile(targets, [0.25, 0.5, 0.75]), targets)
    )


def stratified(pool: Indices, strata: Indices, size: int, rng: np.random.Generator) -> Indices:
    groups = [rng.permutation(pool[strata[pool] == stratum]) for stratum in np.unique(strata[pool])]
    return np.sort(np.concatenate([group[: math.ceil(size * len(group) / len(pool))] for group in groups]))
