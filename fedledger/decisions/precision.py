"""How far a contract's integers can lie from the model that they encode."""

import numpy as np

from fedledger.decisions.model_code import ModelCode
from fedledger.protocol.decision import DecisionFunction, Floats, KernelMachine
from fedledger.protocol.errors import UnsupportedModel

TOLERANCE = 1e-3
_OF_A_LABELS_SPREAD = 1e-5  # for a regression on large numbers, such as prices
_PROBES = 1500
_SAFETY = 2


def require_precise(code: ModelCode, function: DecisionFunction, is_regression: bool) -> None:
    """The error is a sum of many roundings, times the weights. It is measured where the model varies, and doubled.

    The largest of so many probes lies over three standard deviations out, so the bound lies beyond six.
    """
    probes = _probes(function)
    exact = function.scores(probes)
    error = _SAFETY * np.abs(code.scores(probes) - exact).max()
    if error > max(TOLERANCE, _OF_A_LABELS_SPREAD * exact.std() * is_regression):
        raise UnsupportedModel(
            f"A contract's scores could differ from this model's by {error:.1g}, and {TOLERANCE:g} is allowed: its "
            "weights are large, and nearly cancel. Lower C or regularise it more, and standardise a regression's label."
        )


def _probes(function: DecisionFunction) -> Floats:
    rng, scaler = np.random.default_rng(0), function.scaler
    points = rng.normal(0, 1.5, (_PROBES, len(scaler.mean)))
    if isinstance(function, KernelMachine):
        first, second = function.centres[rng.integers(len(function.centres), size=(2, _PROBES))]
        # On the lines through pairs of centres, from just beside one to well past the other.
        points = first + (second - first) * rng.uniform(-1, 1.3, (_PROBES, 1)) ** 3
    return scaler.mean + scaler.scale * points
