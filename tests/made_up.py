"""Made-up tables with a known signal."""

import numpy as np
import pandas as pd


def patients(rows=900, seed=0):
    """Numbers on awkward scales, a category, missing cells, an identifier, and labels of each kind."""
    rng = np.random.default_rng(seed)
    age, dose, ward = (
        rng.normal(55, 12, rows).round(),
        rng.normal(0.002, 0.0005, rows),
        rng.choice(["east", "north", "west"], rows),
    )
    risk = (age - 55) / 12 + (dose - 0.002) / 0.0005 + 1.5 * (ward == "west") - 0.5 + rng.normal(0, 0.3, rows)
    return pd.DataFrame(
        {
            "patient id": np.arange(rows) + 1000,
            "age": np.where(rng.random(rows) < 0.03, np.nan, age),
            "dose": dose.round(6),
            "year": rng.integers(2015, 2025, rows),
            "ward": ward,
            "ill": np.where(risk > 0, "yes", "no"),
            "grade": np.array(["low", "mid", "high"])[np.digitize(risk, [-0.7, 0.7])],
            "days": (20 + 4 * risk).round(2),
        }
    )


def only(label, frame):
    return frame.drop(columns=[name for name in ("ill", "grade", "days") if name != label])
