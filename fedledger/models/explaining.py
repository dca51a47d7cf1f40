"""Each column's contribution to a decision, as Shapley values. It needs only the model's scores, so it serves all."""

from collections.abc import Callable, Sequence

import numpy as np

from fedledger.protocol.decision import Floats, chosen_classes
from fedledger.protocol.schema import Schema
from fedledger.tables.encoding import scaler_of

_ORDERS = 8


def contributions(
    score: Callable[[Floats], Floats],
    features: Floats,
    schema: Schema,
    thresholds: Sequence[float] = (),
    is_additive: bool = False,
) -> tuple[Floats, Floats]:
    """For each row, the score of a typical row and each column's part in the difference; together, the row's score.

    The score is the number, the one margin of two classes, or that of the chosen class. Columns are switched from
    typical to actual in a few fixed orders, each also reversed, and for an additive model one order is exact.
    """
    typical = scaler_of(schema).mean
    names = [column.name for column in schema.columns]
    column_of = np.array([names.index(name) for name in schema.feature_columns])
    scores = score(features)
    chosen = (
        chosen_classes(scores - np.array(thresholds or 0))
        if scores.shape[1] > 1
        else np.zeros(len(scores), dtype=np.int64)
    )
    baseline = score(typical[None])[0, chosen]

    rng = np.random.default_rng(0)
    orders = [rng.permutation(len(names)) for _ in range(_ORDERS // 2)]
    orders = orders[:1] if is_additive else [*orders, *(order[::-1] for order in orders)]
    parts = np.zeros((len(features), len(names)))
    for order in orders:
        blend, before = np.tile(typical, (len(features), 1)), baseline
        for column in order:
            blend[:, column_of == column] = features[:, column_of == column]
            after = score(blend)[np.arange(len(features)), chosen]
            parts[:, column] += after - before
            before = after
    return baseline, parts / len(orders)
