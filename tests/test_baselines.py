"""The baselines from other libraries get all that a task says, and a user's own optimiser joins in."""

import logging
import sys
from importlib.util import find_spec

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import minimize

from metaeval_hydra import Problem, evaluate, make_benchmark
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.history import History
from metaeval_hydra.core.parsing import parse_task
from metaeval_hydra.experiments.catalogue import option
from metaeval_hydra.experiments.config import build_optimiser
from metaeval_hydra.optimisers.failures import WorstForFailures
from metaeval_hydra.optimisers.optimiser import Search, Stepwise
from metaeval_hydra.optimisers.own import as_optimiser

needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="needs torch")
LEARNERS = ["cobyqa", "optuna_tpe", pytest.param("optuna_gp", marks=needs_torch)]
MIXED = {
    "rate": {"low": 1e-4, "high": 1.0, "log": True},
    "ribs": {"low": 1, "high": 9, "integer": True},
    "skin": {"low": 1.0, "high": 6.0, "step": 0.5},
    "bolt": {"levels": [12, 4, 6]},
    "alloy": {"levels": ["steel", "brass", "tin"]},
    "fixed": [2, 2],
}


def searched(optimiser, task, f, budget, design=0):
    """Every call. `f` takes columns by name."""

    def observe(asked):
        return asked.told(np.transpose(f(**task.space.values(asked.U))))

    start = observe(History.asked(task, task.space.draw(design, np.random.default_rng(0))))
    is_named = isinstance(optimiser, str)
    built = build_optimiser(option("optimiser", optimiser)) if is_named else as_optimiser(optimiser)
    stepwise = Stepwise(built, Search(start, budget, None, 0))
    while asked := stepwise.ask(1):
        stepwise.tell(observe(*asked))
    return stepwise.close()


def mixed(rate, ribs, skin, bolt, alloy, fixed):
    return (np.log10(rate) + 3) ** 2 + (ribs - 3) ** 2 + skin + bolt + (alloy != "brass")


@pytest.mark.parametrize("design", [0, 8])
@pytest.mark.parametrize("name", ["random", *LEARNERS])
def test_every_kind_of_input_and_rules(name, design):
    task = parse_task(MIXED, "f", False, None, ["skin + 1 <= ribs"], None)
    calls = searched(name, task, mixed, 30, design)
    assert len(calls) == 30 and task.space.obeys(calls.U).all()
    np.testing.assert_allclose(task.space.rounded(calls.U), calls.U, atol=1e-12)


@pytest.mark.parametrize("name", LEARNERS)
def test_limits_guide_the_search(name):
    """The target alone leads to x = 0, far from where the limit is met."""
    task = parse_task({"x": [0, 1], "y": [0, 1]}, "f", True, {"g": {"min": 0.7}}, None, None)
    calls = searched(name, task, lambda x, y: (-x - (y - 0.4) ** 2, x), 40)
    assert np.median(calls.outputs[-20:, 1]) > 0.6 and calls.outputs[calls.best(), 0] > -0.75


def test_tpe_makes_the_trials_of_a_plain_optuna_study(capfd):
    def objective(trial):
        rate, ribs = trial.suggest_float("rate", 1e-4, 1, log=True), trial.suggest_int("ribs", 1, 9)
        return mixed(rate, ribs, 0, 0, trial.suggest_categorical("alloy", ["steel", "brass", "tin"]), 2)

    task = parse_task({name: MIXED[name] for name in ("rate", "ribs", "alloy")}, "f", False, None, None, None)
    optuna.logging.set_verbosity(logging.INFO)
    heard = []
    optuna.logging.get_logger("optuna").addHandler(handler := logging.Handler())
    handler.emit = heard.append
    calls = searched("optuna_tpe", task, lambda **point: mixed(**point, skin=0, bolt=0, fixed=2), 25)
    optuna.logging.get_logger("optuna").removeHandler(handler)
    assert optuna.logging.get_verbosity() == logging.INFO and not heard
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, 25)
    assert calls.y == pytest.approx([trial.value for trial in study.trials])


def test_tpe_learns_from_a_design():
    task = parse_task({"x": [0, 1]}, "f", False, None, None, None)
    assert np.median(searched("optuna_tpe", task, lambda x: abs(x - 0.8), 38, design=30).y[30:]) < 0.08


def test_cobyqa_makes_the_calls_of_scipy_from_the_best_sample():
    problem, values = make_benchmark("rosenbrock"), []
    calls = evaluate(problem, "linear", optimiser="cobyqa", n_samples=6, budget=25).history
    minimize(
        lambda u: values.append(problem(problem.from_unit(u))) or values[-1],
        calls.U[calls.y[:6].argmin()],
        method="COBYQA",
        bounds=[(-1, 1)] * 2,
        options={"initial_tr_radius": 0.5, "maxfev": 25},
    )
    assert calls.y[6:] == pytest.approx([value for value in values if value not in calls.y[:6]][:19])


