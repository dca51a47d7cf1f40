"""An additive model as a linear one: on the features, and on waves that bend each number's line at its knots."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fedledger.models.networks import NetworkLearner
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.decision import Additive, Curve, Floats
from fedledger.protocol.schema import Number
from fedledger.protocol.spec import Spec

_WAVES_LENGTH = 0.7  # beside 1 for the line
_SPIKES_WAVES_LENGTH = 10
_FADING = 0.3


@dataclass(frozen=True)
class _Waves:
    feature: int
    standardised_knots: Floats
    heights: Floats
    """Knots by waves."""

    def at(self, standardised: Tensor) -> Tensor:
        knots, heights = (standardised.new_tensor(part) for part in (self.standardised_knots, self.heights))
        ramps = ((standardised[:, self.feature, None] - knots[:-1]) / knots.diff()).clamp(0, 1)
        return heights[0] + ramps @ heights.diff(dim=0)


class AdditiveLearner(NetworkLearner):
    most_widening = 3.0
    most_momentum = 0.9

    def __init__(self, spec: Spec, device: str) -> None:
        names = spec.data.feature_columns
        self._numbers = {names.index(column.name): column for column in spec.data.columns if isinstance(column, Number)}
        # Many classes share the rows and each takes its own noise, so their curves bend less readily.
        strength = 1 / classes if (classes := len(spec.data.label.classes)) > 2 else 1
        self._waves = [_waves_of(at, column, strength) for at, column in self._numbers.items() if len(column.knots) > 2]
        super().__init__(spec, [len(names) + sum(waves.heights.shape[1] for waves in self._waves)], device)

    def _mapped(self, standardised: Tensor) -> Tensor:
        return torch.cat([standardised, *(waves.at(standardised) for waves in self._waves)], dim=1)

    def decision_function(self, weights: Weights) -> Additive:
        (layer,), scaler = self._layers(weights), self._scaler
        ends = np.cumsum([len(scaler.mean), *(waves.heights.shape[1] for waves in self._waves)])
        slopes, *of_waves = np.split(layer.weights, ends[:-1])
        bends = {
            waves.feature: Curve(waves.standardised_knots, waves.heights @ own)
            for waves, own in zip(self._waves, of_waves, strict=True)
        }
        curves = []
        for feature, slope in enumerate(slopes):
            column = self._numbers.get(feature)
            knots = np.unique([*column.usual_range, *column.knots] if column else [0.0, 1.0])
            standardised = (knots - scaler.mean[feature]) / scaler.scale[feature]
            bend = bends[feature].at(standardised) if feature in bends else 0
            curves.append(Curve(knots, standardised[:, None] * slope + bend))
        return Additive(scaler, tuple(curves), layer.bias)


def _waves_of(feature: int, column: Number, strength: float) -> _Waves:
    """Cosines over the knots' ranks, less the straight line. The quicker ones are fainter, and so learnt later.

    So a small site, whose steps are short, learns little but the line, and takes little noise into its curves.
    """
    knots = (np.array(column.knots) - column.mean) / column.scale
    count, is_spike = len(knots), column.fill in (column.knots[0], column.knots[-1])
    speeds = np.arange(1, count)
    heights = np.cos(np.pi * np.outer(np.arange(count) + 0.5, speeds) / count) / speeds**_FADING
    if is_spike:  # most rows have one value, such as zero, and the few others need large features to be learnt at all
        heights -= heights[column.knots.index(column.fill)]
    else:
        line = np.column_stack([np.ones(count), knots])
        heights -= line @ np.linalg.lstsq(line, heights)[0]
    length = strength * (_SPIKES_WAVES_LENGTH if is_spike else _WAVES_LENGTH)
    return _Waves(feature, knots, heights * length / np.sqrt((heights**2).sum(axis=1).mean()))
