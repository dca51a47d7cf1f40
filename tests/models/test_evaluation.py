"""Measures against scikit-learn's, calibration, groups, and what a site may say about its own rows."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics as reference
from sklearn.linear_model import LogisticRegression

from benchmarks.federation import Federation
from fedledger.models import intervals, kept_rows
from fedledger.models.calibration import calibrate
from fedledger.models.evaluation import evaluate
from fedledger.models.metrics import calibrated
from fedledger.models.privacy import Privacy
from fedledger.protocol.schema import Label
from fedledger.protocol.spec import OperatingPoint
from fedledger.simulation.splitting import share_out
from fedledger.tables.drafting import Choices
from fedledger.tables.encoding import Dataset
from fedledger.tables.typed import from_frame

LABEL = Label(name="ill", classes=("no", "yes"))


def outcomes(seed, rows, offset=0):
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(offset, 1.5, (rows, 1)).round(1)  # with ties
    return (rng.random(rows) < expit(log_odds[:, 0])).astype(int), log_odds


def rare_outcome(seed, family, rows=12_000):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(rows, 8))
    is_ill = rng.random(rows) < expit(numbers[:, :5] @ [0.9, -0.7, 0.5, 0.4, 0.3] - 3.7)
    frame = pd.DataFrame(numbers, columns=list("abcdefgh")).assign(ill=np.where(is_ill, "yes", "no"))
    assert 0.04 < is_ill.mean() < 0.06
    return Federation(share_out([from_frame(frame, "made up")], None, Choices(label="ill", knots=True)), family, seed)


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.floats(-1, 1))
def test_each_measure_is_scikit_learns_and_lies_in_its_interval(seed, threshold):
    truth, scores = outcomes(seed, 300)
    figures, answers = evaluate(truth, scores, LABEL, thresholds=[threshold]).figures, scores[:, 0] > threshold
    assert {name: figure.value for name, figure in figures.items()} == pytest.approx(
        {
            "accuracy": reference.accuracy_score(truth, answers),
            "balanced_accuracy": reference.balanced_accuracy_score(truth, answers),
            "auroc": reference.roc_auc_score(truth, scores),
            "auprc": reference.average_precision_score(truth, scores),
            "brier": reference.brier_score_loss(truth, expit(scores)),
            "sensitivity": reference.recall_score(truth, answers),
            "specificity": reference.recall_score(truth, answers, pos_label=0),
            "positive_predictive_value": reference.precision_score(truth, answers),
            "negative_predictive_value": reference.precision_score(truth, answers, pos_label=0),
        }
    )
    assert all(figure.low < figure.value < figure.high for figure in figures.values())


@pytest.mark.parametrize(("ill", "lowest_at_most"), [(1, 0.3), (4, 0.6), (30, 0.95)])
def test_a_perfect_ranking_of_few_cases_is_not_called_certain(ill, lowest_at_most):
    truth = np.arange(100) >= 100 - ill
    figures = evaluate(truth.astype(int), np.arange(100.0)[:, None], LABEL).figures
    assert all(figures[area].low < lowest_at_most < figures[area].value for area in ("auroc", "auprc"))


def test_the_curves_show_the_ranking_and_the_calibration():
    found = evaluate(*outcomes(0, 20_000), LABEL, thresholds=[0])
    false, true = np.transpose(found.roc)
    assert np.trapezoid(true, false) == pytest.approx(found.figures["auroc"].value, abs=0.003)
    assert len(found.calibration) == 10 and all(abs(said - seen) < 0.03 for said, seen in found.calibration)


def test_the_bootstraps_memory_does_not_grow_with_its_resamples(monkeypatch):
    def peak(resamples):
        monkeypatch.setattr(intervals, "_RESAMPLES", resamples)
        tracemalloc.start()
        evaluate(*outcomes(0, 40_000), LABEL, thresholds=[0])
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(200) < 1.1 * peak(5)


def test_groups_show_whose_cases_are_missed_where_accuracy_hides_it():
    truth = np.r_[np.arange(1000) < 100, np.arange(1000) < 400].astype(int)
    found = np.r_[np.arange(1000) < 35, np.arange(1000) < 240]
    result = evaluate(truth, found[:, None] - 0.5, LABEL, ["women"] * 1000 + ["men"] * 1000)
    men, women = ({name: figure.value for name, figure in group.figures.items()} for group in result.groups)
    assert women["accuracy"] > men["accuracy"]
    assert (women["true_positive_rate"], men["true_positive_rate"], men["share_selected"]) == (0.35, 0.6, 0.24)
    assert list(result.bounded_gaps().values()) == pytest.approx([0.125, 0.25, 0.205])


def test_each_groups_rates_are_fairlearns():
    rng = np.random.default_rng(0)
    truth, groups = rng.integers(2, size=900), rng.choice(["b", "a", "é"], 900).tolist()
    scores = truth + rng.normal(size=900) - 0.5
    rates = {name: getattr(fairlearn, name) for name in ("true_positive_rate", "false_positive_rate")}
    rates["share_selected"] = fairlearn.selection_rate
    wanted = fairlearn.MetricFrame(metrics=rates, y_true=truth, y_pred=(scores > 0) * 1, sensitive_features=groups)
    found = evaluate(truth, scores[:, None], LABEL, groups).groups
    assert [group.name for group in found] == list(wanted.by_group.index)
    assert np.allclose([[group.figures[name].value for name in rates] for group in found], wanted.by_group)


@pytest.mark.parametrize("family", ["linear", "additive", "mlp"])
def test_a_private_model_of_a_rare_outcome_ranks_and_is_calibrated_like_a_pooled_one(family):
    federation = rare_outcome(0, family)
    scores, thresholds = federation.certified(federation.run().model)
    test, pooled = federation.test, LogisticRegression().fit(*federation.pooled())
    chances = pooled.predict_proba(test.features)[:, 1]
    figures = evaluate(test.targets, scores, federation.schema.label, thresholds=thresholds).figures
    assert figures["auroc"].value > reference.roc_auc_score(test.targets, chances) - 0.02
    assert figures["brier"].value < 1.05 * reference.brier_score_loss(test.targets, chances)


@pytest.mark.parametrize("point", [{"threshold": 0.1}, {"sensitivity": 0.9}, {"sensitivity": 1}])
def test_calibration_recovers_the_log_odds_and_keeps_the_operating_point(point):
    spec = rare_outcome(0, "linear").spec.model_copy(update={"operating_point": OperatingPoint(**point)})
    truth, log_odds = outcomes(1, 20_000, offset=-3)
    found = calibrate(distorted := log_odds / 4 + 1, truth, spec)
    scores = calibrated(distorted, found)
    assert np.abs(scores - log_odds).mean() < 0.06
    result = evaluate(truth, scores, LABEL, thresholds=found.thresholds)
    reached = result.threshold if "threshold" in point else result.figures["sensitivity"].value
    assert -1e-9 < reached - next(iter(point.values())) < 0.02


def summary(truth, scores, privacy=None):
    return kept_rows.summary(Dataset(scores, truth), scores, LABEL, np.zeros(1), privacy)


def test_a_sites_summary_leaves_small_counts_out():
    truth, scores = outcomes(0, 400)
    assert summary(truth, scores).figures["auroc"] == pytest.approx(reference.roc_auc_score(truth, scores), abs=0.02)
    assert summary(truth[:19], scores[:19]).model_dump() == {"format": 2, "rows": None, "figures": {}}
    assert list(summary((np.arange(400) < 9).astype(int), scores).figures) == ["accuracy"]


def test_one_row_changes_the_chance_of_a_summary_by_no_more_than_the_budget():
    def chance(wrong):
        scores = np.where(np.arange(40) < wrong, 9.0, -9.0)[:, None]
        found = [summary(np.zeros(40, int), scores, Privacy(1, b"%d" % n)).figures["accuracy"] for n in range(1500)]
        return np.mean(np.array(found) > 0.85)

    assert 1 < chance(0) / chance(1) < np.e


def test_the_kept_rows_train_nothing_and_depend_on_no_rows_value():
    rows = Dataset(np.arange(200.0)[:, None], np.arange(200))
    training, kept = kept_rows.split(rows, 0.2)
    assert len(kept) == 40 and sorted([*training.targets, *kept.targets]) == list(range(200))
    assert kept_rows.split(Dataset(-rows.features, rows.targets), 0.2)[1].targets.tolist() == kept.targets.tolist()
