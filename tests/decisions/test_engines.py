"""Contract, integer predictor and float64, over random shapes, scales and inputs."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fedledger.decisions.contract import DecisionModel
from fedledger.decisions.engines.fixed_point import OutOfRange, big_ints, to_wad
from fedledger.decisions.model_code import ModelCode, gas_bound
from fedledger.protocol.decision import Additive, Curve, KernelMachine, Layer, Limits, Network, Scaler
from fedledger.protocol.errors import BadInput, Reverted
from tests.task_driver import predict_transaction

# Mean and scale of: a z-score, a year, a longitude, an income, a concentration, a constant column.
COLUMNS = np.array([(0, 1), (2013.1, 0.28), (121.53, 0.015), (-1.9e5, 1.1e5), (3e-6, 1e-6), (7, 1)])
seeds = st.integers(0, 2**32)


def random_scaler(rng, inputs):
    return Scaler(*COLUMNS[rng.integers(len(COLUMNS), size=inputs)].T)


def random_network(rng, sizes):
    layers = [Layer(rng.normal(0, (2 / a) ** 0.5, (a, b)), rng.normal(0, 0.3, b)) for a, b in pairwise(sizes)]
    return Network(random_scaler(rng, sizes[0]), tuple(layers))


def random_svm(rng, inputs, centres, outputs, gamma=1.0):
    layer = Layer(rng.uniform(-1, 1, (centres, outputs)), rng.normal(size=outputs))
    return KernelMachine(random_scaler(rng, inputs), rng.normal(size=(centres, inputs)), gamma / inputs, layer)


def rows_for(rng, model, count, spread=1.0):
    return model.scaler.mean + model.scaler.scale * rng.normal(0, spread, (count, len(model.scaler.mean)))


@pytest.fixture(scope="module")
def deploy(chain, new_account):
    account = new_account()
    return lambda model: DecisionModel.deploy_ungoverned(chain, account, ModelCode.encode(model))


def assert_agree(contract, model, rows, tolerance):
    assert contract.integer_scores(rows).tolist() == contract.code.integer_scores(rows).tolist()
    exact = model.scores(rows)
    assert (np.abs(contract.code.scores(rows) - exact) <= tolerance).all()


def assert_gas_is_bounded(contract, model, row):
    layers = [model.layer] if isinstance(model, KernelMachine) else model.layers
    sizes = [len(row), *(len(layer.bias) for layer in layers)]
    data = predict_transaction(contract, big_ints(to_wad(row)).tolist()).data
    gas = int(contract.chain.request("eth_estimateGas", {"to": contract.address, "data": f"0x{data.hex()}"}), 16)
    assert gas <= gas_bound(sizes, len(getattr(model, "centres", ())))


@settings(max_examples=20)
@given(seeds, st.integers(1, 40), st.integers(1, 6))
def test_linear(deploy, seed, inputs, outputs):
    rng = np.random.default_rng(seed)
    model = random_network(rng, [inputs, outputs])
    contract = deploy(model)
    for spread in (1, 1e6):
        assert_agree(contract, model, rows_for(rng, model, 4, spread), 1e-9 * spread)
    assert_gas_is_bounded(contract, model, rows_for(rng, model, 1)[0])


@settings(max_examples=40)
@given(seeds, st.lists(st.integers(1, 40), min_size=3, max_size=8))
def test_mlp(deploy, seed, sizes):
    rng = np.random.default_rng(seed)
    model = random_network(rng, sizes)
    contract = deploy(model)
    for spread in (1, 100):
        assert_agree(contract, model, rows_for(rng, model, 4, spread), 1e-5 * spread)
    corners = model.scaler.mean + model.scaler.scale * 511 * rng.choice([-1, 1], (4, sizes[0]))
    assert_agree(contract, model, corners, 1e-2)
    assert_gas_is_bounded(contract, model, corners[0])


@settings(max_examples=40)
@given(seeds, st.integers(1, 35), st.integers(1, 60), st.integers(1, 10), st.sampled_from([0.01, 1, 30]))
def test_svm(deploy, seed, inputs, centres, outputs, gamma):
    rng = np.random.default_rng(seed)
    model = random_svm(rng, inputs, centres, outputs, gamma)
    contract = deploy(model)
    on_centres = model.scaler.mean + model.scaler.scale * model.centres[:3]
    rows = np.vstack([on_centres, *(rows_for(rng, model, 3, spread) for spread in (1, 3, 10, 1e4))])
    assert_agree(contract, model, rows, 1e-4)
    assert_gas_is_bounded(contract, model, rows[0])


@settings(max_examples=15)
@given(seeds, st.integers(1, 20), st.integers(2, 30), st.integers(1, 4))
def test_additive(deploy, seed, inputs, knots, outputs):
    rng = np.random.default_rng(seed)
    scaler = random_scaler(rng, inputs)
    places = scaler.mean + scaler.scale * (rng.uniform(0.1, 1, (knots, inputs)).cumsum(axis=0) - knots / 4)
    curves = tuple(Curve(own, rng.normal(size=(knots, outputs))) for own in places.T)
    contract = deploy(model := Additive(scaler, curves, rng.normal(size=outputs)))
    rows = np.vstack([places[[0, 1, -1]], rows_for(rng, model, 4, knots / 4), rows_for(rng, model, 2, 1e6)])
    assert_agree(contract, model, rows, 1e-8)
    data = predict_transaction(contract, big_ints(to_wad(rows[2])).tolist()).data
    gas = int(contract.chain.request("eth_estimateGas", {"to": contract.address, "data": f"0x{data.hex()}"}), 16)
    assert gas <= gas_bound([inputs, outputs], knots=knots * inputs)
    with pytest.raises(Reverted, match=f"takes {inputs} features"):
        contract.predict([0] * (inputs + 1))


@settings(max_examples=25)
@given(seeds, st.integers(1, 13), st.sampled_from(["linear", "mlp", "svm"]))
def test_ranges_hold_and_refuse_alike_here_and_on_the_chain(deploy, seed, inputs, family):
    rng = np.random.default_rng(seed)
    model = (
        random_svm(rng, inputs, 5, 1) if family == "svm" else random_network(rng, [inputs, *[6] * (family == "mlp"), 2])
    )
    ends = [
        model.scaler.mean + model.scaler.scale * rng.uniform(*reach, inputs)
        for reach in ((-2, -1), (1, 2), (-9, -8), (8, 9))
    ]
    model = replace(model, scaler=replace(model.scaler, limits=Limits(*ends)))
    contract = deploy(model)
    rows = np.vstack([*ends, rows_for(rng, model, 6, 1.5)])
    assert_agree(contract, model, rows, 1e-4)
    assert contract.integer_scores(rows[:2]).tolist() == contract.integer_scores(rows[2:4]).tolist()
    assert_gas_is_bounded(contract, model, rows[3])
    feature, edges = int(rng.integers(inputs)), big_ints(to_wad(rows[2:4])).tolist()
    for row, beyond in (
        (edges[0], edges[0][feature] - 1),
        (edges[1], edges[1][feature] + 1),
        (edges[0], -(2**255)),
        (edges[1], 2**255 - 1),
    ):
        with pytest.raises(Reverted) as caught:
            contract.predict([*row[:feature], beyond, *row[feature + 1 :]])
        assert (caught.value.name, caught.value.arguments) == ("Impossible", [feature])
    rows[3, feature] += model.scaler.scale[feature] / 1000
    with pytest.raises(OutOfRange, match=f"Feature {feature} of row 3"):
        contract.code.scores(rows)
    with pytest.raises(Reverted, match=f"takes {inputs} features"):
        contract.predict([*edges[0], 0])


def test_lanes_hold_when_every_weight_and_input_pulls_one_way(deploy):
    for sign in (1, -1):
        layers = (Layer(np.full((33, 7), 1.0), np.ones(7)), Layer(np.full((7, 5), sign * 1.0), np.zeros(5)))
        model = Network(Scaler(np.zeros(33), np.ones(33)), layers)
        rows = np.outer([-511, -16, 15.99, 16, 511], np.ones(33))
        assert_agree(deploy(model), model, rows, 1e-2)


@pytest.mark.parametrize(
    "build", [lambda rng: random_network(rng, [100, 128, 64, 3]), lambda rng: random_svm(rng, 20, 3000, 1)]
)
def test_a_large_model_is_split_across_contracts(deploy, build):
    rng = np.random.default_rng(0)
    model = build(rng)
    contract = deploy(model)
    assert len(contract.shards()) > 5
    rows = rows_for(rng, model, 3)
    assert_agree(contract, model, rows, 1e-4)
    assert_gas_is_bounded(contract, model, rows[0])


@pytest.mark.parametrize(
    "build",
    [
        lambda rng: random_network(rng, [3, 1]),
        lambda rng: random_network(rng, [3, 5, 1]),
        lambda rng: random_svm(rng, 3, 4, 1),
    ],
)
def test_a_wrong_length_or_an_extreme_input_reverts_by_name(deploy, build):
    contract = deploy(build(np.random.default_rng(1)))
    with pytest.raises(Reverted, match="takes 3 features, and 2 were given"):
        contract.predict([0, 0])
    ordinary = big_ints(to_wad(build(np.random.default_rng(1)).scaler.mean)).tolist()
    for extreme in (2**255 - 1, -(2**255), 2**200, -(2**128)):
        with pytest.raises(Reverted) as caught:
            contract.predict([*ordinary[:2], extreme])
        assert caught.value.name == "OutOfRange"
    for extreme in (1e30, -1e300, np.inf, np.nan):
        with pytest.raises(OutOfRange, match="Feature 2 of row 0"):
            contract.code.scores(np.array([[ordinary[0] / 1e18, ordinary[1] / 1e18, extreme]]))


def test_activations_past_the_range_are_refused_alike(deploy):
    layers = (Layer(np.ones((64, 64)), np.zeros(64)),) * 3 + (Layer(np.ones((64, 1)), np.zeros(1)),)
    contract = deploy(Network(Scaler.identity(64), layers))
    rows = np.full((1, 64), 8e6)
    with pytest.raises(OutOfRange):
        contract.code.scores(rows)
    with pytest.raises(Reverted, match="outside the range"):
        contract.integer_scores(rows)


def test_a_model_past_the_gas_cap_is_refused():
    with pytest.raises(BadInput, match="a transaction may use 16,777,216"):
        ModelCode.encode(random_network(np.random.default_rng(0), [600, 600, 1]))
