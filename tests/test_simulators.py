import json
import shutil

import numpy as np
import pandas as pd
import pytest
from support import ROOT, finished, is_gone, wait_for

from metaeval_hydra import Campaign, evaluate, make_benchmark
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.history import History
from metaeval_hydra.simulators.outputs import as_outputs, read_number

# It notes each call, and needs only the standard library.
SCRIPT = """
import json, os, pathlib, subprocess, sys, time
home, point = pathlib.Path(os.environ["METAEVAL_PROBLEM_FOLDER"]), json.load(open("input.json"))
with open(home / "calls.log", "a") as log: print(json.dumps(point), file=log)
count = len((home / "calls.log").read_text().splitlines())
{}
print("solving")
print((point["x"] - 0.3) ** 2)
"""


def command(folder, extra="", settings=""):
    (folder / "solve.py").write_text(SCRIPT.format(extra))
    (folder / "p.yaml").write_text(
        f"command: [python, -S, solve.py]\ninputs: {{x: [0, 1]}}\ntarget: y\n{settings}"
    )
    return ["benchmark=user/command", "benchmark.file=p.yaml"]


def problem_in(folder, kind="command", **settings):
    return make_benchmark(f"user/{kind}", file=str(folder / "p.yaml"), **settings)


def observed(problem, *xs):
    return problem.observe(History.asked(problem.task, problem.to_unit(np.array(xs)[:, None])))


def calls(folder):
    return (folder / "calls.log").read_text().splitlines() if (folder / "calls.log").exists() else []


@pytest.mark.parametrize(
    "source",
    [
        "def f(x): return x[0] - 2 * x[1]",
        "def f(p): return p['a'] - 2 * p['b']",
        "def f(b, a): return {'y': a - 2 * b, 'z': 0}",
    ],
)
def test_a_function_takes_an_array_or_names(tmp_path, source):
    (tmp_path / "mine.py").write_text(source)
    (tmp_path / "p.yaml").write_text(
        "function: mine.py:f\ninputs: {a: [0, 1], b: [0, 1e0]}\ntarget: y\nmaximise: true"
    )
    for model in ("linear", "exact"):
        result = evaluate(problem_in(tmp_path, "function"), model, n_samples=8)
        assert result.x_best.tolist() == [1, 0] and result.f_best == 1 and result.metrics["gain"] > 0


def test_models_share_a_design_and_a_larger_budget_goes_on(folder, cli):
    chosen = command(folder)
    ended = cli("-m", *chosen, "model=gp,rbf", "budget=9", "workers=2")
    assert "At most 18 calls" in ended.out and len(calls(folder)) == 8 + 2
    assert all(run.data.metrics["f_best"] < 1e-3 and "delta_f" not in run.data.metrics for run in finished())
    cli(*chosen, "budget=13")
    assert len(calls(folder)) == 10 + 4 + 1


@pytest.mark.parametrize("optimiser", ["adaptive", "sa_cma", "lq_cma"])
def test_a_larger_budget_repeats_no_call(tmp_path, optimiser):
    command(tmp_path)
    for budget in (24, 30):
        evaluate(problem_in(tmp_path), "rbf", optimiser=optimiser, budget=budget)
    assert len(set(calls(tmp_path))) == len(calls(tmp_path)) <= 30


def test_a_time_out_ends_children_and_failures_keep_their_output(tmp_path):
    slow = "(home / 'pid').write_text(str(subprocess.Popen(['sleep', '999']).pid));"
    slow += "print('meshing', flush=True); time.sleep(999)"
    command(
        tmp_path,
        f"if point['x'] == 1: {slow}\nif point['x'] == 0.9 or count == 1: sys.exit('diverged')",
        "timeout: 1.5\nretries: 1",
    )
    seen = observed(problem_in(tmp_path), 0.3, 0.9, 1.0)
    assert seen.y[0] < 1e-30 and len(calls(tmp_path)) == 6
    assert "diverged" in seen.errors[1] and "time limit" in seen.errors[2] and "meshing" in seen.errors[2]
    wait_for(lambda: is_gone(int((tmp_path / "pid").read_text())), 5)
    assert observed(problem_in(tmp_path), 0.9).failed.all() and len(calls(tmp_path)) == 6
    observed(problem_in(tmp_path, retry_failed=True), 0.9)
    assert len(calls(tmp_path)) == 8


def test_calls_run_in_parallel(tmp_path):
    wait = "while len((home / 'calls.log').read_text().splitlines()) < 3: time.sleep(0.01)"
    command(tmp_path, wait, "parallel: 3\ntimeout: 20")
    assert problem_in(tmp_path)(np.array([[0.3], [0.4], [0.5]])) == pytest.approx([0, 0.01, 0.04])


