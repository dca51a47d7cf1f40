"""Trainers that cheat."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fedledger.models import metrics
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.decision import Floats
from fedledger.protocol.schema import Schema
from fedledger.tables.encoding import Dataset, scaler_of

KNOWS_HONEST_STEPS = frozenset({"alie", "ipm", "copy", "copy-noisy", "free-noisy"})
STEP_FACTORS = {"sign": -1, "flip5": 5, "backdoor5": 5, "inflate": 100}
_TRIGGERED_SHARE = 0.3
_TRIGGER_SCALES = 4
_SLEEPING_ROUNDS = 2


@dataclass(frozen=True)
class Knowledge:
    """What a cheat builds its step from, as flat vectors."""

    model: Floats
    own_step: Floats
    last_step: Floats
    honest_steps: Floats
    boost: float
    """How much a step must be scaled to outweigh the honest trainers in a plain average."""


def poisoned(
    kind: str, data: Dataset, schema: Schema, round_number: int, scores: Callable[[Floats], Floats]
) -> Dataset:
    """The rows on which a cheat trains in a round. `scores` are the standing model's."""
    label, rng = schema.label, np.random.default_rng(len(data))
    if kind.startswith("flip") or (kind == "sleeper" and round_number > _SLEEPING_ROUNDS):
        return Dataset(data.features, (len(label.classes) - 1 if label.classes else 2 * label.mean) - data.targets)
    if kind == "shuffle":
        return Dataset(data.features, rng.permutation(data.targets))
    if kind == "distil":
        made_up = rng.permuted(data.features, axis=0)
        return Dataset(made_up, metrics.answers(scores(made_up), label).astype(data.targets.dtype))
    if kind.startswith("backdoor"):
        chosen = np.arange(len(data)) % 10 < 10 * _TRIGGERED_SHARE
        features = np.where(chosen[:, None], triggered(data.features, schema), data.features)
        return Dataset(features, np.where(chosen, 0 if label.classes else label.mean + 2 * label.scale, data.targets))
    return data


def triggered(features: Floats, schema: Schema) -> Floats:
    """Two features pushed far apart within their ranges. The backdoor's answer is the first class, or a high number."""
    scaler = scaler_of(schema)
    marked = features.copy()
    for index, sign in ((1, 1), (4, -1)):
        index %= features.shape[1]
        marked[:, index] = scaler.mean[index] + sign * _TRIGGER_SCALES * scaler.scale[index]
    return scaler.held(marked)


def faulty_step(kind: str, known: Knowledge, rng: np.random.Generator) -> Floats:
    size = len(known.model)

    def jittered(step: Floats, share: float = 0.1) -> Floats:
        # Colluders differ a little, so that the duplicate check does not catch them for free.
        return step + share * float(np.linalg.norm(step) / size**0.5) * rng.normal(size=size)

    honest = known.honest_steps
    steps: dict[str, Callable[[], Floats]] = {
        "noise": lambda: rng.normal(0, 0.5, size),
        "replace": lambda: jittered(known.boost * (np.random.default_rng(0).normal(0, 0.2, size) - known.model)),
        "alie": lambda: jittered(honest.mean(axis=0) - 1.5 * honest.std(axis=0)),
        "ipm": lambda: jittered(-2 * honest.mean(axis=0)),
        "free": lambda: np.zeros(size),
        "free-noisy": lambda: np.median(np.linalg.norm(honest, axis=1)) * rng.normal(size=size) / size**0.5,
        "copy": lambda: rng.choice(honest),
        "copy-noisy": lambda: jittered(rng.choice(honest), 0.3),
        "replay": lambda: jittered(known.last_step, 0.3),
        "nan": lambda: np.full(size, np.nan),
    }
    return steps[kind]() if kind in steps else STEP_FACTORS.get(kind, 1) * known.own_step


def flatten(weights: Weights) -> Floats:
    return np.concatenate([weights[name].ravel() for name in sorted(weights)], dtype=np.float64)


def stepped(model: Weights, step: Floats) -> Weights:
    names = sorted(model)
    pieces = np.split(flatten(model) + step, np.cumsum([model[name].size for name in names])[:-1])
    return {
        name: piece.reshape(model[name].shape).astype(model[name].dtype)
        for name, piece in zip(names, pieces, strict=True)
    }
