import pytest

from benchmarks.federation import Federation, plain_average
from benchmarks.tables import shares_of


def federation(name, family="mlp", alpha=None, rounds=6):
    return Federation(shares_of(name, 6, alpha, seed=7), family, seed=7, rounds=rounds, epsilon=0, rule=1)


@pytest.mark.parametrize("family", ["linear", "mlp", "svm"])
@pytest.mark.parametrize("name", ["cancer", "digits"])
def test_a_majority_of_flippers_is_punished_and_earns_nothing(name, family):
    outcome = federation(name, family).run(fault="flip", cheats=4)
    assert outcome.punished_in.keys() == {2, 3, 4, 5}
    assert max(outcome.punished_in.values()) <= 5
    assert outcome.pay[2:].sum() == 0


@pytest.mark.parametrize("family", ["linear", "mlp", "svm"])
def test_in_a_regression_flippers_earn_nothing_and_most_are_punished(family):
    """Strikes need stronger evidence here, which spares honest sites and lets some flippers keep their stake."""
    outcome = federation("diabetes", family).run(fault="flip", cheats=4)
    assert len(outcome.punished_in) >= 3 and outcome.punished_in.keys() <= {2, 3, 4, 5}
    assert outcome.pay[2:].sum() == 0


@pytest.mark.parametrize(
    "fault", ["sign", "noise", "replace", "ipm", "free", "free-noisy", "copy", "nan", "backdoor5", "inflate"]
)
def test_a_fault_neither_harms_nor_pays(fault):
    digits = federation("digits")
    outcome, oracle = digits.run(fault=fault, cheats=3), digits.run(plain_average, sites=digits.sites[:3])
    assert outcome.quality > oracle.quality - 4
    assert outcome.pay[3:].sum() < 0.1 * outcome.pay.sum()
    assert not outcome.punished_in.keys() & {0, 1, 2}


@pytest.mark.parametrize("name", ["cancer", "diabetes"])
def test_skewed_sites_and_offset_instruments_are_not_punished(name):
    assert not federation(name, alpha=0.1, rounds=12).with_offsets(2).run().punished_in


def test_an_inflated_update_outweighs_the_others_in_a_plain_average():
    digits = federation("digits")
    assert digits.run(plain_average, fault="inflate", cheats=1).quality < digits.run(plain_average).quality - 10
