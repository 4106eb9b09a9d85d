import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import GammaRegressor, LinearRegression
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR

from metaeval_hydra import Problem, evaluate, make_benchmark
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.seeds import stream
from metaeval_hydra.experiments.catalogue import option
from metaeval_hydra.experiments.config import build_optimiser
from metaeval_hydra.experiments.evaluation import Setup
from metaeval_hydra.experiments.progress import progress
from metaeval_hydra.surrogates.validation import split


def timeless(result):
    return {name: value for name, value in result.metrics.items() if "seconds" not in name}


def bumpy(x):
    return (x[0] - 0.3) ** 2 + 2 * (x[1] + 0.2) ** 2 + 0.1 * np.sin(5 * x[0])


def test_accuracy_equals_scikit_learns_cross_validation():
    result = evaluate(make_benchmark("rosenbrock", 3), KNeighborsRegressor(3), n_samples=50)
    X, y = result.history.full.U[:50], result.history.full.y[:50]
    folds = [(np.flatnonzero(~test), np.flatnonzero(test)) for test in split(50, stream("folds", 0, 50))]
    predicted = cross_val_predict(KNeighborsRegressor(3), X, y, cv=folds)
    expected = {
        "r2": r2_score(y, predicted),
        "r2_fold_mean": cross_val_score(KNeighborsRegressor(3), X, y, cv=folds).mean(),
        "rmse": root_mean_squared_error(y, predicted),
        "spearman": stats.spearmanr(y, predicted).statistic,
    }
    assert {name: result.metrics[name] for name in expected} == pytest.approx(expected)


def test_distance_and_regret_follow_from_x_best():
    problem = make_benchmark("ackley", 3)
    result = evaluate(problem, "svr")
    assert result.metrics["delta_x"] == pytest.approx(np.linalg.norm(result.x_best) / 22.5)
    assert result.metrics["delta_f"] == pytest.approx(problem(result.x_best) / 25)
    assert result.metrics["high_evals"] == 97
    assert evaluate(make_benchmark("plane", 3), "linear").metrics["delta_x"] == 0  # a face


@pytest.mark.parametrize("dims", [1, 2, 4, 8, 16, 32])
@pytest.mark.parametrize("name", ["sphere", "plane"])
def test_the_search_itself_is_exact(name, dims):
    assert evaluate(make_benchmark(name, dims), "exact").metrics["delta_f"] < 1e-6


def test_a_corner_in_32_dimensions():
    problem = make_benchmark("plane", 32, rotate=True)
    np.testing.assert_array_equal(evaluate(problem, "exact").x_best, problem.x_opt)


@given(st.sampled_from(["sphere", "schwefel", "branin"]), st.sampled_from(["mean", "dt"]), st.integers(0, 99))
def test_a_model_that_knows_no_better_keeps_the_best_sample(name, model, seed):
    result = evaluate(make_benchmark(name), model, seed=seed)
    assert result.metrics["delta_f"] == result.metrics["delta_f_best_sample"]
    assert model == "dt" or "flat" in result.notes[0]


def test_a_search_leaves_a_plateau():
    step = Problem(lambda x: float(x[0] < 0.9), [(-1, 1)] * 2)
    settings = {"optimiser.start": "random", "optimiser.sigma": 0.02}
    assert [evaluate(step, "exact", seed=seed, settings=settings).f_best for seed in range(5)] == [0] * 5


def test_penalty_and_per_fold():
    penalised = evaluate(make_benchmark("plane", 4), "linear", settings={"optimiser.bounds": "penalty"})
    assert 0 < penalised.metrics["delta_f"] < 1e-4 and 0 < penalised.metrics["feasible_share"] < 1
    problem = make_benchmark("rosenbrock")
    result = evaluate(problem, "svr", settings={"optimiser.per_fold": True})
    assert result.metrics["high_evals"] == 69 and len(np.unique(result.x_reported, axis=0)) == 5
    assert result.metrics["delta_f_raw"] == pytest.approx(problem(result.x_reported).mean())


def test_all_models_see_one_design_and_a_seed_repeats():
    problem = make_benchmark("griewank")
    first, again = (evaluate(problem, ExtraTreesRegressor(5), seed=0) for _ in range(2))
    assert timeless(first) == timeless(again)
    np.testing.assert_array_equal(first.history.full.U[:64], evaluate(problem, "mean").history.full.U[:64])
    assert timeless(evaluate(problem, ExtraTreesRegressor(5), seed=1)) != timeless(first)


@pytest.mark.parametrize("model", ["gp", "rf", "rbf", SVR()])
def test_units_change_nothing(model):
    plain = evaluate(Problem(bumpy, [(-1, 1)] * 2), model, n_samples=30)
    scaled = evaluate(Problem(lambda x: 1e10 * bumpy(x * 1e4), [(-1e-4, 1e-4)] * 2), model, n_samples=30)
    np.testing.assert_allclose(scaled.x_best * 1e4, plain.x_best, atol=3e-3)
    assert scaled.model.predict([scaled.x_best]) / 1e10 == pytest.approx(
        plain.model.predict([plain.x_best]), abs=2e-3
    )


