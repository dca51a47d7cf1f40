"""The table of the demo: Wolberg, Street and Mangasarian's Wisconsin breast cancer data, as scikit-learn ships it."""

import pandas as pd
from sklearn.datasets import load_breast_cancer


def breast_cancer() -> pd.DataFrame:
    bundled = load_breast_cancer(as_frame=True)
    frame: pd.DataFrame = bundled.data.assign(diagnosis=bundled.target_names[bundled.target])
    return frame
