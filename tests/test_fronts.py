"""Several objectives in a study. Fronts with a known formula are the oracle."""

import inspect
import io
import pickle
import re
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymoo.problems import get_problem
from pymoo.util.remote import Remote
from support import finished

from metaeval_hydra import Benchmark, evaluate, make_benchmark
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.experiments.fronts import Fronts
from metaeval_hydra.problems import pymoo_suite
from metaeval_hydra.problems.hypervolume import Hypervolume, balanced, most_valuable
from metaeval_hydra.report import front_figures
from metaeval_hydra.report.fronts import _accuracy

QUICK = {"optimiser.generations": 12, "optimiser.population": 20, "optimiser.points": 8}
WORDS = [f"{key}={value}" for key, value in QUICK.items()]
BOX = [(-1, 2)] * 2
T = np.linspace(0, 1, 200)
FRONT = np.column_stack([2 * T**2, 2 * (1 - T) ** 2])


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    monkeypatch.setattr(Remote, "load", lambda *_, **__: pytest.fail("pymoo went to fetch a front"))


def bowls(X):
    """Its front is FRONT, along the diagonal from (0, 0) to (1, 1)."""
    return np.column_stack([(X**2).sum(1), ((X - 1) ** 2).sum(1)])


def search(problem, model="gp", n_samples=20, settings=None, **more):
    return evaluate(problem, model, "lhs", n_samples, "nsga2", settings=QUICK | (settings or {}), **more)


def area(points):
    """What points dominate up to (1.1, 1.1), as a sum of strips."""
    points = points[(points < 1.1).all(1)]
    x, y = points[points[:, 0].argsort()].T
    return np.diff(x, append=1.1) @ (1.1 - np.minimum.accumulate(y))


def test_the_exact_model_finds_the_front_of_zdt1():
    problem = make_benchmark("suite/pymoo", function="zdt1")
    result = evaluate(problem, "exact", optimiser="nsga2")
    found = get_problem("zdt1").evaluate(result.x_reported)
    whole = 1.1**2 - 1 / 3  # above f2 = 1 − √f1
    assert result.metrics["delta_hv"] == pytest.approx(1 - area(found) / whole, abs=1e-3)
    assert result.metrics["delta_hv"] < 0.02 and result.metrics["cost"] == 32 * 30 + 50


def test_a_run_scores_the_points_found_and_the_design():
    result = search(Benchmark(bowls, BOX, f_opt=FRONT, objectives=2), "rf")
    metrics, X = result.metrics, (1.5 * result.history.U + 0.5)[:20]
    for name, points in (("delta_hv", result.x_reported), ("delta_hv_best_sample", X)):
        assert metrics[name] == pytest.approx(1 - area(bowls(points) / 2) / area(FRONT / 2))
    assert metrics["r2"] == pytest.approx((metrics["r2.f1"] + metrics["r2.f2"]) / 2)
    assert list(result.f_best.values()) == pytest.approx(bowls(result.x_best[None])[0])
    predicted = pickle.loads(pickle.dumps(result.model)).predict(result.x_reported)
    assert list(predicted) == ["f1", "f2"]
    assert np.sort(predicted, axis=0) == pytest.approx(np.sort(result.fronts.predicted, axis=0))


@pytest.mark.parametrize("scale", [[3e7, 1e-5], [-1, -1]])
def test_units_and_direction_change_nothing(scale):
    def run(scale):
        settings = {"f_opt": FRONT * scale, "objectives": 2, "maximise": scale[0] < 0}
        return search(Benchmark(lambda X: bowls(X) * scale, BOX, **settings), "rbf")

    plain, changed = run([1, 1]), run(scale)
    assert changed.x_reported == pytest.approx(plain.x_reported)
    assert changed.metrics["delta_hv"] == pytest.approx(plain.metrics["delta_hv"])
    expected = plain.model.predict([[0, 0]]).to_numpy() * scale
    assert changed.model.predict([[0, 0]]).to_numpy() == pytest.approx(expected)


def test_limits_are_modelled_and_a_point_that_breaks_one_counts_for_nothing():
    problem = Benchmark(
        lambda X: np.column_stack([bowls(X), X.sum(1) - 1]),
        BOX,
        f_opt=FRONT[:100],
        objectives=2,
        inequalities=1,
    )
    exact = search(problem, "exact")
    assert exact.x_reported.sum(1).max() <= 1 and exact.metrics["delta_hv"] < 0.2
    assert list(exact.model.predict([[1, 1]]).iloc[0]) == pytest.approx([2, 0, 1])
    problem.functions[0] = lambda X: np.column_stack([bowls(X), np.sin(1e4 * X.sum(1)) - 0.3])
    blind = search(problem, "rbf")  # no model can learn that limit
    met = blind.x_reported[np.sin(1e4 * blind.x_reported.sum(1)) <= 0.3]
    assert 0 < len(met) < len(blind.x_reported)
    assert blind.fronts.found == pytest.approx(bowls(met))


