"""A network of dense layers with ReLU between them."""

from pathlib import Path
from typing import TYPE_CHECKING

from fedledger.decisions.model_code import require_evaluable
from fedledger.models.families.base import Family

if TYPE_CHECKING:
    from fedledger.models.learner import Learner


class Mlp(Family):
    SCORES_ARE_LOG_ODDS = True

    def describe(self) -> str:
        return f"a ReLU network with hidden layers of {', '.join(map(str, self.spec.model.hidden))} units"

    def learner(self, code: Path | None = None, device: str = "cpu") -> Learner:
        from fedledger.models.networks import NetworkLearner

        return NetworkLearner(self.spec, [len(self.spec.data.feature_columns), *self.spec.model.hidden], device)

    def require_fit(self) -> None:
        super().require_fit()
        require_evaluable(self.contract_sizes(*self.spec.model.hidden))
