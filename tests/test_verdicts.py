"""What a report concludes and draws, on runs whose results are made up so that the answer is known."""

import json
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaeval_hydra import load_runs
from metaeval_hydra.report import comparison_figures, paper1_figures, style
from metaeval_hydra.tracking.record import KEY, NOTE, Record
from metaeval_hydra.tracking.store import Store

USUAL = {"model": "gp", "sampler": "lhs", "benchmark": "sphere", "optimiser": "cma", "tune": "none"}
USUAL |= {"dims": 2, "n_samples": 5, "budget": 6, "seed": 0}


def log(*records):
    with Store("metaeval") as store:
        for record in records:
            store.log(record)


def made_up(params, metrics, archive=None, tags=None):
    params = USUAL | params
    files = {} if archive is None else {"archive.csv": pd.DataFrame(archive).to_csv(index=False).encode()}
    return Record("run", params, {"high_evals": 6} | metrics, files, {KEY: json.dumps(params)} | (tags or {}))


def test_the_page_opens_with_the_leader_and_pools_ratios(folder, cli):
    # Pooled, the median Δf of svr is the lower. Yet gp is 20,000 times better on one, and level on the other.
    results = {
        ("gp", "sphere"): [1e-8] * 3,
        ("gp", "ackley"): [0.30, 0.31, 0.32],
        ("svr", "sphere"): [2e-4] * 3,
        ("svr", "ackley"): [0.2, 0.33, 0.34],
    }
    log(
        *(
            made_up(
                {"model": model, "benchmark": name, "seed": seed}, {"delta_f": value, "gain": 0.315 - value}
            )
            for (model, name), values in results.items()
            for seed, value in enumerate(values)
        )
    )
    cli("report", "out=r")
    page = Path("r/report.html").read_text()
    lead = page.split('class="lead">')[1]
    assert lead.startswith("gp has the lowest Δf on 2 of 2 benchmarks. The Δf of svr, the next, is 150 times")
    assert "gp beats the best sample of its design in 5 of 6 runs. Chance could explain this" in lead
    summary = pd.read_csv("r/summary.csv", index_col="model")
    assert summary["delta_f"]["svr"] < summary["delta_f"]["gp"] and list(summary.index) == ["gp", "svr"]
    assert summary["delta_f_ratio"].tolist() == pytest.approx(
        [1.5 ** (1 / 6), (8e12 * 0.33 * 0.34 / 0.31 / 0.32) ** (1 / 6)]
    )
    assert ">Δf</th>" not in page and ">–</td>" not in page


@pytest.mark.parametrize("is_format_1", [False, True])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_run_that_breaks_a_limit_loses(folder, cli, is_format_1, sign):
    def run(optimiser, seed, value, broke):
        params = {
            "optimiser": optimiser,
            "seed": seed,
            "benchmark": "user/function",
            "benchmark.file": "p.yaml",
        }
        best = [np.nan] * 5 + [np.nan if broke else value]  # no sample met the limit
        archive = {"high_evals": range(1, 7), "low_evals": 0, "best_f": best}
        metrics = {"f_best": value} | ({"gain": 1} if is_format_1 else {"violation": int(broke), "cost": 6})
        note = (
            {NOTE: "No call met the limits. x_best is the one that came nearest."}
            if broke and is_format_1
            else {}
        )
        return made_up(params | ({"maximise": True} if sign < 0 else {}), metrics, archive, note)

    log(*(run("plain_cma", seed, sign * seed, True) for seed in range(8)))
    log(*(run("adaptive", seed, sign * (50 + seed), False) for seed in range(8)))
    said = cli("report", "only=tables", "out=r").out
    assert "adaptive has the best value on 8 of 8 seeds" in said and "adaptive beats plain_cma" in said
    assert "plain_cma broke a limit in 8 of 8 runs" in said
    assert pd.read_csv("r/by_benchmark.csv").iloc[0, 2:].tolist() == [sign * 53.5, sign * np.inf]
    assert pd.read_csv("r/runs.csv")["gain"].isna().all()


