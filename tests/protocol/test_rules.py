import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedledger.protocol.aggregation import aggregate, digest, weight_of
from fedledger.protocol.spreadsheet import as_text
from fedledger.protocol.units import WHOLE
from fedledger.protocol.verdict import Entry, Verdict, tally

entries = st.builds(Entry, st.integers(0, WHOLE), st.integers(0, WHOLE), st.integers(0, 15))


def verdicts(size):
    return st.builds(Verdict, st.integers(0, WHOLE), st.tuples(*[entries] * size))


@given(st.integers(1, 20).flatmap(verdicts))
def test_a_verdict_survives_packing(verdict):
    assert Verdict.from_words(verdict.words(), len(verdict.entries)) == verdict


@given(verdicts(6), st.integers(0, 10**24))
def test_pay_never_exceeds_the_reward(verdict, reward):
    assert sum(verdict.pay(reward)) <= reward


@given(verdicts(4), st.lists(verdicts(4), max_size=3), st.randoms())
def test_a_minority_changes_nothing(honest, dishonest, rng):
    ballots = [honest] * 4 + dishonest
    rng.shuffle(ballots)
    assert tally(ballots, 4) == tally([honest], 1)


def test_aggregation_weighs_clips_and_keeps_dtypes():
    base = {"w": np.float32([1, 1]), "half": np.float16([2]), "count": np.array(10)}
    first = {"w": np.float32([5, 1]), "half": np.float16([4]), "count": np.array(20)}
    second = {"w": np.float32([1, 9]), "half": np.float16([2]), "count": np.array(21)}
    unscored = {name: np.full_like(tensor, 999) for name, tensor in base.items()}
    scored = [(Entry(2000, WHOLE), first), (Entry(1000, WHOLE // 2), second), (Entry(), unscored)]
    merged = aggregate(base, [(weight_of(entry, 4000, rule=1), update) for entry, update in scored], rule=1)
    assert digest(merged) == digest({"w": np.float32([3, 2]), "half": np.float16([3]), "count": np.array(16)})


def test_from_the_second_rule_on_pay_does_not_weigh():
    assert [weight_of(Entry(score, 2500), 4000, rule=2) for score in (1, 3000)] == [0.25, 0.25]


@pytest.mark.parametrize("rule", [1, 2])
def test_no_score_keeps_the_model(rule):
    base = {"w": np.float32([0.1, -7])}
    assert digest(aggregate(base, [(weight_of(Entry(), 0, rule), {"w": np.float32([np.nan, 0])})], rule)) == digest(
        base
    )


@pytest.mark.parametrize(
    ("cell", "safe"),
    [("=1+1", "'=1+1"), (" @x", "' @x"), ("-2+3", "'-2+3"), ("-1.5", "-1.5"), (">50K", ">50K"), ("+", "+")],
)
def test_formulas_become_text(cell, safe):
    assert as_text(cell) == safe
