"""Line charts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[tuple[float, float, str]]
    """Each with the link to its evidence, if it has any."""


class Chart:
    WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 640, 230, 56, 16, 12, 40

    def __init__(self, title: str, x_name: str, series: Sequence[Series], x_step: float = 1) -> None:
        self.title, self.x_name, self.series = title, x_name, [line for line in series if line.points]
        points = [point for line in self.series for point in line.points] or [(0, 0, "")]
        self.x_ticks = _ticks([x for x, _, _ in points], least_step=x_step)
        self.y_ticks = _ticks([y for _, y, _ in points], least_step=1e-3)

    def x(self, value: float) -> float:
        return round(self.LEFT + _share(value, self.x_ticks) * (self.WIDTH - self.LEFT - self.RIGHT), 1)

    def y(self, value: float) -> float:
        return round(
            self.HEIGHT - self.BOTTOM - _share(value, self.y_ticks) * (self.HEIGHT - self.TOP - self.BOTTOM), 1
        )


def _share(value: float, ticks: list[float]) -> float:
    return (value - ticks[0]) / (ticks[-1] - ticks[0])


def _ticks(values: list[float], least_step: float) -> list[float]:
    steps = (least_step * 10**power * factor for power in count() for factor in (1, 2, 5))
    step = next(step for step in steps if max(values) - min(values) <= 6 * step)
    first = math.floor(min(values) / step)
    return [round(index * step, 6) for index in range(first, max(first + 1, math.ceil(max(values) / step)) + 1)]
