"""What `auto` shares with `gp` is tested in test_kriging.py."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.stats import boxcox_llf

from metaeval_hydra.optimisers.search import SurrogateSearch
from metaeval_hydra.problems.metrics import r2
from metaeval_hydra.surrogates import Auto, Kriging
from metaeval_hydra.surrogates.likelihood import Likelihood, Solution, Targets
from metaeval_hydra.surrogates.warps import candidates

CENTRE = np.array([0.3, -0.4, 0.1, 0.5])


def design(n, dims=4, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (n, dims))


def search(model, X, y):
    rng = np.random.default_rng(0)
    return SurrogateSearch(generations=40).minimise(model.fit(X, y).predict, X[y.argmin()], y.std(), rng).x


@pytest.fixture(scope="module")
def likelihood():
    X = design(25, 3)
    model = Auto().fit(X, np.cos(3 * X).prod(1))
    covariance = model._covariance()
    p = covariance.start(nugget=-2) + 0.3 * np.random.default_rng(0).normal(size=len(covariance.mean))
    return Likelihood(covariance, covariance.embed(model.points_), Targets(np.cos(X).sum(1)[:, None]), p)


def test_the_gradient_equals_finite_differences(likelihood):
    expected = approx_fprime(likelihood.p, lambda p: likelihood.at(p).cost, 1e-6)
    np.testing.assert_allclose(likelihood.derivatives[0], expected, atol=1e-3)


def test_each_parts_shortcuts_equal_its_matrix(likelihood):
    weights = design(25, 1)[:, 0]
    for part, p, A in likelihood.covariance.each(likelihood.p, likelihood.points):
        B = part.embed(2 * design(7, 3, seed=1))
        np.testing.assert_allclose(part.weighted_sum(p, A, weights)(B), part.matrix(p, B, A) @ weights)
        np.testing.assert_allclose(part.diagonal(p, B), part.matrix(p, B, B).diagonal())


def test_the_typical_error_equals_refitting_without_each_row(likelihood):
    K, t, errors = likelihood.factor @ likelihood.factor.T, likelihood.targets.columns, []
    for row, rest in enumerate(~np.eye(25, dtype=bool)):
        fit = Solution(np.linalg.cholesky(K[rest][:, rest]), Targets(t[rest]))
        errors.append(t[row, 0] - fit.level - K[row, rest] @ fit.weights)
    assert likelihood.typical_error() == pytest.approx(np.sqrt(np.mean(np.square(errors))))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.floats(0.1, 3))
def test_warps_invert_and_cost_what_box_and_cox_say(seed, skew):
    t = np.random.default_rng(seed).lognormal(sigma=skew, size=30)
    warps, targets = candidates(t, np.arange(30))
    for warp, column in zip(warps, targets.columns.T, strict=True):
        np.testing.assert_allclose(warp.backward(column), t)
        assert (np.diff(warp.backward(np.linspace(-5, 20, 200))) > 0).all()
    expected = [-boxcox_llf(warp.power, t - warp.least + warp.offset) * 29 / 30 for warp in warps[1:]]
    assert np.ptp(targets.costs[1:] - expected) < 1e-8


SHAPES = {
    "ripple": lambda D: np.sum(D**2 + 0.3 * (1 - np.cos(15 * D)), axis=1),
    "cusp": lambda D: np.sum(D**2, axis=1) ** 0.25,
    "steep": lambda D: np.expm1(np.sum(D**2 * [0.3, 0.6, 1, 1.5], axis=1)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_it_finds_a_far_better_optimum_than_kriging(shape):
    X = design(100)
    y = SHAPES[shape](X - CENTRE)
    ours, plain = SHAPES[shape](np.array([search(model, X, y) for model in (Auto(), Kriging())]) - CENTRE)
    assert ours < 0.5 * min(plain, y.min())


def test_a_rotated_quadratic_is_exact():
    X, new, turn = design(40), design(50, seed=1), design(4, seed=2)
    y, truth = (np.sum(((U - CENTRE) @ turn) ** 2, axis=1) for U in (X, new))
    assert r2(truth, Auto().fit(X, y).predict(new)) > 1 - 1e-8


@pytest.mark.parametrize("n", [60, 300])
def test_on_pure_noise_only_caution_keeps_the_best_sample(n):
    X, y = design(n), np.random.default_rng(1).random(n)
    assert (search(Auto(), X, y) == X[y.argmin()]).all()
    assert (search(Auto(caution=0), X, y) != X[y.argmin()]).any()
