"""The guarantee, checked from inside by its two halves, and from outside by trying to read rows from updates."""

import numpy as np
import pytest
import torch
from scipy import integrate, stats
from sklearn.metrics import roc_auc_score

from fedledger.models import private_training
from fedledger.models.families import family_of
from fedledger.models.families.custom import code_hash
from fedledger.models.privacy import Privacy, SecretRandomness, budget_share, delta_for, noise_deviation
from fedledger.models.private_training import train_privately
from fedledger.models.training import TrainConfig
from fedledger.protocol.schema import Label, Number, Schema
from fedledger.protocol.spec import Architecture, Recipe, Spec
from fedledger.rules.v2.training import train
from fedledger.simulation.faults import flatten
from fedledger.tables.encoding import Dataset

WIDTH = 40
LABEL = Label(name="y", classes=("a", "b"))
CONFIG = TrainConfig(Recipe(), 1, 20, 0)
CUSTOM = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.layer, self.memory = nn.BatchNorm1d(40), nn.Linear(40, 2), nn.GRU(40, 40)
        self.register_buffer("highest", torch.zeros(40))
        self.seen = torch.zeros(40)

    def forward(self, rows):
        rows = rows.float()
        {line}
        return self.layer(rows)

def model():
    return Net()

def loss(outputs, targets):
    return nn.functional.cross_entropy(outputs, targets, torch.tensor([1.0, 50.0]))
"""
LINES = {
    "a class-weighted loss": "pass",
    "batch normalisation": "rows = self.norm(rows)",
    "a mean over the batch": "rows = rows - 9 * rows.mean(dim=0)",
    "a buffer": "self.highest.copy_(self.highest.maximum(rows.amax(dim=0))); rows = rows - self.highest / 2",
    "an attribute": "self.seen += rows.sum(dim=0); rows = rows + self.seen",
    "a recurrent layer": "rows = self.memory(rows)[0]",
}


def built_in(family="mlp", weights=()):
    columns = [Number(name=f"x{i}", mean=0, scale=1, fill=0) for i in range(WIDTH)]
    data = Schema(label=LABEL.model_copy(update={"weights": weights}), columns=columns)
    return family_of(Spec(purpose="test", data=data, model=Architecture(family=family))).learner()


def custom(tmp_path, line):
    (code := tmp_path / "net.py").write_text(CUSTOM.format(line=line))
    model = Architecture(family="custom", code=code_hash(code))
    return family_of(Spec(purpose="test", data=Schema(label=LABEL), model=model)).learner(code)


def site(rows, seed=0):
    rng = np.random.default_rng(seed)
    return Dataset(rng.normal(size=(rows, WIDTH)), rng.integers(2, size=rows))


def most_moved_by_a_row(learner, bound):
    rows = site(12)
    rows.features[3] *= 400
    whole = learner.bounded_gradients(learner.examples(rows), bound, 4)
    others = (learner.examples(rows.take(np.delete(np.arange(12), row))) for row in range(12))
    return max(float((whole - learner.bounded_gradients(other, bound, 4)).norm()) for other in others)


@pytest.mark.parametrize("epsilon", [0.1, 1, 8, 50])
def test_the_noise_gives_the_stated_budget_by_the_definition(epsilon):
    shift = 300**0.5 / noise_deviation(epsilon, 1e-5, 300)
    start = epsilon / shift + shift / 2
    excess = integrate.quad(lambda x: stats.norm.pdf(x, shift) - np.exp(epsilon) * stats.norm.pdf(x), start, start + 20)
    assert excess[0] == pytest.approx(1e-5, rel=1e-3)


@pytest.mark.parametrize("rounds", [1, 2, 3, 4, 20, 1000])
def test_the_rounds_share_one_budget(rounds):
    assert sum(budget_share(number, rounds) for number in range(1, rounds + 1)) == pytest.approx(1)


@pytest.mark.parametrize("rows", [30, 5000, 40_000])
def test_each_row_is_used_as_often_as_the_noise_allows_for(rows, monkeypatch):
    learner, used, asked = built_in("linear"), np.zeros(rows), []
    data = site(rows)
    data.features[:, 0] = np.arange(rows) / 1024

    def counting(examples, bound, heaviest):
        used[(examples.inputs[:, 0] * 1024).long()] += 1
        return torch.zeros(2 * WIDTH + 2, dtype=torch.float64)

    monkeypatch.setattr(learner, "bounded_gradients", counting)
    monkeypatch.setattr(private_training, "noise_deviation", lambda *given: asked.append(given) or 1)
    train_privately(learner, learner.untrained, learner.examples(data), CONFIG, Privacy(8, b"key"))
    assert used.min() == used.max() >= 1
    assert asked == [(8, delta_for(rows), pytest.approx(used[0] / budget_share(1, 20)))]


def test_the_noise_that_is_added_is_the_noise_that_was_accounted():
    learner, config = built_in(), TrainConfig(Recipe(steps=1, weight_decay=0), 1, 1, 0)
    examples = learner.examples(site(50))
    quiet, noisy = (train_privately(learner, learner.untrained, examples, config, p) for p in (None, Privacy(1, b"k")))
    total = learner.load(learner.untrained) or learner.bounded_gradients(examples, learner.row_gradient)
    per_row = np.linalg.norm(flatten(quiet) - flatten(learner.untrained)) / float(total.norm())
    assert np.std(flatten(noisy) - flatten(quiet)) / per_row == pytest.approx(noise_deviation(1, 1e-5, 1), rel=0.06)


@pytest.mark.parametrize("family", ["linear", "mlp", "svm"])
@pytest.mark.parametrize(("size", "bound"), [(1, 1), (1, 1e-30), (1e-25, 1e-28), (1e18, 1), (1e36, 1e4)])
def test_no_model_or_bound_lets_a_row_count_for_more_than_one(family, size, bound):
    learner, rng = built_in(family, weights=(0.5, 9)), np.random.default_rng(0)
    learner.load({name: np.float32(size * rng.normal(size=t.shape)) for name, t in learner.untrained.items()})
    moved = most_moved_by_a_row(learner, bound)
    assert moved <= 1.001
    assert moved > 0.99 or size != 1 or bound == 1, "the bound is reached"


@pytest.mark.parametrize("feature", LINES)
def test_nor_does_a_custom_model_with(feature, tmp_path):
    learner = custom(tmp_path, LINES[feature])
    assert 0.99 < most_moved_by_a_row(learner, 0.01) <= 1.001
    update = train_privately(learner, learner.untrained, learner.examples(site(4)), CONFIG, Privacy(8, b"key"))
    for name, _ in learner.module.named_buffers():
        np.testing.assert_array_equal(update[name], learner.untrained[name])


def test_the_quick_sum_for_dense_layers_is_the_sum_of_each_rows_own_gradient():
    learner = built_in()
    learner.load(train(learner, learner.untrained, examples := learner.examples(site(30)), CONFIG, 0))
    one_by_one = super(type(learner), learner).bounded_gradients(examples, 0.8)
    torch.testing.assert_close(learner.bounded_gradients(examples, 0.8), one_by_one, atol=1e-5, rtol=1e-4)


def test_a_resend_is_the_same_bytes_and_any_other_update_has_other_noise():
    learner = built_in()
    start, rows, other_rows = learner.untrained, site(20), site(20)
    other_rows.features[0, 0] += 1e-3
    nudged = start | {"layers.0.bias": start["layers.0.bias"] + np.float32(1e-6)}

    def step(weights=start, data=rows, config=CONFIG, secret=b"key"):
        return flatten(train_privately(learner, weights, learner.examples(data), config, Privacy(8, secret))) - flatten(
            start
        )

    np.testing.assert_array_equal(step(), step())
    others = [
        step(secret=b"yek"),
        step(weights=nudged),
        step(data=other_rows),
        step(config=TrainConfig(Recipe(), 2, 20, 0)),
    ]
    assert all(abs(np.corrcoef(step(), other)[0, 1]) < 0.3 for other in others)


def test_the_generator_is_normal():
    assert stats.kstest(SecretRandomness(b"key").normal(100_000), "norm").pvalue > 0.01


def one_step(learner, weights, rows, private, secret):
    """The owner's worst: the whole budget in one round of one step, with a batch of one."""
    config, examples = (
        TrainConfig(Recipe(steps=1, batch=1, weight_decay=0, max_gradient=0.01), 1, 1, 0),
        learner.examples(rows),
    )
    if private:
        return train_privately(learner, weights, examples, config, Privacy(8, secret))
    return train(learner, weights, examples, config, 0)


