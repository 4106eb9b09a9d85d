"""The contract that every optimiser keeps, and what is particular to CMA-ES and Algorithm 1."""

import itertools
from importlib.util import find_spec

import cma
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import LinearRegression

from metaeval_hydra import Problem, evaluate, make_benchmark
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.experiments.catalogue import option, options
from metaeval_hydra.experiments.config import build_optimiser
from metaeval_hydra.optimisers.strategy import Strategy, quiet_options
from metaeval_hydra.surrogates import Multiquadric

OPTIMISERS = [name for name in options("optimiser") if name != "optuna_gp" or find_spec("torch")]
OPTIMISERS.remove("nsga2")  # it needs several objectives


def watched(f, calls):
    return lambda x: calls.append(x) or f(x)


def bowl(x):
    return float(((x - 0.6) ** 2).sum())


def test_strategy_follows_pycma():
    ours = Strategy(np.full(5, 0.5), 0.2, 40, np.random.default_rng(1))
    settings = {"popsize": 40, "CMA_active": False} | quiet_options(np.random.default_rng(1))
    theirs = cma.CMAEvolutionStrategy(np.full(5, 0.5), 0.2, settings)
    for _ in range(30):
        X = np.array(theirs.ask())
        ours.sample(40)
        fitness = X**2 @ np.logspace(0, 3, 5)
        theirs.tell(list(X), fitness.tolist())
        ours.select(X, fitness)
    np.testing.assert_allclose(ours.mean, theirs.mean, rtol=1e-8)
    np.testing.assert_allclose(ours.sigma**2 * ours.sm.C, theirs.sigma**2 * theirs.sm.C, rtol=1e-6)


@pytest.mark.parametrize("dims", [1, 3])
@pytest.mark.parametrize("optimiser", OPTIMISERS)
def test_contract(optimiser, dims):
    high, low = [], []
    problem = Problem(watched(bowl, high), [(0, 0.5)] * dims, watched(lambda x: bowl(x + 0.1), low), 0.3)
    result = evaluate(problem, "rbf", optimiser=optimiser, budget=47)
    assert (result.metrics["high_evals"], result.metrics["low_evals"]) == (len(high), len(low))
    assert result.metrics["cost"] == pytest.approx(len(high) + 0.3 * len(low))
    chosen = build_optimiser(option("optimiser", optimiser))
    if chosen.is_engine:
        assert 46 < result.metrics["cost"] <= 47
    else:
        assert len(high) == 47 and len(low) <= chosen.most_low_calls(dims, *chosen.sizes(dims, None, 47), 0.3)
    assert np.min(high + low) >= 0 and np.max(high + low) <= 0.5
    assert any((x == result.x_best).all() for x in high)
    assert result.f_best == bowl(result.x_best) < bowl(np.full(dims, 0.4))
    again = evaluate(problem, "rbf", optimiser=optimiser, budget=47)
    np.testing.assert_array_equal(again.history.full.U, result.history.full.U)


FAILURES = [lambda: np.nan, lambda: 1e50, lambda: 1 / 0, lambda: False]


@pytest.mark.parametrize(("optimiser", "failure"), list(zip(OPTIMISERS, itertools.cycle(FAILURES))))
def test_failures_cost_their_calls_and_are_avoided(optimiser, failure):
    """Half of the box fails, and the slope leads towards it. Random points would fail half of the time."""

    def f(x):
        return failure() if x[0] > 0.5 else float((x[0] - 0.45) ** 2 + 0.1 * (x[1] - 0.6) ** 2)

    low = f if optimiser == "csa_cma" else None
    result = evaluate(Problem(f, [(0, 1)] * 2, low), "rbf", optimiser=optimiser, budget=60)
    calls = result.history.full
    assert (
        result.metrics["high_evals"] == 60 and result.metrics["failed_evals"] == (calls.U[:, 0] > 0).sum() > 0
    )
    later = calls[-1:] if optimiser == "cma" else calls[20:]
    # TPE's kernels stay wide enough to cross the edge, and Optuna's GP keeps its distance from the cliff there.
    share, value = {"optuna_tpe": (0.45, 3e-4), "optuna_gp": (0.25, 2e-3)}.get(optimiser, (0.25, 3e-4))
    if optimiser != "random":  # which learns nothing
        assert later.failed.mean() <= share and result.f_best < value


