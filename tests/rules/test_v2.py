import numpy as np
import pandas as pd
import pytest
import torch

from benchmarks.federation import Federation, plain_average
from benchmarks.tables import shares_of
from fedledger.models.families import family_of
from fedledger.models.families.custom import code_hash
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import aggregate
from fedledger.protocol.schema import Label, Schema
from fedledger.protocol.spec import Architecture, Recipe, Spec
from fedledger.protocol.verdict import Entry, Reason
from fedledger.rules.v2.training import train
from fedledger.simulation.splitting import share_out
from fedledger.tables.drafting import Choices
from fedledger.tables.encoding import Dataset
from fedledger.tables.typed import from_frame

FAMILIES = ["linear", "mlp", "svm"]
WITH_AND_WITHOUT_NOISE = pytest.mark.parametrize("epsilon", [8, 0])


def federation(name, family="mlp", alpha=None, rounds=6, trainers=4, **settings):
    return Federation(shares_of(name, trainers, alpha, seed=7), family, seed=7, rounds=rounds, **settings)


@WITH_AND_WITHOUT_NOISE
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("name", ["cancer", "digits"])
def test_equal_sites_are_paid_alike_in_every_round(name, family, epsilon):
    outcome = federation(name, family, epsilon=epsilon).run()
    assert outcome.zeroed == 0
    assert outcome.pay.max() < 1.3 * outcome.pay.min()
    assert outcome.pay.sum() == pytest.approx(6, rel=1e-3)


@WITH_AND_WITHOUT_NOISE
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("name", ["cancer", "digits"])
def test_a_majority_of_flippers_is_punished_and_earns_nothing(name, family, epsilon):
    outcome = federation(name, family, trainers=5, epsilon=epsilon).run(fault="flip", cheats=3)
    assert outcome.punished_in == {2: 3, 3: 3, 4: 3}
    assert outcome.pay[2:].sum() == 0


@WITH_AND_WITHOUT_NOISE
@pytest.mark.parametrize("fault", ["sign", "noise", "replace", "ipm", "free", "copy", "nan", "replay", "free-noisy"])
def test_a_fault_neither_harms_nor_pays(fault, epsilon):
    cancer = federation("cancer", "linear", trainers=6, epsilon=epsilon)
    outcome, oracle = cancer.run(fault=fault, cheats=3), cancer.run(plain_average, sites=cancer.sites[:3])
    assert outcome.quality > oracle.quality - 4
    assert outcome.pay[3:].sum() < 0.01 * outcome.pay.sum()
    assert not outcome.punished_in.keys() & {0, 1, 2}


@WITH_AND_WITHOUT_NOISE
def test_one_that_turns_after_its_trial_is_tried_again_and_punished(epsilon):
    outcome = federation("cancer", epsilon=epsilon, rounds=8).run(fault="sleeper", cheats=1)
    assert [bool(entry.clip) for entry in outcome.pasts[3]] == [True, True, False, False, False, False]
    assert outcome.punished_in == {3: 6}


def test_a_backdoor_loses_its_weight_and_not_its_pay():
    digits = federation("digits", "linear", rounds=12, trainers=6)
    outcome, plain = (digits.run(rule, fault="backdoor", cheats=2) for rule in (None, plain_average))
    assert outcome.backdoor < 15 and plain.backdoor > 60
    assert len({entry.score for entry in outcome.pasts[5]}) == 1
    assert sum(entry.clip for entry in outcome.pasts[5]) < sum(entry.clip for entry in outcome.pasts[0]) / 3


@WITH_AND_WITHOUT_NOISE
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("name", ["cancer", "diabetes"])
def test_skewed_sites_and_offset_instruments_are_not_punished(name, family, epsilon):
    assert not federation(name, family, 0.1, 8, 6, epsilon=epsilon).with_offsets(2).run().punished_in


@WITH_AND_WITHOUT_NOISE
@pytest.mark.parametrize("family", ["linear", "mlp"])
@pytest.mark.parametrize(
    "recipe",
    [
        Recipe(learning_rate=5000, weight_decay=0),
        Recipe(learning_rate=1e15, weight_decay=0, steps=2),
        Recipe(learning_rate=3, steps=2, batch=1),
        Recipe(learning_rate=1, steps=1, batch=1),
        Recipe(learning_rate=1, weight_decay=3),
        Recipe(learning_rate=1e-9),
    ],
)
def test_no_recipe_costs_true_rows_their_stake(recipe, family, epsilon):
    outcome = federation("diabetes", family, recipe=recipe, epsilon=epsilon, rounds=5, trainers=6).run()
    assert not outcome.punished_in


