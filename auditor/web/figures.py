"""The pieces from which pages are made: tables that also download as CSV, and line charts."""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, pairwise

from fedledger.protocol.spreadsheet import as_text
from fedledger.protocol.task import Cid
from fedledger.storage import cid as cids


@dataclass(frozen=True)
class Link:
    value: object
    href: str
    short: str | None = None
    """Shown in place of a long hash."""


@dataclass(frozen=True)
class Sheet:
    name: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def to_csv(self) -> str:
        def cell(value: object) -> object:
            value = value.value if isinstance(value, Link) else value
            return as_text(value) if isinstance(value, str) else value

        text = io.StringIO()
        csv.writer(text).writerows(map(cell, row) for row in (self.header, *self.rows))
        return "\N{ZERO WIDTH NO-BREAK SPACE}" + text.getvalue()  # without it, Excel misreads UTF-8


def transaction(its_hash: str) -> Link:
    return Link(its_hash, f"/transaction/{its_hash}", f"{its_hash[:10]}…")


def blob(task: int, cid: Cid) -> Link:
    text = cids.to_text(cid)
    return Link(text, f"/task/{task}/blob/{text}", f"…{text[-10:]}")


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[tuple[float, float, str]]
    """Each with the link to its evidence."""
    stepped: bool = False

    @property
    def line(self) -> list[tuple[float, float]]:
        points = [(x, y) for x, y, _ in self.points]
        return (
            points[:1] + [corner for (_, before), (x, y) in pairwise(points) for corner in ((x, before), (x, y))]
            if self.stepped
            else points
        )


class Chart:
    WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 640, 230, 56, 16, 12, 40

    def __init__(self, title: str, x_name: str, series: Sequence[Series]) -> None:
        self.title, self.x_name, self.series = title, x_name, [line for line in series if line.points]
        points = [point for line in self.series for point in line.points] or [(0, 0, "")]
        self.x_ticks = _ticks([x for x, _, _ in points], least_step=1)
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