def test_values_reach_a_command_as_text(tmp_path):
    command(tmp_path)
    (tmp_path / "p.yaml").write_text(
        "command: [python, solve.py]\ninputs: {x: [0, 1], 'Länge; (m)': {levels: ['$(touch a)', b]}}"
    )
    assert problem_in(tmp_path)([0.3, 0]) < 1e-30
    assert json.loads(calls(tmp_path)[0])["Länge; (m)"] == "$(touch a)"


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ("", "", "needs a budget"),
        ("", "budget=9 model=exact", "thousands of times"),
        ("", "budget=9 tune=delta_f", "tune.budget"),
        ("low: {command: [python, solve.py]}", "budget=9", "cost"),
        ("depends: [nothing]", "budget=9", "does not exist"),
        ("maximize: true", "budget=9", "Did you mean 'maximise'"),
        ("limits: {y: 3}", "budget=9", "max: 50"),
        ("target: again", "budget=9", "repeats the key"),
    ],
)
def test_a_command_is_refused_before_any_call(folder, cli, settings, arguments, message):
    assert message in cli(*command(folder, settings=settings), *arguments.split(), status=2).err
    assert calls(folder) == []


def test_a_report_keeps_versions_of_a_simulator_apart(folder, cli):
    cli(*command(folder), "model=rbf", "budget=6")
    cli(*command(folder, "point['x'] += 1"), "model=gp", "budget=6", "benchmark.changed=anew")
    cli("report", "out=r", "only=tables")
    assert pd.read_csv("r/summary.csv")["model"].str.contains("hash=").tolist() == [True, True]


def test_export_and_warm_start(folder, cli):
    chosen = command(folder, "if point['x'] > 0.7: sys.exit(1)")
    evaluate(problem_in(folder), "mean", budget=11)
    cli("export", "problem=p.yaml", "out=my calls (1).csv")
    table = pd.read_csv("my calls (1).csv")
    assert (
        list(table) == ["x", "y"]
        and ((table["y"] == "FAIL") == (table["x"] > 0.7)).all()
        and len(table) == 10
    )
    assert "exists" in cli("export", "problem=p.yaml", "out=my calls (1).csv", status=2).err
    table = pd.concat([table, pd.DataFrame({"x": [1.5], "y": [-7.0]})])  # beyond the bounds, and the lowest
    table.to_csv("my calls (1).csv", index=False)
    shutil.rmtree("p.calls")
    cli(*chosen, "optimiser=adaptive", "optimiser.warm_start=my calls (1).csv", "budget=6")
    (run,) = finished()
    assert run.data.metrics["high_evals"] == 6 and 0 <= run.data.metrics["f_best"] < 1e-3


@pytest.mark.parametrize(
    ("optimiser", "slack"), [("adaptive", 1.03), ("cma", 1.3), ("csa_cma", 1.5), ("lq_cma", 2)]
)
def test_the_example_beam_keeps_its_limit(tmp_path, monkeypatch, optimiser, slack):
    from scipy.optimize import minimize

    shutil.copytree(ROOT / "examples/beam", tmp_path / "beam", ignore=shutil.ignore_patterns("*.calls"))
    monkeypatch.syspath_prepend(tmp_path / "beam")
    from solve import solve

    file = tmp_path / "beam/function.yaml"
    file.write_text(file.read_text().replace("cost: 0.05", "cost: 0.5"))  # fewer calls, for speed
    problem = make_benchmark("user/function", file=str(file))
    result = evaluate(problem, optimiser=optimiser, budget=30 if optimiser == "adaptive" else 80)
    assert solve(**problem.space.point(result.x_best))["mass"] <= 8.5

    def stiffest(*choice):
        limit = {"type": "ineq", "fun": lambda x: 8.5 - solve(*x, *choice)["mass"]}
        return minimize(
            lambda x: solve(*x, *choice)["deflection"],
            [0.3, 0.1, 1],
            bounds=problem.bounds[:3],
            constraints=limit,
        ).fun

    least = min(stiffest(webs, "aluminium") for webs in range(1, 5))  # steel's flanges alone weigh 15 kg
    assert 0.999 * least <= result.f_best <= slack * least


JSON = "json.dump({}, open('output.json', 'w'))"


