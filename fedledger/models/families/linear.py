"""Logistic regression, or least squares."""

from pathlib import Path
from typing import TYPE_CHECKING

from fedledger.decisions.model_code import require_evaluable
from fedledger.models.families.base import Family

if TYPE_CHECKING:
    from fedledger.models.learner import Learner


class Linear(Family):
    SCORES_ARE_LOG_ODDS = True

    def describe(self) -> str:
        return "a linear model"

    def learner(self, code: Path | None = None, device: str = "cpu") -> Learner:
        from fedledger.models.networks import NetworkLearner

        return NetworkLearner(self.spec, [len(self.spec.data.feature_columns)], device)

    def require_fit(self) -> None:
        super().require_fit()
        require_evaluable(self.contract_sizes())
