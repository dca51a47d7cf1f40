"""A support vector machine with an RBF kernel."""

from pathlib import Path
from typing import TYPE_CHECKING

from fedledger.decisions.model_code import require_evaluable
from fedledger.models.families.base import Family

if TYPE_CHECKING:
    from fedledger.models.learner import Learner


class Svm(Family):
    def describe(self) -> str:
        return f"a support vector machine on {self.spec.model.centres} synthetic RBF centres, which are nobody's rows"

    def learner(self, code: Path | None = None, device: str = "cpu") -> Learner:
        from fedledger.models.kernels import SvmLearner

        return SvmLearner(self.spec, device)

    def require_fit(self) -> None:
        super().require_fit()
        require_evaluable(self.contract_sizes(), self.spec.model.centres)
