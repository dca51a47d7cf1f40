"""A small CNN for scikit-learn's 8 × 8 digits. Every party of the task gets this file, outside the chain."""

import numpy as np
from torch import nn


def model():
    return nn.Sequential(
        nn.Conv2d(1, 8, 3, padding=1),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(8 * 4 * 4, 10),
    )


def loss(outputs, targets):
    return nn.functional.cross_entropy(outputs, targets)


def load(path):
    stored = np.load(path)
    return stored["images"][:, None].astype(np.float32) / 16, stored["digits"]
