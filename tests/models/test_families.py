"""One suite for every family and kind of label."""

import numpy as np
import pytest

from benchmarks.federation import Federation
from fedledger.decisions.model_code import ModelCode
from fedledger.models import metrics
from fedledger.models.evaluation import evaluate
from fedledger.models.explaining import contributions
from fedledger.models.robustness import quality_under_attack
from fedledger.models.training import TrainConfig, train
from fedledger.protocol.aggregation import digest
from fedledger.protocol.spec import Label
from fedledger.simulation.splitting import share_out
from fedledger.tables.encoding import scaler_of
from fedledger.tables.reading import from_frame
from tests.made_up import only, patients

FAMILIES = ["linear", "mlp", "svm"]


def federation_of(frame, label, family, rounds=8):
    shares = share_out([from_frame(frame, "made up")], None, label, regression=label == "days")
    return Federation(shares, family, seed=0, rounds=rounds)


@pytest.fixture(
    scope="module", params=[(family, label) for family in FAMILIES for label in ("ill", "grade", "days")], ids=str
)
def trained(request):
    family, label = request.param
    federation = federation_of(only(label, patients()), label, family)
    return federation, federation.run()


def test_it_learns_and_pays_and_spares_every_honest_trainer(trained):
    _, outcome = trained
    assert outcome.quality > 78
    assert outcome.pay.min() > 0 and not outcome.punished_in


def test_training_is_repeatable_to_the_byte(trained):
    federation, _ = trained
    examples, config = federation.learner.examples(federation.sites[0]), TrainConfig(federation.spec.recipe, 1, 8, 0)
    first, again, other = (
        digest(train(federation.learner, federation.initial, examples, config, seat)) for seat in (0, 0, 1)
    )
    assert first == again != other


def test_the_contracts_integers_give_the_models_scores_and_explain_them(trained):
    federation, outcome = trained
    code, features = ModelCode.encode(federation.learner.decision_function(outcome.model)), federation.test.features
    scores = code.scores(features)
    np.testing.assert_allclose(scores, federation.learner.scores(outcome.model, features), atol=1e-3)
    baseline, parts = contributions(code.scores, features, federation.schema)
    np.testing.assert_allclose(baseline + parts.sum(axis=1), scores.max(axis=1), atol=1e-9)
    assert federation.schema.columns[np.abs(parts).mean(axis=0).argmin()].name == "year"


def test_an_attack_costs_some_quality(trained):
    federation, outcome = trained
    test, learner = federation.test, federation.learner
    unharmed = metrics.quality(test.targets, learner.scores(outcome.model, test.features), federation.schema.label)
    assert 0.4 < quality_under_attack(learner, outcome.model, test, federation.schema, steps=10) < unharmed


@pytest.mark.parametrize("family", FAMILIES)
def test_a_rare_class_is_not_trained_away(family):
    frame = patients(4000)
    noisy = frame.days + np.random.default_rng(0).normal(0, 6, len(frame))
    federation = federation_of(only("ill", frame.assign(ill=noisy > noisy.quantile(0.95))), "ill", family)
    scores = federation.learner.scores(federation.run().model, federation.test.features)
    assert metrics.quality(federation.test.targets, scores, federation.schema.label) > 0.72


def test_an_svms_centres_do_not_depend_on_anyones_rows():
    federation = federation_of(only("ill", patients()), "ill", "svm", rounds=2)
    before, after = (
        federation.learner.decision_function(model).centres for model in (federation.initial, federation.run().model)
    )
    rows = scaler_of(federation.schema).apply(
        np.concatenate([site.features for site in (*federation.sites, federation.verification)])
    )
    np.testing.assert_array_equal(before, after)
    assert np.linalg.norm(rows[:, None] - after, axis=2).min() > 1e-3


def test_intervals_narrow_with_rows_and_small_groups_are_suppressed():
    label, rng = Label(name="y", classes=("a", "b")), np.random.default_rng(0)
    truth = rng.integers(2, size=2000)
    scores = np.where(rng.random(2000) < 0.8, 1, -1)[:, None] * (2.0 * truth[:, None] - 1)
    few, many = (
        evaluate(truth[:20], scores[:20], label).quality,
        evaluate(truth, scores, label, ["x"] * 995 + ["y"] * 995 + ["z"] * 10),
    )
    assert few.high - few.low > 0.25 > 0.05 > many.quality.high - many.quality.low
    assert many.quality.low < 0.8 < many.quality.high
    assert ([group.name for group in many.groups], many.suppressed_groups) == (["x", "y"], 1)