@pytest.mark.parametrize("optimiser", OPTIMISERS)
def test_a_constant_function_ends_and_a_broken_one_says_why(optimiser):
    constant = Problem(lambda x: 7.0, [(0, 1)] * 2, lambda x: 1.0, 0.2)
    assert evaluate(constant, "rbf", optimiser=optimiser, budget=30).f_best == 7
    with pytest.raises(InputError, match="ZeroDivisionError"):
        evaluate(Problem(lambda x: 1 / 0, [(0, 1)] * 2, bowl, 0.2), "rbf", optimiser=optimiser, budget=22)


def test_algorithm_1_calls_each_fidelity_on_schedule():
    settings = {"optimiser.g_int": 3, "optimiser.population": 5, "optimiser.lambda_pre": 12}
    result = evaluate(make_benchmark("borehole"), "linear", optimiser="csa_cma", budget=35, settings=settings)
    # True generations are 0, 3 and 6, and each generation screens 12 candidates.
    assert np.cumsum(result.history.fidelity)[result.history.fidelity == 0][20::5].tolist() == [
        20 + 12,
        20 + 4 * 12,
        20 + 7 * 12,
    ]
    problem = make_benchmark("borehole")
    X = problem.from_unit(result.history.full.U)
    assert result.metrics["rho"] == pytest.approx(np.polyfit(problem.low(X), problem(X), 1)[0])


def test_it_refits_only_when_the_archive_has_changed():
    sizes = []

    class Counting(LinearRegression):
        def fit(self, X, y):
            sizes.append(len(y))
            return super().fit(X, y)

    evaluate(make_benchmark("booth"), Counting(), optimiser="sa_cma", budget=38)
    assert sizes == [16] * 5 + [20, 26, 32, 38]


@pytest.mark.parametrize("model", ["gp", "rbf"])
def test_assisted_search_converges_and_beats_plain_cma(model):
    def regret(optimiser):
        runs = (
            evaluate(make_benchmark("booth"), model, optimiser=optimiser, budget=80, seed=s) for s in range(3)
        )
        return np.median([run.metrics["delta_f_raw"] for run in runs])

    assert regret("csa_cma") < 1e-5 < regret("plain_cma")


@pytest.mark.parametrize("optimiser", ["sa_cma", "csa_cma"])
def test_a_long_search_learns_from_the_nearest_rows_only(optimiser):
    sizes = []

    class Watched(Multiquadric):
        def fit(self, X, y):
            sizes.append(len(X))
            return super().fit(X, y)

    problem, settings = make_benchmark("sphere", 3, shift=True), {"optimiser.max_rows": 40}
    result = evaluate(problem, Watched(), optimiser=optimiser, budget=200, settings=settings)
    assert max(sizes[:-1]) == 40 and sizes[-1] == 200  # the logged model takes every call
    assert result.metrics["delta_f"] < 1e-8


@pytest.mark.parametrize("optimiser", ["sa_cma", "csa_cma"])
def test_a_search_that_stalls_on_a_trees_steps_starts_anew(optimiser):
    def beside_an_earlier_call(seed):
        U = evaluate(make_benchmark("booth"), "dt", optimiser=optimiser, budget=140, seed=seed).history.full.U
        return np.tril(cdist(U, U) < 1e-3, -1).any(1)[20:]

    assert np.mean([beside_an_earlier_call(seed) for seed in range(3)]) < 0.3


def test_without_restarts_the_run_ends_once_it_has_converged():
    settings = {"optimiser.restart": False}
    result = evaluate(make_benchmark("booth"), "gp", optimiser="sa_cma", budget=900, settings=settings)
    assert result.metrics["high_evals"] < 900 and result.metrics["delta_f"] < 1e-8


def test_a_search_that_calls_every_generation_is_given_time_to_converge():
    settings = {"optimiser.g_int": 1}
    result = evaluate(make_benchmark("booth"), "dt", optimiser="sa_cma", budget=300, settings=settings)
    assert result.metrics["delta_f"] < 1e-7
