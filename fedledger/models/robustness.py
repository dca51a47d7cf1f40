"""How a model fares when someone nudges its inputs in the worst direction."""

import numpy as np
import torch
from torch.nn import functional

from fedledger.models import metrics
from fedledger.models.learner import Learner
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.decision import Floats
from fedledger.protocol.findings import Calibration
from fedledger.protocol.schema import Number, Schema
from fedledger.tables.encoding import Dataset

RADIUS = 0.1
"""How far each number may move, in its column's scales. Categories stay as they are."""

_MOST_ROWS = 2000


def quality_under_attack(
    learner: Learner,
    weights: Weights,
    rows: Dataset,
    schema: Schema,
    steps: int,
    calibration: Calibration | None = None,
) -> float:
    """One step is FGSM; more are PGD."""
    rows = rows.take(np.arange(0, len(rows), -(-len(rows) // _MOST_ROWS)))
    moved = start = torch.tensor(rows.features, device=learner.device)
    if start.is_floating_point():
        reach = RADIUS * torch.tensor(_scales(rows, schema), dtype=start.dtype, device=learner.device)
        targets, vector = learner.targets(rows), learner.vector(weights)
        for _ in range(steps):
            moved = moved.detach().requires_grad_()
            outputs = learner.outputs(vector, learner.inputs(moved))
            if schema.label.classes:
                loss = functional.cross_entropy(outputs, targets, reduction="sum")
            else:
                loss = (outputs[:, 0] - targets).square().sum()
            (slope,) = torch.autograd.grad(loss, moved)
            moved = (moved + slope.sign() * reach * min(1, 2.5 / steps)).clamp(start - reach, start + reach)
    scores = learner.scores(weights, moved.detach().cpu().numpy())
    return metrics.quality(rows.targets, scores, schema.label, calibration)


def _scales(rows: Dataset, schema: Schema) -> Floats:
    if not schema.columns:
        return np.asarray(rows.features.std(axis=0))
    return np.concatenate([[c.scale] if isinstance(c, Number) else np.zeros(len(c.values)) for c in schema.columns])
