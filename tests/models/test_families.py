"""One suite for every family and kind of label."""

import numpy as np
import pytest

from benchmarks.federation import Federation
from fedledger.decisions.model_code import ModelCode
from fedledger.models import metrics
from fedledger.models.evaluation import evaluate
from fedledger.models.explaining import contributions
from fedledger.models.robustness import quality_under_attack
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import digest
from fedledger.protocol.schema import Label
from fedledger.simulation.splitting import share_out
from fedledger.tables.drafting import Choices
from fedledger.tables.encoding import scaler_of
from fedledger.tables.typed import from_frame
from tests.made_up import only, patients

FAMILIES = ["linear", "additive", "mlp", "svm"]


def federation_of(frame, label, family, rounds=8):
    choices = Choices(label=label, regression=label == "days", knots=family == "additive")
    shares = share_out([from_frame(frame, "made up")], None, choices)
    return Federation(shares, family, seed=0, rounds=rounds, epsilon=0, rule=1)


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


@pytest.mark.parametrize("label", ["ill", "grade", "days"])
@pytest.mark.parametrize("family", FAMILIES)
def test_so_it_does_with_the_default_noise_and_rule(family, label):
    choices = Choices(label=label, regression=label == "days")
    outcome = Federation(share_out([from_frame(only(label, patients()), "made up")], None, choices), family, 0).run()
    assert outcome.quality > 75
    assert outcome.zeroed == 0 and not outcome.punished_in


def test_training_is_repeatable_to_the_byte(trained):
    federation, _ = trained
    examples, config = federation.learner.examples(federation.sites[0]), TrainConfig(federation.spec.recipe, 1, 8, 0)
    first, again, other = (
        digest(federation.rule.train(federation.learner, federation.initial, examples, config, seat))
        for seat in (0, 0, 1)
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


def test_a_contribution_goes_to_the_column_that_made_it(trained):
    federation, outcome = trained
    code, schema = ModelCode.encode(federation.learner.decision_function(outcome.model)), federation.schema
    rows = np.tile(scaler_of(schema).mean, (3, 1))
    for row, feature in enumerate((0, 1, 4)):  # age, dose, and the second value of ward
        rows[row, feature] += scaler_of(schema).scale[feature]
    baseline, parts = contributions(code.scores, rows, schema)
    assert [[schema.columns[index].name for index in np.flatnonzero(row)] for row in parts] == [
        ["age"],
        ["dose"],
        ["ward"],
    ]
    np.testing.assert_allclose(parts.sum(axis=1), code.scores(rows).max(axis=1) - baseline, atol=1e-9)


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
    ours, theirs = (federation_of(only("ill", patients(seed=seed)), "ill", "svm", rounds=2) for seed in (0, 1))
    first, second = (each.learner.decision_function(each.run().model) for each in (ours, theirs))
    assert not np.allclose(first.layer.weights, second.layer.weights), "other rows do train another model"
    np.testing.assert_array_equal(first.centres, second.centres)
    rows = np.concatenate([site.features for site in (*ours.sites, ours.verification)])
    assert np.linalg.norm(scaler_of(ours.schema).apply(rows)[:, None] - first.centres, axis=2).min() > 1e-3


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
