import re

import mlflow
import numpy as np
import pandas as pd
import pytest

PAPER1 = ["experiment=paper1", "benchmark=sphere,ackley,rosenbrock", "dims=2", "sampler=lhs,uniform"]


def test_paper1_beside_pandas(folder, cli):
    cli(*PAPER1, "n_samples=16,32")
    cli(*PAPER1, "n_samples=16", "model=dt", "optimiser.start=random")  # not cells of the preset
    ended = cli("report", *PAPER1, "n_samples=16,32,64", "out=r")
    assert ended.out.startswith("Runs: 48 finished, 0 failed, 24 missing. 6 other runs")
    assert len(pd.read_csv("r/runs.csv")) == 48 + 24 + 6

    stored = mlflow.search_runs(
        experiment_names=["paper1"], filter_string="params.`optimiser.start` = 'best'"
    )
    summary = pd.read_csv("r/summary.csv", index_col="model")
    for metric in ("r2", "delta_x", "delta_f"):
        assert summary[metric].to_dict() == pytest.approx(
            stored.groupby("params.model")[f"metrics.{metric}"].median().to_dict()
        )
    expected = stored.groupby(["params.sampler", "params.model", "params.n_samples"])[
        "metrics.r2_fold_mean"
    ].mean()
    assert pd.read_csv("r/figure2.csv")["mean r2_fold_mean"].tolist() == pytest.approx(expected.tolist())
    tests = pd.read_csv("r/tests.csv")
    assert (tests["wins"] + tests["ties"] + tests["losses"] == 3).all() and (tests["cells"] == 12).all()
    verdicts = pd.read_csv("r/claims.csv", index_col="claim")["verdict"]
    assert verdicts["Wald sampling is the worst."] == "not tested"

    names = {path.name for path in (folder / "r").iterdir()}
    assert {f"figure{n}.{kind}" for n in range(1, 5) for kind in ("pdf", "png")} <= names
    assert {
        f"{name}.{kind}" for name in ("table1", "knees", "tests") for kind in ("csv", "md", "tex")
    } <= names
    assert not re.search(r'(src|href)="(?!data:|#)', (folder / "r/report.html").read_text())


def test_paper2(folder, cli):
    narrowed = ["experiment=paper2_quick", "benchmark=bohachevsky_mf", "seed=0", "budget=32"]
    cli(*narrowed)
    cli("report", *narrowed, "out=r", "only=tables")
    assert set(pd.read_csv("r/figure1.csv")["contender"]) == {f"g_int {n}" for n in (1, 2, 3, 5, 10)}
    last = pd.read_csv("r/figure2.csv").groupby("contender")["median"].last()
    final = pd.read_csv("r/final_results.csv")
    assert len(last) == 6 and sorted(last * 76) == pytest.approx(sorted(final["median"]))
    claims = pd.read_csv("r/claims.csv")  # this budget leaves out the authors' archives
    assert (claims["verdict"] == "not tested").equals(claims["claim"].str.contains("authors"))
    shares = pd.read_csv("r/run_lengths.csv").groupby("contender")["share"].last()
    targets = np.logspace(2, -8, 51)
    assert shares.to_dict() == {name: (76 * value <= targets).mean() for name, value in last.items()}


def test_a_users_sweep(folder, cli):
    grid = ["name=<b>mine", "benchmark=sphere", "dims=1", "seed=range(3)"]
    cli("-m", *grid, "model=svr", "model.estimator.C=1,10")
    cli("-m", *grid, "model=rbf", "optimiser=cma,sa_cma")
    cli("report", "name=<b>mine", "out=all", "only=tables")
    summary = pd.read_csv("all/summary.csv")
    assert set(summary.iloc[:, 0]) == {"svr cma C=1", "svr cma C=10", "rbf cma", "rbf sa_cma"}
    assert (pd.read_csv("all/tests.csv")["cells"] == 3).all()
    last = pd.read_csv("all/convergence.csv").groupby("contender")["median"].last()  # cma's is rebuilt
    assert last.to_dict() == pytest.approx(summary.set_index(summary.columns[0])["delta_f"].to_dict())

    cli("report", "name=<b>mine", "model=rbf", "seed=1", "pictures=true", "out=few")
    assert len(pd.read_csv("few/runs.csv")) == len(list(folder.glob("few/picture_*.png"))) == 2
    assert "<b>" not in (folder / "few/report.html").read_text()
    assert "The runs have: rbf, svr" in cli("report", "name=<b>mine", "model=gp", status=2).err
    assert "This store has: <b>mine" in cli("report", "name=mine", status=2).err


def test_the_report_says_who_wins(folder, cli):
    problems = "benchmark=sphere,plane,booth,branin,camel,himmelblau,rosenbrock"
    rows = cli("-m", "model=mean,exact", problems, "n_samples=8").out.splitlines()
    assert [row.split()[0] for row in rows if "sphere" in row or "plane" in row] == ["mean", "exact"] * 2
    assert "In Δf over 7 benchmarks, exact beats mean (" in cli("report", "only=tables", "out=r").out
    assert r"& $\Delta$f / the lowest &" in (folder / "r/summary.tex").read_text()
    few = cli("report", "benchmark=sphere,plane", "only=tables")
    assert "over 2 benchmarks, no pair differs significantly" in few.out
