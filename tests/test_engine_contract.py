"""What the engine promises for any history, and its formulas against independent oracles."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from moocore import hypervolume
from scipy.spatial.distance import pdist
from scipy.stats import norm, qmc
from sklearn.gaussian_process.kernels import Matern
from test_engine import bowl, noisy, run, strictly, table, task_of, told  # noqa: F401

from metaeval_hydra.core.history import History
from metaeval_hydra.engine import conclude, failures, model, predict, suggest
from metaeval_hydra.engine.improvement import Hypervolume, boxes, log_expected_improvement
from metaeval_hydra.engine.priors import Frame, covariance_for
from metaeval_hydra.surrogates.kernels import kernel_matrix, matern
from metaeval_hydra.surrogates.likelihood import Likelihood, Targets

pytestmark = pytest.mark.filterwarnings("error")


def wavy(a, b):
    return np.nan if a < -0.6 else bowl(a, b) + np.sin(4 * b), a * b


def test_a_fresh_process_and_a_smaller_budget_give_the_same_calls():
    task = task_of(2, limits={"g": {"max": 0}}, low={"coarse": 0.3})
    history = run(task, 10, wavy, wavy)
    for count in range(0, len(history) - 4, 3):
        model._fitted.cache_clear()
        model._refitted.cache_clear()
        failures._fitted.cache_clear()
        again = suggest(history[:count], 0)
        assert (again.U.tolist(), again.fidelity) == (history.U[[count]].tolist(), history.fidelity[count])


def test_a_batch_is_single_calls_with_the_earlier_ones_pending():
    history = grown = table(task_of(2, limits={"g": {"max": 0}}), 9, wavy)
    for _ in range(4):
        grown += suggest(grown, 3)
    assert np.array_equal(suggest(history, 3, 4).U, grown.U[9:])


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e10, 0), (-1, 1e3)])
def test_units_do_not_matter(scale, offset):
    plain = table(task_of(2, limits={"g": {"max": 0.1}}), 9, wavy)
    limits = {"g": {"max": 0.1 * abs(scale) + offset}}
    task = task_of({"x0": [5, 9], "x1": [0, 1e-6]}, maximise=scale < 0, limits=limits)
    scaled = replace(plain, task=task, outputs=plain.outputs * [scale, abs(scale)] + offset)
    assert pytest.approx(suggest(plain, 0, 3).U, abs=2e-3) == suggest(scaled, 0, 3).U


def test_the_order_of_inputs_levels_and_targets_does_not_matter():
    def f(x, of):
        return bowl(x) + len(of), x

    one = table(task_of({"x": [0, 1], "of": {"levels": ["oak", "tin", "steel"]}}, ["f", "g"]), 8, f)
    other = one.reordered(task_of({"of": {"levels": ["tin", "steel", "oak"]}, "x": [0, 1]}, ["g", "f"]))
    asked = suggest(other, 0, 3)
    assert np.array_equal(asked.reordered(one.task).U, suggest(one, 0, 3).U)
    assert np.array_equal(conclude(other).mean[::-1], conclude(one).mean)
    assert np.array_equal(predict(other, asked.U)[0][:, ::-1], predict(one, asked.reordered(one.task).U)[0])


def test_a_cheap_call_leaves_room_for_a_full_one():
    history = table(task_of(2, low={"coarse": 0.25}), 3, bowl)
    assert suggest(history, 0, 9, 0.99).fidelity.tolist() == []
    assert suggest(history, 0, 9, 1.2).fidelity.tolist() == [0]
    assert suggest(history, 0, 9, 1.5).fidelity.tolist() == [1, 1, 0]


def test_a_first_design_fills_the_space_better_than_latin_hypercubes():
    U = suggest(History.asked(task_of(4)), 0, 32).U
    rivals = [qmc.LatinHypercube(4, rng=seed).random(32) for seed in range(9)]
    assert qmc.discrepancy((U + 1) / 2) < np.median([qmc.discrepancy(each) for each in rivals])
    assert pdist(U / 2).min() > np.median([pdist(each).min() for each in rivals])


def test_every_level_is_tried_early():
    task = task_of({"metal": {"levels": list("abcdefg")}, "coat": {"levels": ["on", "off"]}, "x": [0, 1]})
    values = task.space.values(run(task, 7, lambda metal, coat, x: x + ord(metal)).U)
    assert (len(set(values["metal"])), len(set(values["coat"]))) == (7, 2)


def test_it_exhausts_a_small_discrete_space_and_returns_fewer():
    task = task_of(
        {"a": {"low": 0, "high": 3, "integer": True}, "b": {"levels": list("xyz")}}, low={"c": 0.1}
    )
    history = run(task, 50, lambda a, b: a + ord(b), lambda a, b: a)
    full = history.U[history.fidelity == 0]
    assert len(np.unique(full, axis=0)) == len(full) == 12


def test_a_row_outside_the_bounds_informs_but_is_never_the_best():
    x = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.9, 1.0])
    history = History.of_table(task_of({"x": [0.65, 1]}), {"x": x, "y": (x - 0.3) ** 2})
    assert conclude(history).row == 6
    assert suggest(history, 0).U.tolist() == [[-1]]
    assert conclude(history[:6]) is None
    assert np.abs(suggest(history[:6], 0, 2).U).max() <= 1


AWKWARD = {
    "bowl": bowl,
    "constant": lambda *x: 7.0,
    "failing": lambda *x: np.nan,
    "half failing": lambda *x: np.nan if x[0] > 0 else bowl(*x),
    "steps": lambda *x: np.floor(3 * np.array(x)).sum(),
    "ripples": lambda *x: np.sin(1e3 * sum(x)),
    "cliff": lambda *x: 1e25 if x[0] > 0.3 else bowl(*x),
    "steep": lambda *x: np.exp(60 * x[0]),
}
KINDS = [[-1, 1], {"low": -1, "high": 1, "step": 0.02}, {"low": 1e-3, "high": 1, "log": True}]


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(
    names=st.lists(st.sampled_from(list(AWKWARD)), min_size=1, max_size=3),
    targets=st.integers(1, 3),
    cheap=st.sampled_from([None, *AWKWARD]),
    cost=st.sampled_from([0, 0.3, 0.5]),
    kinds=st.lists(st.sampled_from(KINDS), min_size=1, max_size=3),
    batch=st.sampled_from([1, 5]),
    seed=st.integers(0, 99),
)
def test_it_spends_the_budget_on_distinct_points(names, targets, cheap, cost, kinds, batch, seed):
    outputs = [f"y{k}" for k in range(len(names))]
    limits = {name: {"max": 0.5} for name in outputs[targets:]}
    inputs, low = {f"x{k}": kind for k, kind in enumerate(kinds)}, cheap and {"coarse": cost}
    task = task_of(inputs, outputs[:targets], limits=limits or None, low=low)
    functions = (
        (lambda *x: [AWKWARD[name](*x) for name in names]),
        lambda *x: [AWKWARD[cheap](*x)] * len(names),
    )
    history = run(task, 8, *functions, seed=seed, batch=batch)
    assert 7 < history.cost < 8 + 1e-6
    assert (pdist(np.column_stack([history.U, history.fidelity])) > 0).all()
    assert pytest.approx(task.space.snap(history.U), abs=1e-12) == history.U
    if conclude(history):
        assert np.isfinite(predict(history, history.U)).all()


@pytest.mark.parametrize("values", [[1.0], [1.0] * 9, np.arange(9.0)])
def test_one_point_may_be_all_that_is_known(values):
    history = History.asked(task_of(2), np.zeros((len(values), 2))).told(values)
    assert np.isfinite(suggest(history, 0, 6).U).sum() == 12
    assert predict(history, history.U[:1])[0][0, 0] == pytest.approx(np.mean(values), abs=1)
    assert conclude(history).std[0] > 0 if np.ptp(values) else conclude(history).mean[0] == 1


def test_the_matern_kernel_is_scikit_learns():
    X = np.random.default_rng(0).normal(size=(6, 3))
    assert kernel_matrix(matern, X, X) == pytest.approx(Matern(np.sqrt(5), nu=2.5)(X))


@pytest.mark.parametrize("dims", [1, 3, 17])
def test_the_likelihoods_gradient_matches_differences(dims):
    rng = np.random.default_rng(0)
    covariance = covariance_for(
        Frame(tuple(rng.uniform(-1, 1, dims)), tuple(rng.uniform(0.5, 1, dims)), True)
    )
    U, covariance.mean = rng.uniform(-1.2, 1.2, (15, dims)), rng.normal(0, 0.4, len(covariance.mean))
    now = Likelihood(covariance, covariance.embed(U), Targets(np.sin(3 * U[:, :1])), covariance.mean)
    differences = [
        now.at(now.p + step).cost - now.at(now.p - step).cost for step in 1e-5 * np.eye(len(now.p))
    ]
    assert now.derivatives[0] == pytest.approx(np.array(differences) / 2e-5, abs=1e-5)


def test_expecting_a_call_is_being_told_its_prediction():
    history, new = table(task_of(2), 12, noisy(bowl, 0.1, 0)), np.array([[0.9, -0.9], [0.0, 0.5]])
    fitted = model.fit(Frame((0, 0), (1, 1)), history.U, history.y)
    value = fitted.warp.backward(fitted.predict(new[:1])[0])
    informed = fitted.given(np.vstack([history.U, new[:1]]), np.append(history.y, value))
    assert np.array(fitted.expecting(new[:1]).predict(new)) == pytest.approx(np.array(informed.predict(new)))
    assert informed.predict(new)[1][0] < 0.9 * fitted.predict(new)[1][0]


def test_the_expected_improvement_matches_its_definition_and_does_not_underflow():
    z = np.array([-6, -1, 0, 0.5, 7])
    expected = np.log(2 * (z * norm.cdf(z) + norm.pdf(z)))
    assert log_expected_improvement(0, -2 * z, np.full(5, 2)) == pytest.approx(expected)
    far = log_expected_improvement(0, np.array([1e2, 1e5, 1e12]), np.ones(3))
    assert far == pytest.approx([-5e3, -5e9, -5e23], rel=0.01)


@pytest.mark.parametrize("targets", [2, 3, 4])
def test_the_expected_hypervolume_gain_matches_sampling(targets):
    rng = np.random.default_rng(targets)
    front = rng.dirichlet(np.ones(targets), 8)
    low, high = boxes(front, np.ones(targets))
    assert (high - low.clip(0)).prod(1).sum() == pytest.approx(1 - hypervolume(front, ref=1))
    volume, mean = Hypervolume(front, np.full(targets, 1.5)), np.full((1, targets), 0.25)
    gains = [hypervolume(np.vstack([front, y]), ref=1.5) for y in rng.normal(mean, 0.1, (2000, targets))]
    expected = (np.mean(gains) - hypervolume(front, ref=1.5)) / volume.unit.prod()
    assert np.exp(volume.log_expected_gain(mean, 0 * mean + 0.1)[0]) == pytest.approx(expected, rel=0.1)