def test_cobyqa_pays_once_for_each_point_of_a_small_space():
    task = parse_task({"n": {"low": 1, "high": 4, "integer": True}}, "f", False, None, None, None)
    assert sorted(searched("cobyqa", task, lambda n: n, 50).y) == [1, 2, 3, 4]


def test_random_points_are_even_on_each_inputs_own_scale():
    task = parse_task(MIXED, "f", False, None, None, None)
    values = task.space.values(searched("random", task, mixed, 2000).U)
    assert stats.kstest(np.log10(values["rate"]), stats.uniform(-4, 4).cdf).pvalue > 0.01
    assert stats.chisquare(np.bincount(values["ribs"])[1:]).pvalue > 0.01


@given(st.lists(st.none() | st.floats(-9, 9), max_size=8))
def test_a_failure_is_told_as_the_worst_value_before_it(values):
    worst = WorstForFailures()
    for count, value in enumerate(values):
        before = max((each for each in values[:count] if each is not None), default=np.nan)
        np.testing.assert_equal(worst(np.array([[value]], float)).item(), before if value is None else value)


def test_without_torch_no_run_starts(folder, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    ended = cli("-m", "optimiser=random,optuna_gp", status=2)
    assert "pip install torch" in ended.err and not list(folder.glob("mlruns/*/*"))


def test_an_own_optimiser_sees_what_its_contract_says():
    task = parse_task({"x": [0, 10]}, "f", True, {"g": {"max": 3}}, None, None)
    seen = []

    def own(run):
        seen.extend([run.dims, run.budget, len(run.y), run.call([0.0]), run.call([[-1], [7]]).tolist()])
        run.X[:] = 0.3  # the history is not the optimiser's to change
        seen.extend([run.X[2:, 0].tolist(), run.margins[2:4, 0].tolist(), len(run.call(np.empty((0, 1))))])
        while True:
            run.call(run.rng.uniform(-1, 1, (4, 1)))

    calls = searched(own, task, lambda x: (np.where(x == 10, np.nan, x), x), 11, design=2)
    assert seen == [1, 11, 2, -5, [0, np.inf], [0, -1, 1], [2, -3], 0] and len(calls) == 11


def test_an_own_class_uses_the_model_and_the_low_fidelity_and_starts_afresh():
    class Screened:
        low_calls, searches = 50, 0

        def __call__(self, run):
            self.searches += 1
            assert self.searches == 1 and run.call_low([1.0]) == 7
            grid = np.linspace(-1, 1, 201)[:, None]
            run.call(grid[run.fit().predict(grid).argmin()])

    own, problem = Screened(), Problem(lambda x: (x[0] - 0.25) ** 2, [(0, 1)], lambda x: 7 * x[0])
    for _ in range(2):
        result = evaluate(problem, "gp", optimiser=own, budget=30)
        assert result.f_best < 1e-20 and (result.metrics["high_evals"], result.metrics["low_evals"]) == (
            21,
            1,
        )


@pytest.mark.parametrize(
    ("own", "said"),
    [
        (lambda: 0, r"function of \(run\)"),
        (3, "int does not fit"),
        (lambda run: run.call([0.0] * 3), "one point of 2 coordinates"),
        (lambda run: run.call([0, np.nan]), "NaN"),
        (lambda run: (yield), "without a call"),
        (lambda run: run.call_low([0, 0]), "low_calls"),
    ],
)
def test_a_broken_contract_is_named(own, said):
    with pytest.raises(InputError, match=said):
        evaluate(make_benchmark("booth"), "mean", optimiser=own)


def test_own_parts_join_by_yaml_and_an_edit_makes_new_runs(folder, cli):
    for group, target in {"optimiser": "own_parts.Middle\nx: 0.0", "sampler": "own_parts.edge"}.items():
        (folder / "mine" / group).mkdir(parents=True)
        (folder / "mine" / group / "own.yaml").write_text(f"_target_: {target}\n")
    code = folder / "own_parts.py"
    code.write_text(
        "def edge(n, dims, rng):\n    return rng.random((n, dims)) / 4\n"
        "class Middle:\n    def __init__(self, x):\n        self.x = x\n"
        "    def __call__(self, run):\n"
        "        assert run.X.max() <= -0.5\n        run.call([self.x] * run.dims)\n"
    )
    words = [
        "--config-dir",
        "mine",
        "-m",
        "optimiser=own",
        "sampler=own",
        "benchmark=sphere",
        "model=mean",
        "workers=1",
    ]
    cli(*words)
    assert ": 0 new" in cli(*words, "dry_run=true").out
    assert "unexpected keyword argument 'size'" in cli(*words, "+sampler.size=1", status=2).err
    code.write_text(code.read_text().replace("/ 4", "/ 5"))
    assert ": 1 new" in cli(*words, "dry_run=true").out
    del sys.modules["own_parts"]