def test_a_constant_objective_and_a_front_of_one_point():
    problem = Benchmark(lambda X: bowls(X) * [1, 0] + [0, 7], BOX, f_opt=[[0, 7]], objectives=2)
    result = search(problem)
    assert result.metrics["front_size"] == 1 and np.abs(result.x_best).max() < 0.1
    assert 0 < result.metrics["delta_hv"] < result.metrics["delta_hv_best_sample"] < 1
    assert "r2.f2" not in result.metrics and result.metrics["r2"] == result.metrics["r2.f1"]


def test_no_call_meets_the_limits():
    problem = Benchmark(
        lambda X: np.column_stack([bowls(X), 5 + X[:, 0]]), BOX, f_opt=FRONT, objectives=2, inequalities=1
    )
    result = search(problem, "linear")
    assert (result.metrics["delta_hv"], result.metrics["front_size"], result.metrics["cost"]) == (1, 0, 21)
    assert result.metrics["violation"] > 0 and "No call met the limits" in result.notes[-1]


def test_a_sample_is_not_called_twice_and_a_budget_holds():
    problem = Benchmark(bowls, BOX, objectives=2)
    assert search(problem, "mean").metrics["cost"] == 20
    assert search(problem, budget=23).metrics["cost"] == 23


def test_failures_are_avoided():
    problem = Benchmark(lambda X: np.where(X[:, :1] > 0.5, np.nan, bowls(X)), BOX, objectives=2)
    assert search(problem).history[20:].failed.mean() <= 0.25


def test_the_engine_gets_a_delta_hv_and_tuning_serves_each_objective():
    problem = Benchmark(bowls, BOX, f_opt=FRONT, objectives=2)
    result = evaluate(problem, "linear", optimiser="adaptive", budget=14)
    calls = bowls(1.5 * result.history.U + 0.5)
    assert result.metrics["delta_hv"] == pytest.approx(1 - area(calls / 2) / area(FRONT / 2))
    assert result.metrics["delta_hv"] < 0.15 and "delta_hv_best_sample" not in result.metrics
    settings = QUICK | {"tune.trials": 1, "optimiser.generations": 2}
    tuned = evaluate(problem, "dt", optimiser="nsga2", n_samples=10, tune="r2", settings=settings)
    assert tuned.tuning and {"r2.f1", "r2.f2"} <= tuned.metrics.keys()


@given(st.integers(0, 999), st.integers(2, 30))
def test_hypervolume_against_strips(seed, count):
    rng = np.random.default_rng(seed)
    x = np.sort(np.append(rng.random(count), [0, 1]))
    front, points, scale = np.column_stack([x, 1 - x**2]), rng.random((5, 2)) + 0.6, [1e6, 1e-3]
    missed = Hypervolume.of(front * scale + 5, points * scale + 5).missed(points * scale + 5)
    assert missed == pytest.approx(1 - area(points) / area(front))
    kept = front[most_valuable(front, len(front) - 1)]
    assert area(kept) == pytest.approx(max(area(np.delete(front, k, 0)) for k in range(len(front))))
    assert front[balanced(front * scale)].max() == pytest.approx(front.max(1).min())


@pytest.mark.parametrize("count", [2, 3, 4])
def test_every_front_is_drawn_with_its_points(count):
    arrays = np.random.default_rng(0).random((4, 5, count))
    fronts = Fronts.loads(Fronts(list("abcd")[:count], np.ones(count), *arrays).dumps())
    figure = front_figures.fronts({"": fronts})
    assert [text.get_text() for text in figure.legends[0].texts][::3] == ["true front", "found"]
    last = figure.axes[0].lines[-1]
    if count < 4:
        assert np.transpose(last.get_data_3d() if count == 3 else last.get_data()) == pytest.approx(arrays[2])


def test_every_name_of_pymoos_is_a_benchmark_and_none_is_fetched(monkeypatch):
    monkeypatch.setattr(pymoo_suite, "GENERATIONS", 1)
    monkeypatch.setattr(pymoo_suite, "_front", pymoo_suite._front.__wrapped__)
    names = re.findall(r'"(\S+)": \w+,', inspect.getsource(get_problem))
    assert len(names) > 100
    for name in sorted(set(names) - {"knp", "modact"}):
        problem = make_benchmark("suite/pymoo", function=name)
        is_known = problem.f_opt is not None or problem.front is not None
        assert is_known or "no delta_hv" in problem.front_note, name


def test_a_searched_front_is_near_the_formulas(monkeypatch):
    monkeypatch.setattr(pymoo_suite, "GENERATIONS", 15)
    problem = make_benchmark("suite/pymoo", function="bnh")
    searched = pymoo_suite._by_search(problem, np.random.default_rng(0))
    assert Hypervolume.of(problem.front, searched).missed(searched) < 0.01


