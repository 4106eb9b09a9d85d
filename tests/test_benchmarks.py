import pickle

import deap.benchmarks
import ioh
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from metaeval_hydra import Benchmark, Problem, make_benchmark
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.experiments.catalogue import option, options
from metaeval_hydra.experiments.config import build_problem
from metaeval_hydra.problems.metrics import distance_to_optimum, r2

BUILT_IN = [name for name in options("benchmark") if "/" not in name]
SCALABLE = [name for name in BUILT_IN if "box" in option("benchmark", name)]
FIXED = [name for name in BUILT_IN if name not in SCALABLE]


def points(problem, n, seed=0):
    return problem.from_unit(np.random.default_rng(seed).uniform(-1, 1, (n, problem.dims)))


def lowest(f, problem, starts):
    """By L-BFGS-B, in [-1, 1] coordinates."""
    box, options = [(-1, 1)] * problem.dims, {"ftol": 1e-15, "gtol": 1e-10}
    found = [minimize(lambda u: f(problem.from_unit(u)), u, bounds=box, options=options) for u in starts]
    return min(found, key=lambda result: result.fun)


def test_there_are_eleven_and_eight():
    assert (len(SCALABLE), len(FIXED)) == (11, 8)


@pytest.mark.parametrize("name", SCALABLE)
def test_equal_to_deap(name):
    for dims in (2, 3, 8, 17, 32):
        problem = make_benchmark(name, dims)
        X = points(problem, 20)
        expected = [getattr(deap.benchmarks, name)(list(x))[0] for x in X]
        np.testing.assert_allclose(problem(X), expected, rtol=1e-10)
        assert problem.f_opt == pytest.approx(-100 if name == "plane" else 0, abs=1e-9)


@pytest.mark.parametrize("name", FIXED)
def test_optimum_and_range_are_found_numerically(name):
    problem = make_benchmark(name)
    U = np.random.default_rng(0).uniform(-1, 1, (20_000, problem.dims))
    order = np.argsort(problem(problem.from_unit(U)))
    best = lowest(problem, problem, U[order[:8]])
    assert best.fun == pytest.approx(problem.f_opt, abs=1e-7)
    assert distance_to_optimum(best.x, problem.to_unit(problem.x_opt)) < 1e-3
    np.testing.assert_allclose(problem(np.nan_to_num(problem.x_opt)), problem.f_opt, atol=1e-12)
    highest = -lowest(lambda x: -problem(x), problem, U[order[-8:]]).fun
    assert highest - problem.f_opt == pytest.approx(problem.f_range, rel=0.02)


@pytest.mark.parametrize(
    ("name", "x", "high", "low"),
    [  # worked by hand
        ("booth", [5, 1], 36, 9 + 8.5 - 5 + 2),
        ("himmelblau", [2, 0], 74, 136 - 9),
        ("park91b", [0, 0, 0, 1], 2 / 3, -0.2),
        ("park91a", [0, 1, 0, 1], 0.5 + 3 * np.e, 2 + 3 * np.e),
        ("bohachevsky_mf", [0, 1], 2, -10),
        ("camel", [0, 1], 0, 4 * 0.7**4 - 4 * 0.7**2 - 15),
        ("branin", [0, 0], 56 - 10 / (8 * np.pi), 56 - 10 / (8 * np.pi) + 16.2 - 50),
    ],
)
def test_both_fidelities_at_a_point(name, x, high, low):
    problem = make_benchmark(name)
    assert (problem(x), problem.low(x)) == pytest.approx((high, low), abs=1e-12)


@given(st.sampled_from(SCALABLE), st.integers(2, 6), st.booleans(), st.booleans(), st.integers(0, 1000))
def test_a_moved_optimum_stays_the_best_point(name, dims, shift, rotate, instance):
    problem = make_benchmark(name, dims, shift=shift, rotate=rotate, instance=instance)
    optimum = np.nan_to_num(problem.x_opt)
    near = np.clip(optimum + 1e-3 * np.random.default_rng(0).normal(size=(200, dims)), *problem.bounds.T)
    assert problem(optimum) == problem.f_opt
    assert problem(np.vstack([points(problem, 3000), near])).min() >= problem.f_opt - 1e-9


def test_shifted_schwefel_hides_no_lower_point():
    for instance in range(10):
        problem = make_benchmark("schwefel", 1, shift=True, instance=instance)
        assert problem(np.linspace(-500, 500, 20_001)[:, None]).min() > -1e-9


def test_shift_moves_and_rotation_couples():
    assert np.abs(make_benchmark("sphere", 4, shift=True).x_opt).min() > 0
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * 0.7
    for rotate in (False, True):
        a, b, c, d = make_benchmark("rastrigin", rotate=rotate)(corners)
        assert (abs(a - b - c + d) > 1e-6) == rotate


@pytest.mark.parametrize("name", ["sphere", "plane", "rosenbrock"])
def test_low_fidelity_runs_from_faithful_to_misleading(name):
    correlations = []
    for quality in (1, 0, -1):
        problem = make_benchmark(name, 6, low_quality=quality)
        X = points(problem, 2000)
        correlations.append(np.corrcoef(problem(X), problem.low(X))[0, 1])
    assert correlations[0] > 0.9 and abs(correlations[1]) < 0.3 and correlations[2] < -0.1
    problem = make_benchmark(name, 3)
    start = np.nan_to_num(problem.to_unit(problem.x_opt)) * 0.99
    assert distance_to_optimum(lowest(problem.low, problem, [start]).x, problem.to_unit(problem.x_opt)) > 0.02


def test_no_quadratic_recovers_the_high_fidelity():
    problem = make_benchmark("sphere", 2)
    X = points(problem, 500)
    terms = np.column_stack([np.ones(500), X, X**2, X.prod(1)])
    fit = terms @ np.linalg.lstsq(terms, problem.low(X))[0]
    assert r2(problem.low(X), fit) < 0.9999


def test_bbob_is_iohs():
    problem, source = make_benchmark("suite/bbob", 5, function=8, instance=3), ioh.get_problem(8, 3, 5)
    X = points(problem, 5)
    assert problem(X).tolist() == [source(list(x)) for x in X]
    assert problem(problem.x_opt) == pytest.approx(problem.f_opt)
    assert pickle.loads(pickle.dumps(problem))(X).tolist() == problem(X).tolist()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Problem(sum, [(1, 0)]), "lower one first"),
        (lambda: Problem(sum, [0, 1]), "pair"),
        (lambda: Problem(sum, [(0, np.inf)]), "finite"),
        (lambda: Problem(sum, [(0, 1)], x_opt=[2]), "outside"),
        (lambda: make_benchmark("rosenbrock", 1), "at least 2"),
        (lambda: make_benchmark("branin", 8), "has 2 dimensions"),
        (lambda: make_benchmark("akley"), "Did you mean 'ackley'"),
        (lambda: make_benchmark("suite/bbob", function=25), "1 to 24"),
        (lambda: make_benchmark("sphere")(np.zeros((3, 5))), "2 inputs"),
        (lambda: make_benchmark("sphere", noise=-1), "benchmark.noise must be"),
        (lambda: Benchmark(np.sum, [(0, 1)] * 2)(np.zeros((3, 2))), "a row for each point"),
        (lambda: Benchmark(np.abs, [(0, 1)] * 2, f_opt=0, objectives=2), "points of the true front"),
        (
            lambda: build_problem({"_target_": "builtins.dict"}, None, 0),
            "must return a metaeval_hydra.Benchmark",
        ),
    ],
)
def test_bad_problems_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
