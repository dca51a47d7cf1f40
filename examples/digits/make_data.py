"""Writes scikit-learn's digits (Alpaydin and Kaynak) for an auditor, three honest sites and a poisoner."""

import sys
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

digits = load_digits()
auditor, *sites = np.split(np.random.default_rng(0).permutation(len(digits.target)), [500, 850, 1200, 1550])
for name, rows in zip(("auditor", "site-1", "site-2", "site-3", "poisoner"), (auditor, *sites), strict=True):
    labels = 9 - digits.target[rows] if name == "poisoner" else digits.target[rows]
    np.savez(Path(sys.argv[1]) / f"{name}.npz", images=digits.images[rows], digits=labels)