def test_sites_that_train_in_their_own_ways_are_paid_alike():
    """As with their own Flower apps: a tenth of the task's steps, and ten times as many."""
    cancer = federation("cancer", epsilon=0, recipe=Recipe(learning_rate=0.01))
    own = [Recipe(steps=2), Recipe(), Recipe(steps=150), Recipe(learning_rate=0.05, batch=8)]
    cancer.train = lambda learner, model, rows, config, seat: train(
        learner, model, rows, TrainConfig(own[seat], config.round, config.rounds, 0), seat
    )
    outcome = cancer.run()
    assert outcome.zeroed == 0 and outcome.pay.max() < 1.3 * outcome.pay.min()
    assert outcome.quality > 93


def test_a_small_share_is_not_the_whole_reward_when_the_others_fail():
    cancer = federation("cancer", "linear")
    pasts, config = [[Entry(score, 1)] for score in (100, 3300, 3300, 3300)], TrainConfig(Recipe(), 2, 20, 0)
    judge = cancer.rule.judge(cancer.learner, cancer.learner.examples(cancer.verification), 8)
    update = cancer.train(cancer.learner, cancer.initial, cancer.learner.examples(cancer.sites[0]), config, 0)
    verdict = judge.verdict(cancer.initial, None, [update, *[Reason.UNAVAILABLE] * 3], config, pasts=pasts)
    assert verdict.pay(1000) == [30, 0, 0, 0]


def test_a_large_site_trains_on_all_its_rows():
    digits = federation("digits", "linear")
    learner, rows, met = digits.learner, Dataset.stack(digits.sites * 30), []
    learner.module.register_forward_hook(lambda module, inputs, outputs: met.append(len(outputs)))
    train(learner, digits.initial, learner.examples(rows), TrainConfig(Recipe(), 1, 1, 0), 0)
    assert len(rows) <= sum(met) < 1.1 * len(rows)


def test_whole_number_tensors_cannot_be_changed_behind_the_verifiers_and_are_certified(tmp_path):
    (code := tmp_path / "net.py").write_text(
        "import torch\n"
        "class Net(torch.nn.Linear):\n"
        "    def forward(self, rows):\n"
        "        return super().forward(rows)[:, self.order]\n"
        "def model():\n"
        "    (net := Net(3, 2)).register_buffer('order', torch.arange(2))\n"
        "    return net\n"
        "loss = torch.nn.functional.cross_entropy\n"
    )
    model = Architecture(family="custom", code=code_hash(code))
    learner = family_of(Spec(purpose="p", data=Schema(label=Label(name="y", classes=("a", "b"))), model=model)).learner(
        code
    )
    sound, rows = learner.untrained, torch.ones(1, 3).numpy()
    corrupt = sound | {"order": sound["order"][::-1].copy()}
    assert aggregate(sound, [(1, corrupt)], rule=2)["order"].tolist() == [0, 1]
    assert learner.scores(corrupt, rows) == -learner.scores(sound, rows) != 0


@WITH_AND_WITHOUT_NOISE
@pytest.mark.parametrize("family", FAMILIES)
def test_large_sites_with_the_same_patients_are_no_copies_of_each_other(family, epsilon):
    cancer, rng = federation("cancer", family, epsilon=epsilon, rounds=8), np.random.default_rng(0)
    rows = Dataset.stack(cancer.sites)
    drawn = (rng.choice(np.flatnonzero(rows.targets == kind), 3000) for kind in (0, 0, 1, 1))
    cancer.sites = [
        Dataset(site.features * rng.normal(1, 0.1, site.features.shape), site.targets) for site in map(rows.take, drawn)
    ]
    assert cancer.run().zeroed == 0


@WITH_AND_WITHOUT_NOISE
@pytest.mark.parametrize("seed", range(6))
def test_where_the_label_is_hard_to_predict_pay_is_not_left_to_luck(seed, epsilon):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(900, 12)).round(2), columns=list("abcdefghijkl"))
    rows["y"] = np.where(0.2 * rows.a + rng.normal(size=900) > 0.8, "yes", "no")
    shares = share_out([from_frame(rows, "weak")], None, Choices(label="y"), seed=seed)
    outcome = Federation(shares, FAMILIES[seed % 3], seed, rounds=6, epsilon=epsilon).run()
    assert outcome.zeroed == 0 and outcome.pay.max() < 1.3 * outcome.pay.min()