@pytest.mark.parametrize("private", [False, True])
def test_a_row_that_the_initial_model_singles_out_is_rebuilt_only_without_noise(private):
    """One unit fires for the patient with the highest first value, so its gradient is that patient's row."""
    learner, errors = built_in(), []
    for seed in range(20):
        rows = site(30, seed)
        rows.features[:, 0] = rows.features[:, 0].clip(max=1.5)
        rows.features[0, 0], rows.targets[0] = 2, 0
        trap = {name: np.zeros_like(tensor) for name, tensor in learner.untrained.items()}
        trap["layers.0.weight"][0, 0], trap["layers.0.bias"][0], trap["layers.1.weight"][1, 0] = 1, -1.75, 1000
        update = one_step(learner, trap, rows.take(np.arange(30 if private else 1)), private, bytes([seed]))
        guess = (trap["layers.0.weight"][0] - update["layers.0.weight"][0])[1:]
        errors.append(1 - np.corrcoef(guess, rows.features[0, 1:])[0, 1] ** 2)
    # The share of the row's variance that the best rescaling of the guess leaves unexplained.
    assert np.mean(errors) > 0.85 if private else np.mean(errors) < 1e-3


def test_who_is_in_a_small_file_shows_only_without_noise():
    learner, found = built_in("linear"), {}
    for private in (False, True):
        members, scores = [], []
        for seed in range(30):
            people = site(20, seed)
            examples = learner.examples(people.take(np.arange(10)))
            given = (learner, learner.untrained, examples, CONFIG)
            update = train_privately(*given, Privacy(8, bytes([seed]))) if private else train(*given, 0)
            weights = update["layers.0.weight"][1] - update["layers.0.weight"][0]
            scores += list(people.features @ weights / np.linalg.norm(weights) * (2 * people.targets - 1))
            members += [1] * 10 + [0] * 10
        found[private] = roc_auc_score(members, scores)
    assert found[False] > 0.93 and found[True] < 0.7
