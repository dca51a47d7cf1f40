"""How a verifier measures a model's outputs on the verification set."""

from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

from fedledger.protocol.schema import Label


class Objective(Protocol):
    constant_loss: float
    """The loss of the best constant answer."""
    poisoned_agreement: float
    """A harmful update earns a strike only if it keeps less than this share of the model's agreement with the truth."""
    groups: Tensor
    """Each row's class, or its target's quartile."""

    def fair_losses(self, outputs: Tensor) -> Tensor:
        """For a stack of models' outputs: each one's loss after refitting its offsets, which cancels label skew."""

    def agreements(self, outputs: Tensor) -> Tensor:
        """For a stack of models' outputs: how each one's correlate with the truth, from -1 to 1."""

    def row_losses(self, outputs: Tensor) -> Tensor: ...

    def mixing_loss(self, outputs: Tensor) -> Tensor:
        """What the scores are chosen to lower."""


class Classification:
    def __init__(self, label: Label, targets: Tensor) -> None:
        self.groups = targets
        # Wrong labels reverse the agreement of two classes, which a tiny honest site can also do a little.
        # Among more classes, they can only erase it.
        self.poisoned_agreement = -0.35 if len(label.classes) == 2 else 0.7 - 1 / len(label.classes)
        self._truth = functional.one_hot(targets, len(label.classes)).float()
        weights = torch.tensor(label.weights or [1.0] * len(label.classes), device=targets.device)[targets]
        self._row_weights = weights / weights.sum()
        self._shares = self._row_weights @ self._truth + 1e-6
        self.constant_loss = float(-(self._shares * self._shares.log()).sum())

    def fair_losses(self, outputs: Tensor) -> Tensor:
        logits = (outputs - outputs.mean(dim=1, keepdim=True)).double()
        odds = logits.softmax(dim=2)
        row_weights = self._row_weights.double()
        factors = torch.ones_like(odds[:, :1])
        for _ in range(5):  # matches the predicted class shares to the set's
            factors = self._shares / (row_weights @ (odds / (odds * factors).sum(dim=2, keepdim=True)) + 1e-12)[:, None]
        return (-((logits + factors.log()).log_softmax(dim=2) * self._truth).sum(dim=2) @ row_weights).float()

    def agreements(self, outputs: Tensor) -> Tensor:
        return _correlations(outputs - outputs.mean(dim=2, keepdim=True), self._truth)

    def row_losses(self, outputs: Tensor) -> Tensor:
        return functional.cross_entropy(outputs, self.groups, reduction="none")

    def mixing_loss(self, outputs: Tensor) -> Tensor:
        # 2(1 − √p), which unlike the logarithm lets no single row decide.
        return (2 - 2 * (-self.row_losses(outputs) / 2).exp()) @ self._row_weights


class Regression:
    poisoned_agreement = -0.5  # an honest site that sees only high values can overfit its way below zero

    def __init__(self, targets: Tensor) -> None:
        self._targets = targets
        self.groups = torch.bucketize(targets, targets.quantile(torch.tensor([0.25, 0.5, 0.75], device=targets.device)))
        self.constant_loss = float(targets.var(correction=0)) / 2

    def fair_losses(self, outputs: Tensor) -> Tensor:
        return (outputs[..., 0] - self._targets).var(dim=1, correction=0) / 2

    def agreements(self, outputs: Tensor) -> Tensor:
        return _correlations(outputs, self._targets[:, None])

    def row_losses(self, outputs: Tensor) -> Tensor:
        return (outputs[:, 0] - self._targets) ** 2 / 2

    def mixing_loss(self, outputs: Tensor) -> Tensor:
        return self.row_losses(outputs).mean()


def objective_for(label: Label, targets: Tensor) -> Objective:
    return Classification(label, targets) if label.classes else Regression(targets)


def _correlations(outputs: Tensor, truth: Tensor) -> Tensor:
    centred = (outputs - outputs.mean(dim=1, keepdim=True)).flatten(1)
    return functional.cosine_similarity(centred, (truth - truth.mean(dim=0)).flatten()[None], dim=1)
