import json
import shutil

import numpy as np
import pandas as pd
import pytest
from support import METAEVAL, ROOT, finished, is_gone, started, wait_for

from metaeval_hydra import evaluate, make_benchmark
from metaeval_hydra.core.errors import InputError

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


def test_a_kill_repeats_no_finished_call(folder, cli):
    chosen = command(folder, "if count == 5: (home / 'pid').write_text(str(os.getpid())); time.sleep(999)")
    words = [*chosen, "optimiser=adaptive", "budget=10"]
    with started([*METAEVAL, *words]) as parent:
        pid = int(wait_for(lambda: (folder / "pid").exists() and (folder / "pid").read_text()))
        parent.kill()
        wait_for(lambda: is_gone(pid), 10)
    cli(*words)
    assert len(calls(folder)) == 11 and len(set(calls(folder))) == 10


def test_a_time_out_ends_children_and_failures_keep_their_output(tmp_path):
    slow = "(home / 'pid').write_text(str(subprocess.Popen(['sleep', '999']).pid));"
    slow += "print('meshing', flush=True); time.sleep(999)"
    command(
        tmp_path,
        f"if point['x'] == 1: {slow}\nif point['x'] == 0.9 or count == 1: sys.exit('diverged')",
        "timeout: 1.5\nretries: 1",
    )
    seen = problem_in(tmp_path).observe(np.array([[0.3], [0.9], [1.0]]))
    assert seen.values[0] == 0 and len(calls(tmp_path)) == 6
    assert "diverged" in seen.errors[1] and "time limit" in seen.errors[2] and "meshing" in seen.errors[2]
    wait_for(lambda: is_gone(int((tmp_path / "pid").read_text())), 5)
    assert 0 in problem_in(tmp_path).observe(np.array([[0.9]])).errors and len(calls(tmp_path)) == 6
    problem_in(tmp_path, retry_failed=True).observe(np.array([[0.9]]))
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
    assert problem_in(tmp_path)([0.3, 0]) == 0
    assert json.loads(calls(tmp_path)[0])["Länge; (m)"] == "$(touch a)"


def test_a_changed_simulator_stops_and_nothing_is_deleted(tmp_path):
    (tmp_path / "mesh").mkdir()
    command(tmp_path, settings="depends: [mesh/]")
    for version, changed, expected in ((1, "stop", 1), (2, "reuse", 1), (3, "anew", 2)):
        (tmp_path / "mesh/grid.txt").write_text(str(version))
        if version > 1:
            with pytest.raises(InputError, match=r"changed=reuse.*changed=anew"):
                problem_in(tmp_path)
        problem_in(tmp_path, changed=changed)([0.5])
        problem_in(tmp_path)([0.5])
        assert len(calls(tmp_path)) == expected
    assert len(list(tmp_path.glob("p.calls/series-*/high/*.json"))) == 2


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
        ("target: again", "budget=9", "duplicate key"),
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
    cli(*chosen, "optimiser=adaptive", "optimiser.warm_start=my calls (1).csv", "budget=6")
    (run,) = finished()
    assert run.data.metrics["high_evals"] == 6 and run.data.metrics["f_best"] < 1e-8


@pytest.mark.parametrize(
    ("optimiser", "slack"), [("adaptive", 1.03), ("cma", 1.3), ("csa_cma", 1.5), ("lq_cma", 2)]
)
def test_the_example_beam_keeps_its_limit(tmp_path, monkeypatch, optimiser, slack):
    from scipy.optimize import minimize

    shutil.copytree(ROOT / "examples/beam", tmp_path / "beam", ignore=shutil.ignore_patterns("*.calls"))
    monkeypatch.syspath_prepend(tmp_path / "beam")
    from solve import solve

    problem = make_benchmark("user/function", file=str(tmp_path / "beam/function.yaml"))
    result = evaluate(problem, optimiser=optimiser, budget=80)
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