@pytest.mark.parametrize(
    ("odd", "target"),
    [
        ("print(0.42); sys.exit()", "target: y"),
        ("print(0.42); sys.exit()", ""),
        (JSON.format("{'y': False}"), "target: y"),
        (JSON.format("{'converged': False}"), ""),
        (JSON.format("{'converged': False}"), "target: y"),
        (JSON.format("{'y': 0.1, 'converged': False}"), "target: y"),
        (JSON.format("{'y': 'NaN', 'seconds': 0.2}"), ""),
        (JSON.format("{'y': 'diverged', 'seconds': 0.2}"), ""),
        (JSON.format("True"), "target: y"),
        ("open('output.json', 'w').write('{\"y\": 0.')", "target: y"),
    ],
)
def test_only_what_was_meant_as_a_result_is_one(tmp_path, odd, target):
    """The odd call comes first, and the true minimum is 20."""
    command(tmp_path, f"if point['x'] == 0: {odd}\nelse: " + JSON.format("{'y': 20 + point['x']}"))
    (tmp_path / "p.yaml").write_text(f"command: [python, -S, solve.py]\ninputs: {{x: [0, 1]}}\n{target}")
    seen = observed(problem_in(tmp_path), 0, 0.5, 1)
    assert seen.failed.tolist() == [True, False, False] and seen.y[1:].tolist() == [20.5, 21]
    assert Campaign.from_file(tmp_path / "p.yaml").best.inputs == {"x": 0.5}


def test_a_printed_number_that_proves_to_be_no_result_does_not_stand(tmp_path):
    command(tmp_path, "if point['x'] > 0: " + JSON.format("{'y': 20}"))
    problem = problem_in(tmp_path)
    assert observed(problem, 0).done.all()
    with pytest.raises(InputError, match="no results"):
        observed(problem, 1)
    assert observed(problem_in(tmp_path), 0, 1).failed.tolist() == [True, False] and len(calls(tmp_path)) == 2


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1.0D+03", 1000),
        (" -2.5d-1\r", -0.25),
        ("0.25-102", 0.25e-102),
        ("7", 7),
        ("1_0", None),
        ("3-100", None),
    ],
)
def test_printed_numbers(text, value):
    assert read_number(text) == value


def test_fortran_and_numpy_give_their_numbers(tmp_path):
    given = {"y": np.array([2.5]), "z": [[1]], "field": np.zeros(3), "n": np.int32(4), "mesh": "fine"}
    assert as_outputs(given) == {"y": 2.5, "z": 1, "n": 4, "mesh": "fine"}
    command(tmp_path, "open('output.json', 'w').write('{\"y\": 1.0D+03, \"2d\": 2}')")
    assert problem_in(tmp_path)([0.5]) == 1000
    assert Campaign.from_file(tmp_path / "p.yaml").table["2d"].tolist() == [2]


@pytest.mark.parametrize("down", ["print('licence not found'); sys.exit()", "print('NaN'); sys.exit()"])
@pytest.mark.parametrize("optimiser", ["adaptive", "cma"])
def test_a_simulator_that_only_fails_is_stopped_early_and_tried_again(tmp_path, monkeypatch, down, optimiser):
    command(tmp_path, f"if os.environ.get('DOWN'): {down}")
    monkeypatch.setenv("DOWN", "1")
    with pytest.raises(InputError, match=r"(?s)5 calls failed.*(licence not found|nan)"):
        evaluate(problem_in(tmp_path), "rbf", optimiser=optimiser, budget=9)
    assert len(calls(tmp_path)) == 5
    monkeypatch.delenv("DOWN")
    assert "failed_evals" not in evaluate(problem_in(tmp_path), "rbf", optimiser=optimiser, budget=9).metrics
    assert len(calls(tmp_path)) == 5 + 9


def test_a_licence_lost_halfway_does_not_use_up_the_budget(tmp_path, monkeypatch):
    command(tmp_path, "if count > 3 and os.environ.get('DOWN'): print('nan'); sys.exit()")
    monkeypatch.setenv("DOWN", "1")
    with pytest.raises(InputError, match="retry_failed=true"):
        evaluate(problem_in(tmp_path), "mean", optimiser="adaptive", budget=40)
    monkeypatch.delenv("DOWN")
    result = evaluate(problem_in(tmp_path, retry_failed=True), "mean", optimiser="adaptive", budget=15)
    assert result.history.done.sum() == 15 and len(calls(tmp_path)) == 15 + 12


def test_the_runs_of_a_sweep_learn_alone_and_pay_once(folder, cli):
    chosen = [*command(folder), "optimiser=adaptive", "workers=2"]
    cli("-m", *chosen, "seed=0,1", "model=mean,linear", "budget=5,7")
    assert len(calls(folder)) == len(set(calls(folder))) <= 14
    for run in finished():
        seed, budget = (int(run.data.params[key]) for key in ("seed", "budget"))
        alone = Campaign({"x": [0, 1]}, "y", seed=seed).optimise(lambda x: (x - 0.3) ** 2, budget)
        assert (run.data.metrics["high_evals"], run.data.metrics["f_best"]) == (budget, alone.outputs["y"])
    paid = len(calls(folder))
    cli(*chosen, "seed=5", "model=mean", f"budget={paid + 1}")  # a single run is the campaign
    assert len(calls(folder)) == paid + 1
