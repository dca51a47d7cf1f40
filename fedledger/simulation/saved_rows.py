"""The loader with which a simulation's parties read their shares of a custom model's rows."""

from pathlib import Path

import numpy as np


def load(path: Path) -> tuple[np.ndarray, np.ndarray]:
    with np.load(path) as saved:
        return saved["features"], saved["targets"]
