import numpy as np
import pytest
from opacus.accountants import RDPAccountant

from fedledger.models.families import family_of
from fedledger.models.families.custom import code_hash
from fedledger.models.learner import Examples
from fedledger.models.privacy import PrivateTraining, delta_for
from fedledger.models.training import TrainConfig
from fedledger.protocol.errors import BadInput
from fedledger.protocol.schema import Label, Number, Schema
from fedledger.protocol.spec import Architecture, Recipe, Spec
from fedledger.simulation.faults import flatten
from tests.commands import ROOT

LABEL = Label(name="y", classes=("a", "b"))
SPEC = Spec(
    purpose="test", data=Schema(label=LABEL, columns=[Number(name=f"x{i}", mean=0, scale=1, fill=0) for i in range(40)])
)


def test_the_noise_spends_the_budget_over_all_rounds_and_no_more():
    private = PrivateTraining(family_of(SPEC).learner(), 5000, Recipe(), rounds=20, epsilon=3)
    accountant = RDPAccountant()
    accountant.history = [(private.noise, private.sample_rate, 20 * Recipe().steps)]
    assert 2.9 < accountant.get_epsilon(delta_for(5000)) <= 3.01


def test_rows_are_clipped_and_noise_is_added_that_the_seed_does_not_fix():
    learner, recipe, rows = family_of(SPEC).learner(), Recipe(steps=1, batch=50, learning_rate=1, weight_decay=0), 50
    start, private = learner.weights(), PrivateTraining(learner, rows, recipe, rounds=1, epsilon=1)
    huge = Examples(learner.inputs(np.full((rows, 40), 400.0)), learner.inputs(np.zeros((rows, 40)))[:, 0].long())

    def step():
        return flatten(private(learner, start, huge, TrainConfig(recipe, 1, 1, seed=0), 0)) - flatten(start)

    assert np.std(step() - step()) / 2**0.5 == pytest.approx(private.noise / rows, rel=0.15)
    private.noise = 0
    huge.targets[:] = int(learner.scores(start, np.full((1, 40), 400.0))[0, 0] < 0)
    assert np.linalg.norm(step()) == pytest.approx(1, abs=1e-3)


def test_batch_norm_is_refused_since_it_mixes_rows():
    code = ROOT / "examples" / "digits" / "cnn.py"
    spec = Spec(purpose="test", data=Schema(label=LABEL), model=Architecture(family="custom", code=code_hash(code)))
    with pytest.raises(BadInput, match="BatchNorm"):
        PrivateTraining(family_of(spec).learner(code), 1000, Recipe(), 5, 1)
