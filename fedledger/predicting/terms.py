"""A linear or an additive model's terms, by column and in the data's own units."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fedledger.decisions.model_code import ModelCode
from fedledger.predicting.model_file import Certified
from fedledger.protocol.decision import Additive, Floats
from fedledger.protocol.errors import UnsupportedModel
from fedledger.protocol.schema import Category, Number, Schema
from fedledger.tables.encoding import scaler_of

ADDITIVE_ENGINES = ("LinearModel", "AdditiveModel")
_SHOWN_SCALES = 4  # of a column that states no usual range


def code_of(certified: Certified, use: str) -> ModelCode:
    if not isinstance(certified.model, ModelCode):
        raise UnsupportedModel(f"A custom model has no columns, so it cannot {use}. Its .zip file predicts.")
    return certified.model


def coefficients(certified: Certified, to_log_odds: Floats | None) -> pd.DataFrame:
    code, schema = code_of(certified, "give coefficients"), certified.card.spec.data
    if code.engine != "LinearModel":
        raise UnsupportedModel("Only a linear model has coefficients. An additive one has curves.")
    (layer,) = code.function().layers  # type: ignore[union-attr]
    intercept, terms = layer.bias + (0 if to_log_odds is None else to_log_odds), []
    for column, at in _places(schema):
        slopes = layer.weights[at]
        if isinstance(column, Number):
            terms.append((column.name, "", column.unit or "", slopes[0]))
        else:
            intercept = intercept + slopes[0]
            terms += [
                (column.name, value, "", own - slopes[0]) for value, own in zip(column.values, slopes, strict=True)
            ]
    classes = schema.label.classes
    # Of more than two classes, each is compared with the first.
    rows = [
        (*term, chosen, slope)
        for *term, slopes in [("(intercept)", "", "", intercept), *terms]
        for chosen, slope in zip(
            classes[1:] or [""], slopes[1:] - slopes[0] if len(slopes) > 1 else slopes, strict=True
        )
    ]
    table = pd.DataFrame(rows, columns=["column", "value", "unit", "class", "coefficient"])
    table = table.drop(columns=["class"] * (len(classes) <= 2))
    with np.errstate(over="ignore"):
        ratios = np.exp(table["coefficient"]).mask(table["column"] == "(intercept)")
    return table.assign(**{"odds ratio (predictive, not causal)": ratios}) if classes else table


def curves(certified: Certified) -> pd.DataFrame:
    """Each contribution is measured from a typical row, as `explain` measures it."""
    code, schema = code_of(certified, "give curves"), certified.card.spec.data
    if code.engine not in ADDITIVE_ENGINES:
        raise UnsupportedModel("Only an additive or a linear model has a curve for each column.")
    function, typical, parts = code.function(), scaler_of(schema).mean, []
    for column, at in _places(schema):
        if isinstance(column, Number):
            reach = _SHOWN_SCALES * column.scale
            knots = function.curves[at.start].knots[1:-1] if isinstance(function, Additive) else ()
            values = np.unique([*(column.usual or (column.mean - reach, column.mean + reach)), *knots])
        settings = values[:, None] if isinstance(column, Number) else np.eye(len(column.values))
        rows = np.tile(typical, (len(settings), 1))
        rows[:, at] = settings
        moved = function.scores(rows) - function.scores(typical[None])
        shown = pd.Series(values if isinstance(column, Number) else column.values, dtype=object)
        for name, contribution in zip(schema.label.classes if moved.shape[1] > 1 else [""], moved.T, strict=True):
            parts.append(
                pd.DataFrame({"column": column.name, "value": shown, "class": name, "contribution": contribution})
            )
    return pd.concat(parts, ignore_index=True).drop(columns=["class"] * (len(schema.label.classes) <= 2))


def _places(schema: Schema) -> Iterator[tuple[Number | Category, slice]]:
    """Each column, with its features."""
    start = 0
    for column in schema.columns:
        yield column, slice(start, start := start + (1 if isinstance(column, Number) else len(column.values)))