def test_one_objective_with_limits():
    problem, source = make_benchmark("suite/pymoo", function="g24"), get_problem("g24")
    result = evaluate(problem, "gp")
    value, limits = source.evaluate(result.x_best, return_values_of=["F", "G"])
    assert (limits <= 0).all() and result.metrics["delta_f_raw"] == pytest.approx(
        value[0] + 5.50801327, abs=1e-6
    )
    assert result.metrics["delta_f"] < result.metrics["delta_f_best_sample"]
    assert problem.regret(np.array(-7.0)) > 1  # which only a point that breaks a limit can give


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, {}, "needs one objective.*adaptive.*nsga2"),
        ({}, {"optimiser": "nsga2", "model": "svr", "tune": "delta_f"}, "tune=r2"),
        ({"function": "g6"}, {"optimiser": "nsga2"}, "needs several objectives.*cma"),
        ({"function": "zdt9"}, {}, "cannot make the problem 'zdt9'"),
        ({"function": "bnh", "dims": 3}, {}, "has 2 dimensions"),
        ({"function": "dtlz2", "objectives": 5}, {}, "1 to 4"),
    ],
)
def test_what_cannot_be_run_is_refused(settings, arguments, message):
    with pytest.raises(InputError, match=message):
        evaluate(make_benchmark("suite/pymoo", **settings), **arguments)


def test_without_pymoo_the_install_command_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymoo", None)
    with pytest.raises(InputError, match="pip install pymoo"):
        make_benchmark("suite/pymoo")
    with pytest.raises(InputError, match="pip install pymoo"):
        search(Benchmark(bowls, BOX, objectives=2))


def test_the_best_r2_is_set_against_the_best_front():
    rows = [("a", 0, 0.9, 0.1), ("b", 0, 0.8, 0.2), ("a", 1, 0.9, 0.5), ("b", 1, 0.8, 0.2)]
    rows += [("a", 2, 0.9, 1.0), ("b", 2, 0.8, 1.0)]  # which tells nothing
    runs = pd.DataFrame(rows, columns=["model", "cell", "r2", "delta_hv"]).assign(problem="p", dims=2)
    (item,) = _accuracy(runs)
    assert "best front in 1 of 2 cells. In 1 it misses more than twice" in item.finding
    assert len(item.draw().axes[0].lines) == 2


def test_a_study_of_problem_files_and_benchmarks(folder, cli):
    import mlflow

    (folder / "wing.py").write_text(
        "def f(a, b): return {'mass': a * a + b * b, 'lift': -((a - 1) ** 2) - b * b}"
    )
    for name, targets in (("one", "[mass, lift]"), ("two", "[lift, mass]")):
        text = f"""function: wing.py:f
            inputs: {{a: [-1, 2], b: [-1, 2]}}
            target: {targets}
            maximise: [lift]"""
        (folder / f"{name}.yaml").write_text(re.sub(r"\n +", "\n", text))
    common = ["-m", "optimiser=nsga2", *WORDS, "n_samples=12", "workers=1"]
    cli(*common, "benchmark=user/function", "benchmark.file=one.yaml,two.yaml", "model=exact,dt")
    runs = {(run.data.params["benchmark.file"], run.data.params["model"]): run for run in finished()}
    one, two = runs["one.yaml", "exact"], runs["two.yaml", "exact"]
    assert one.data.tags["x_best"] == two.data.tags["x_best"] and "delta_hv" not in one.data.metrics
    assert (
        one.data.metrics["gain"] == pytest.approx(two.data.metrics["gain"]) and one.data.metrics["gain"] > 0
    )
    at = pd.DataFrame({"b": [1.0], "a": [2.0]})
    for uri in (
        f"runs:/{one.info.run_id}/model",
        f"models:/{mlflow.get_run(one.info.run_id).outputs.model_outputs[0].model_id}",
    ):
        assert mlflow.pyfunc.load_model(uri).predict(at).to_dict("records") == [
            pytest.approx({"mass": 5, "lift": -2})
        ]
    archive = pd.read_csv(io.StringIO(mlflow.artifacts.load_text(f"{one.info.artifact_uri}/archive.csv")))
    assert archive["on_front"].sum() >= one.data.metrics["front_size"] / 2

    ended = cli(*common, "benchmark=suite/pymoo", "benchmark.function=bnh", "model=exact,dt")
    assert "delta_hv_best_sample" in ended.out
    cli("model=dt", "workers=1")
    said = cli("report", "only=tables", "out=r").out
    assert "the best R² has the best front" not in said  # beside the exact one, there is one model
    assert "exact has the lowest ΔHV on 3 of 3 benchmarks" in said and "With dt, Δf is" in said
    table = pd.read_csv("r/fronts_by_benchmark.csv").set_index("problem")
    logged = [run.data.metrics["delta_hv"] for run in finished() if "delta_hv" in run.data.metrics]
    assert sorted(table.loc["pymoo bnh", ["exact", "dt"]]) == pytest.approx(sorted(logged))
