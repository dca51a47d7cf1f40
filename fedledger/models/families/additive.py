"""A curve for each number, and a value for each category."""

from pathlib import Path
from typing import TYPE_CHECKING

from fedledger.decisions.model_code import require_evaluable
from fedledger.models.families.base import Family
from fedledger.protocol.schema import Number

if TYPE_CHECKING:
    from fedledger.models.learner import Learner


class Additive(Family):
    USES_KNOTS = True

    def describe(self) -> str:
        return "an additive model, with a piecewise-linear curve for each number and a value for each category"

    def learner(self, code: Path | None = None, device: str = "cpu") -> Learner:
        from fedledger.models.curves import AdditiveLearner

        return AdditiveLearner(self.spec, device)

    def require_fit(self) -> None:
        super().require_fit()
        bends = sum(len(column.knots) for column in self.spec.data.columns if isinstance(column, Number))
        require_evaluable(sizes := self.contract_sizes(), knots=2 * sizes[0] + bends)