@pytest.mark.parametrize(
    "model", [GammaRegressor(alpha=0), TransformedTargetRegressor(func=np.log, inverse_func=np.exp)]
)
def test_a_model_of_positive_values(model):
    assert evaluate(Problem(lambda x: np.exp(3 * x[0]), [(0, 1)]), model).metrics["r2"] > 0.999


def test_a_narrow_box_in_one_dimension():
    assert evaluate(Problem(lambda x: (x[0] - 10) ** 2, [(9.9, 10.1)])).x_best == pytest.approx(
        [10], abs=1e-4
    )


def test_maximising():
    result = evaluate(Problem(lambda x: 5 - (x[0] - 2) ** 2, [(0, 3)], f_opt=5, maximise=True))
    assert (result.f_best, result.model.predict([[1.0]])[0]) == pytest.approx((5, 4), abs=1e-3)
    assert 0 <= result.metrics["delta_f"] < 1e-6


def test_undefined_metrics_are_left_out():
    constant = evaluate(Problem(lambda x: 7.0, [(0, 1)]))
    assert not {"r2", "spearman", "delta_f", "delta_x", "r2_test"} & set(constant.metrics)
    six = evaluate(Problem(lambda x: 2 * x[0], [(0, 1)]), LinearRegression(), n_samples=6)
    assert six.metrics["r2"] == pytest.approx(1) and "r2_fold_mean" not in six.metrics


def test_it_writes_nothing_and_imports_no_mlflow(tmp_path):
    program = (
        "import sys, numpy, metaeval_hydra as m; state = numpy.random.get_state()[1].copy();"
        "[m.evaluate(m.make_benchmark('booth'), 'rbf', optimiser=o) for o in ('cma', 'lq_cma')];"
        "assert 'mlflow' not in sys.modules and (numpy.random.get_state()[1] == state).all()"
    )
    ended = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout, ended.stderr, list(tmp_path.iterdir())) == (0, "", "", [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_samples": 3}, "from 5"),
        ({"n_samples": "abc"}, "32N"),
        ({"n_samples": 10**6}, "16,384"),
        ({"n_samples": 20, "budget": 10}, "too small"),
        ({"model": "kriging"}, "Choose from"),
        ({"model": object()}, "not a scikit-learn regressor"),
        ({"sampler": "normal_centered"}, "needs the optimum"),
        ({"optimiser": "csa_cma"}, "needs a low fidelity"),
        ({"settings": {"optimiser.strat": "random"}}, "optimiser.start"),
        ({"model": "mean", "tune": "r2"}, "nothing to tune"),
    ],
)
def test_bad_input_is_refused_before_any_call(arguments, message):
    calls = []
    with pytest.raises(InputError, match=message):
        evaluate(Problem(calls.append, [(0, 1)]), **arguments)
    assert calls == []


def test_noise_has_its_size_and_follows_the_seed_alone():
    problem = make_benchmark("sphere", 3, noise=0.1)

    def noise(model, seed):
        full = evaluate(problem, model, n_samples=2000, seed=seed).history[:2000]
        return full.y - problem(problem.from_unit(full.U))

    median = np.median(problem(np.random.default_rng(0).uniform(*problem.bounds.T, (50_000, 3))))
    assert noise("mean", 0).std() == pytest.approx(0.1 * median, rel=0.05)
    np.testing.assert_array_equal(noise("mean", 0), noise("linear", 0))
    assert abs(np.corrcoef(noise("mean", 0), noise("mean", 1))[0, 1]) < 0.1
    assert problem.with_instance(5).noise == pickle.loads(pickle.dumps(problem)).noise == 0.1


@pytest.mark.parametrize("optimiser", ["cma", "plain_cma", "adaptive"])
def test_a_noisy_run_is_scored_on_true_values(optimiser):
    problem = make_benchmark("booth", noise=0.5)
    result = evaluate(problem, "rbf", optimiser=optimiser, n_samples=12, budget=18, seed=1)
    full, metrics = result.history.full, result.metrics
    true = problem(problem.from_unit(full.U))
    assert full.y.min() < 0 < metrics["delta_f_raw"] == pytest.approx(problem(result.x_best))
    assert metrics["f_best_sample"] == true[full.y[:12].argmin()] > true[:12].min()
    assert metrics["delta_f_best_sample"] == metrics["f_best_sample"] / problem.f_range
    setup = Setup(problem, None, None, build_optimiser(option("optimiser", optimiser)), 12, 18, 1)
    curve = progress(setup, result)["best_delta_f"]
    assert curve[-1] == pytest.approx(metrics["delta_f"]) and np.isin(curve, true / problem.f_range).all()
    assert optimiser == "adaptive" or curve[11] == metrics["delta_f_best_sample"]
