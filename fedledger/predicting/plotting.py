"""A plot of each column's curve, as one SVG picture."""

from collections.abc import Iterator, Sequence
from html import escape

import numpy as np
import pandas as pd

from fedledger.protocol.schema import Number, Schema

TITLE = "<title>fedledger: each column's contribution to the score</title>"
_WIDTH, _HEIGHT, _ACROSS = 300, 170, 3
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 286, 30, 138
_COLOURS = ("#0b5cad", "#c26a00", "#1b7f5a", "#8a3fa0", "#55606e")
_MOST_NAMED = 6


def plot(curves: pd.DataFrame, schema: Schema) -> str:
    drawn = list(panels(curves, schema))
    placed = (
        f'<g transform="translate({n % _ACROSS * _WIDTH} {n // _ACROSS * _HEIGHT + 26})">{one}</g>'
        for n, one in enumerate(drawn)
    )
    size = f'width="{_ACROSS * _WIDTH}" height="{-(-len(drawn) // _ACROSS) * _HEIGHT + 26}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} style="background:#fff;font:11px sans-serif">'
    return "\n".join([head + TITLE, _text(8, 16, caption(schema)), *placed, "</svg>\n"])


def caption(schema: Schema) -> str:
    classes = schema.label.classes
    if len(classes) > 2:
        return (
            f"What each value adds to each class's score, beside a typical row's. The classes are {', '.join(classes)}."
        )
    measure = f"the log-odds of {classes[1]}" if classes else schema.label.name
    return f"What each value adds to {measure}, beside a typical row's. It predicts, and says nothing about causes."


def panels(curves: pd.DataFrame, schema: Schema) -> Iterator[str]:
    """Each has a scale of its own."""
    by_column = dict(list(curves.groupby("column", sort=False)))
    for column in schema.columns:
        points = by_column[column.name]
        lines = [line for _, line in points.groupby("class", sort=False)] if "class" in points else [points]
        low, high = min(0, points["contribution"].min()), max(1e-9, points["contribution"].max())
        values, is_number = list(lines[0]["value"]), isinstance(column, Number)
        places = np.array(values if is_number else np.arange(len(values)) + 0.5, dtype=float)
        xs = np.interp(places, places[[0, -1]] if is_number else [0, len(values)], [_LEFT, _RIGHT])
        zero = np.interp(0, [low, high], [_BOTTOM, _TOP])
        title = column.name[:34] + (f", {column.unit[:10]}" if column.unit else "")
        parts = [
            _text(_LEFT, 18, title, 'font-weight="bold"'),
            f'<path d="M{_LEFT} {_TOP}V{_BOTTOM}M{_LEFT} {zero:.1f}H{_RIGHT}" stroke="#b8c0ca" fill="none"/>',
            *(
                _text(_LEFT - 4, y + 4, f"{value:.3g}", 'text-anchor="end"')
                for value, y in ((low, _BOTTOM), (high, _TOP))
            ),
            *(_number_labels(places) if is_number else _value_labels(xs, values)),
        ]
        for number, line in enumerate(lines):
            ys = np.interp(line["contribution"].to_numpy(dtype=float), [low, high], [_BOTTOM, _TOP])
            colour = _COLOURS[number % len(_COLOURS)]
            if is_number:
                corners = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
                parts.append(f'<polyline points="{corners}" fill="none" stroke="{colour}" stroke-width="2"/>')
            parts += [
                f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{1.5 if is_number else 3.5}" fill="{colour}">'
                f"<title>{_escaped(value)}: {contribution:.3g}</title></circle>"
                for x, y, value, contribution in zip(xs, ys, values, line["contribution"], strict=True)
            ]
        yield "".join(parts)


def _number_labels(places: Sequence[float] | np.ndarray) -> list[str]:
    spots = zip(
        np.linspace(_LEFT, _RIGHT, 3), np.linspace(places[0], places[-1], 3), ("start", "middle", "end"), strict=True
    )
    return [_text(x, _BOTTOM + 16, f"{value:.6g}", f'text-anchor="{anchor}"') for x, value, anchor in spots]


def _value_labels(xs: np.ndarray, values: list[str]) -> list[str]:
    if len(values) > _MOST_NAMED:
        return [_text(_LEFT, _BOTTOM + 16, f"{len(values)} values; point at one for its name")]
    return [
        _text(x, _BOTTOM + 16, value[: 36 // len(values)], 'text-anchor="middle"')
        for x, value in zip(xs, values, strict=True)
    ]


def _text(x: float, y: float, words: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{_escaped(words)}</text>'


def _escaped(words: object) -> str:
    return escape("".join(filter(str.isprintable, str(words))))