def test_expected_running_times_distributions_and_exports(folder, cli):
    regrets = [[50, 50, 0.5, 0.5, 0.05, 0.05], [5, 5, 5, 0.5], [500, 50, 5, 5, 5, 5]]
    for seed, regret in enumerate(regrets):  # as format 1 logged them: without a cost
        calls = np.arange(1, len(regret) + 1)
        archive = {
            "high_evals": calls,
            "low_evals": 5 * calls,
            "best_f": regret,
            "best_delta_f": np.divide(regret, 8),
        }
        metrics = {"high_evals": calls[-1], "low_evals": 5 * calls[-1], "f_best": regret[-1]}
        metrics |= {"delta_f": regret[-1] / 8, "delta_f_raw": regret[-1]}
        params = {"optimiser": "csa_cma", "seed": seed, "benchmark.low_cost": 0.1, "benchmark.shift": False}
        log(made_up(params | {"code_hash": "12e5"}, metrics, archive))
    cli("report", "only=tables", "out=r")
    expected = {100: 4 / 3, 10: 7 / 3, 1: (3 + 4 + 6) / 2, 0.1: (5 + 4 + 6) / 1, 0.01: np.inf}
    for name, price in (("ert", 1), ("ert_cost", 1.5)):
        found = pd.read_csv(f"r/{name}.csv").set_index("target")["ert"]
        assert found[list(expected)].tolist() == pytest.approx([price * value for value in expected.values()])
    shares = pd.read_csv("r/run_lengths.csv").set_index("calls per dimension")["share"]
    assert (shares[[0.5, 1.5, 3]] * 3 * 51).tolist() == pytest.approx([2 + 7 + 0, 12 + 7 + 7, 17 + 12 + 7])
    assert pd.read_csv("r/run_lengths_cost.csv").iloc[-1, 2:].tolist() == pytest.approx([4.5, shares[3]])

    table = load_runs()
    assert table["cost"].tolist() == [9, 6, 9] and table["benchmark.low_cost"].sum() == pytest.approx(0.3)
    assert (
        table["benchmark.shift"].dtype == bool
        and table["seed"].dtype == int
        and table["code_hash"][0] == "12e5"
    )
    cli("export", "format=csv", "out=runs.csv")
    assert pd.read_csv("runs.csv")["delta_f"].tolist() == table["delta_f"].tolist()
    assert "force=true" in cli("export", "format=csv", "out=runs.csv", status=2).err

    cli("export", "name=metaeval", "format=ioh", "out=ioh")
    (file,) = Path("ioh").glob("*/IOHprofiler_*.json")
    (scenario,) = json.loads(file.read_text())["scenarios"]
    assert [(run["evals"], run["best"]["evals"]) for run in scenario["runs"]] == [(6, 5), (4, 4), (6, 3)]
    first = (file.parent / scenario["path"]).read_text().split("evaluations raw_y cost\n")[1]
    assert first == "1 50.0 1.5\n3 0.5 4.5\n5 0.05 7.5\n6 0.05 9\n"


def test_a_report_replaces_no_file_of_the_users(folder, cli):
    log(made_up({}, {"delta_f": 1}))
    Path("summary.csv").write_text("mine")
    assert "would replace summary.csv" in cli("report", "out=.", status=2).err
    assert Path("summary.csv").read_text() == "mine"
    for _ in range(2):
        cli("report", "out=r", "only=tables")


def marks(figure):
    return [
        (line.get_marker(), *line.get_xydata()[0])
        for axes in figure.axes
        for line in axes.lines
        if line.get_gid()
    ]


@style.applied()
def test_a_value_beyond_an_axis_is_drawn_as_such():
    table = pd.DataFrame(
        {"dims": 2, "sampler": "lhs", "model": "gp", "n_samples": [8, 16, 32], "r2": [-40, -0.5, 1]}
    )
    figure = paper1_figures.learning(table, "r2")
    assert marks(figure) == [("v", 8, -0.5)] and "beyond the axis" in str(figure.legends[0].texts)
    assert [-40, -0.5, 1] in [list(line.get_ydata()) for line in figure.axes[0].lines]
    rows = [
        ["r2", "a", -900, -999, 0],
        ["r2", "b", 0.5, 0, 1],
        ["delta_f", "a", 0, 0, 1],
        ["delta_f", "b", np.inf, 1, np.inf],
    ]
    figure = comparison_figures.intervals(
        pd.DataFrame(rows, columns=["metric", "contender", "median", "low", "high"])
    )
    assert marks(figure) == [("<", -1, 0), ("<", 1e-9, 0), (">", 1, 1)]


@given(st.floats(-9, 4), st.floats(0.01, 12))
@style.applied()
def test_the_labels_of_a_logarithmic_axis_are_there_and_apart(start, decades):
    figure, ((axes,),) = style.new_figure(panel=(1.8, 1))
    axes.plot(10.0 ** np.array([start, start + decades]), [0, 1])
    style.log_scale(axes, "x")
    figure.set_layout_engine(None)
    low, high = axes.get_xlim()
    boxes = [
        text.get_window_extent() for text in axes.get_xticklabels() if low <= text.get_position()[0] <= high
    ]
    assert boxes and all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_tied_ranks_have_lines_of_their_own():
    figure = comparison_figures.critical_difference(pd.Series({"a": 1.0, "b": 3.0, "c": 3.0, "d": 3.0}), 0.5)
    drops = sorted(line.get_xdata()[1] for line in figure.axes[0].lines[:4])
    assert np.diff(drops).min() > 0.05 and drops == pytest.approx([1, 3, 3, 3], abs=0.1)


def test_the_python_interface_changes_nothing_of_other_libraries(folder):
    log(made_up({}, {"delta_f": 1}))
    program = """
import logging, sys, matplotlib, mlflow, numpy as np, optuna, pandas as pd, sqlalchemy

def state():
    levels = [logging.getLogger(name).level for name in ("", "mlflow", "urllib3", "optuna", "alembic")]
    engine = sqlalchemy.create_engine("sqlite://")
    return dict(matplotlib.rcParams), levels, len(engine.pool.dispatch.connect), mlflow.get_tracking_uri()

before = state()
import metaeval_hydra as ours
ours.evaluate(ours.make_benchmark("sphere"), "dt", n_samples=8, tune="r2", settings={"tune.trials": 2})
x = np.random.default_rng(0).random(12)
ours.recommend(pd.DataFrame({"x": x, "y": x**2}), target="y", models=["linear"], out="advice")
ours.load_runs()
assert state() == before
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
