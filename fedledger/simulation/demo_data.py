"""The table of the demo: Wolberg, Street and Mangasarian's Wisconsin breast cancer data, as scikit-learn ships it."""

import pandas as pd
from sklearn.datasets import load_breast_cancer

_RARE_CASES = 1


def breast_cancer() -> pd.DataFrame:
    bundled = load_breast_cancer(as_frame=True)
    frame: pd.DataFrame = bundled.data.assign(diagnosis=bundled.target_names[bundled.target])
    return frame


def clinics(patients: pd.DataFrame, seed: int) -> list[pd.DataFrame]:
    """Two screening clinics, which seldom see a malignant mass, and two referral centres, which see little else."""
    shuffled = patients.sample(frac=1, random_state=seed)
    malignant, benign = (shuffled[shuffled.diagnosis == name] for name in ("malignant", "benign"))
    mixes = [(benign, malignant), (malignant, benign)]
    return [
        pd.concat([common[2 * _RARE_CASES + half :: 2], rare[half : 2 * _RARE_CASES : 2]])
        for common, rare in mixes
        for half in (0, 1)
    ]
