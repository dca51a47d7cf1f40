"""Where a model answers to one extreme value more than the verification set explains, as a backdoor makes it."""

from functools import cached_property

from torch import Tensor

from fedledger.models.training import TrainConfig
from fedledger.protocol.spec import Recipe
from fedledger.rules.v2.bench import Bench

_OWN_ROUNDS = 10
_POWER = 6  # so that the few largest answers decide


class Triggers:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._probes = bench.learner.at_extremes(bench.examples)

    def ascent(self, model: Tensor) -> tuple[Tensor, float]:
        """The direction in which the largest unexplained answers grow, and their size in the outputs' deviations."""
        if self._probes is None:
            return model * 0, 0
        own = self._explained  # first, since it trains the module
        answers = self._answers(model)
        excess = answers - own * (answers.detach() * own).sum() / (own.square().sum() + 1e-30)
        largest = float(excess.detach().abs().max()) + 1e-30
        direction = self._bench.learner.gradient((excess / largest).pow(_POWER).sum()).nan_to_num(0, 0, 0)
        return direction, largest / (float(self._bench.shape(model).square().mean().sqrt()) + 1e-30)

    def _answers(self, model: Tensor) -> Tensor:
        """For each end of each feature's range, how far it moves each output on average."""
        assert self._probes is not None
        outputs = self._bench.learner.outputs(model, self._probes.flatten(0, 1)).view(*self._probes.shape[:2], -1)
        moved = (outputs[1:] - outputs[0]).mean(dim=1)
        return moved - moved.mean(dim=1, keepdim=True) if self._bench.learner.label.classes else moved

    @cached_property
    def _explained(self) -> Tensor:
        """The answers of a model that has learnt from the verification set alone."""
        learner = self._bench.learner
        model = learner.untrained
        for number in range(1, _OWN_ROUNDS + 1):
            model = self._bench.trained(model, TrainConfig(Recipe(), number, _OWN_ROUNDS, 0))
        return self._answers(learner.vector(model)).detach()
