import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, WhiteKernel

from metaeval_hydra import evaluate, make_benchmark
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.problems.metrics import r2
from metaeval_hydra.surrogates import Auto, Kriging
from metaeval_hydra.surrogates.covariance import Covariance, Prior
from metaeval_hydra.surrogates.likelihood import Likelihood, Targets
from metaeval_hydra.surrogates.newton import maximise
from metaeval_hydra.surrogates.parts import SquaredExponential

both = pytest.mark.parametrize("kind", [Kriging, Auto])


def design(n, dims, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (n, dims))


def smooth(X):
    return np.sin(3 * X[:, 0]) + X[:, 0] * X[:, 1] + X[:, 1] ** 2


def noisy(X, seed=1):
    return smooth(X) + 0.1 * np.random.default_rng(seed).standard_normal(len(X))


def plain_likelihood(X, y):
    priors = Prior("size", 0, 1), Prior("rate", 0, 3), Prior("relevance", 0, 2)
    covariance = Covariance([SquaredExponential(X.shape[1], *priors)], Prior("nugget", -3, 5))
    return Likelihood(covariance, [X], Targets(y[:, None]), covariance.start())


def test_mean_and_std_equal_scikit_learns_at_the_same_hyperparameters():
    X, new = design(300, 2), 1.5 * design(20, 2, seed=1)
    y = noisy(X)
    model = Kriging().fit(X, y)
    _, rate, *relevance, trend, nugget = np.exp(model.hyperparameters_)
    lengths = 1 / np.sqrt(rate * np.array(relevance))
    kernel = RBF(lengths) + ConstantKernel(trend) * DotProduct(1) + WhiteKernel(nugget) + ConstantKernel(1e6)
    oracle = GaussianProcessRegressor(model.amplitude_ * y.var() * kernel, optimizer=None)
    oracle.fit((X - X.mean(0)) / X.std(0), y)
    expected = oracle.predict((new - X.mean(0)) / X.std(0), return_std=True)
    np.testing.assert_allclose(model.predict(new, return_std=True), expected, atol=1e-4)


def test_the_cost_is_the_likelihood_of_differences_between_rows():
    X = design(15, 2)
    y, contrasts = noisy(X), np.diff(np.eye(15), axis=0)
    start, gaps = plain_likelihood(X, y), []
    for p in np.random.default_rng(0).normal(size=(3, 5)):
        K = np.exp(p[0]) * RBF(np.exp(-(p[1] + p[2:4]) / 2))(X) + np.exp(p[4]) * np.eye(15)
        K, differences = contrasts @ K @ contrasts.T, contrasts @ y
        amplitude = differences @ np.linalg.solve(K, differences) / 14
        prior = multivariate_normal([0, 0, 0, 0, -3], np.diag([1, 9, 4, 4, 25])).logpdf(p)
        gaps.append(start.at(p).cost + multivariate_normal(cov=amplitude * K).logpdf(differences) + prior)
    assert np.ptp(gaps) < 1e-8


def test_newton_reaches_scipys_minimum():
    X = design(60, 3)
    start = plain_likelihood(X, noisy(X))
    least = minimize(lambda p: start.at(p).cost, start.p).fun
    assert start.cost > least + 5
    assert maximise(start, np.ones(6, dtype=bool), 15, 1e-4).cost == pytest.approx(least, abs=0.01)


@both
def test_the_nugget_finds_the_noise(kind):
    X, new = design(200, 2), design(500, 2, seed=1)
    mean, std = kind().fit(X, noisy(X)).predict(new, return_std=True)
    assert np.median(std) == pytest.approx(0.1, rel=0.2)
    assert np.std((noisy(new, seed=2) - mean) / std) == pytest.approx(1, rel=0.2)


def test_irrelevant_inputs_cost_little():
    X, new = design(60, 10), design(300, 10, seed=1)
    scores = [r2(smooth(new), Kriging(per_input=on).fit(X, smooth(X)).predict(new)) for on in (True, False)]
    assert scores[0] > 0.999 > 0.9 > scores[1]


@pytest.mark.parametrize(
    ("name", "dims", "n", "least"), [("sphere", 30, 100, 0.4), ("rastrigin", 2, 819, 0.99)]
)
def test_it_does_not_collapse(name, dims, n, least):
    problem = make_benchmark(name, dims=dims)
    X, new = (problem.from_unit(design(size, dims, seed=size)) for size in (n, 500))
    assert r2(problem(new), Kriging().fit(X, problem(X)).predict(new)) > least


@both
@pytest.mark.parametrize("count", [60, 400])
def test_an_archive_packed_by_a_converging_search(kind, count):
    steps = np.geomspace(0.3, 1e-12, count)[:, None] * design(count, 2, seed=2)
    X, new = np.vstack([design(30, 2), 0.3 + steps]), design(300, 2, seed=1)
    model, near = kind().fit(X, smooth(X)), 0.3 + 1e-3 * new
    mean, std = model.predict(new, return_std=True)
    assert r2(smooth(new), mean) > 0.995
    assert r2(smooth(near), model.predict(near)) > 0.9
    assert np.isfinite(std).all()


@both
@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(8, 40), st.integers(2, 5), st.integers(-6, 6), st.integers(-9, 9))
def test_units_do_not_matter(kind, seed, n, dims, x_power, y_power):
    X, new, y_unit = design(n, dims, seed), design(10, dims, seed + 1), 10.0**y_power
    y, x_units = noisy(X, seed), 10.0**x_power * np.arange(1, dims + 1)
    mean, std = kind().fit(X, y).predict(new, return_std=True)
    other = kind().fit((X + 7) * x_units, (y + 100) * y_unit).predict((new + 7) * x_units, return_std=True)
    np.testing.assert_allclose(np.divide(other, y_unit), [mean + 100, std], atol=1e-4)


@both
@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(*[st.sampled_from([0.0, 0.5, 1.0, 1e3])] * 3), min_size=1, max_size=12))
def test_repeats_and_constants_give_finite_answers(kind, rows):
    table = np.array(rows)
    mean, std = kind().fit(table[:, :2], table[:, 2]).predict(design(5, 2), return_std=True)
    assert np.isfinite([mean, std]).all()
    assert (std >= 0).all()
    if np.ptp(table[:, 2]) == 0:
        assert (mean == table[0, 2]).all()


@both
def test_a_pickle_holds_no_square_matrix_and_predicts_alike(kind):
    X, new = design(400, 2), design(10, 2, seed=1)
    model = kind().fit(X, noisy(X))
    expected, stored = model.predict(new, return_std=True), pickle.dumps(model)
    assert len(stored) < 2 * X.nbytes
    np.testing.assert_array_equal(pickle.loads(stored).predict(new, return_std=True), expected)


@pytest.mark.parametrize("wrong", [{"trend": "cubic"}, {"per_input": 2}, {"min_nugget": -1}, {"subset": 0}])
def test_a_bad_setting_is_named(wrong):
    X = design(10, 2)
    with pytest.raises(InputError, match=next(iter(wrong))):
        Kriging(**wrong).fit(X, smooth(X))


def test_a_calm_patch_does_not_set_the_scales():
    """Three quadrants of this function are a hundred times steeper than the fourth."""
    result = evaluate(make_benchmark("rastrigin_skew"), "gp", "wald_centered", 2048)
    assert result.metrics["r2"] > 0.95
