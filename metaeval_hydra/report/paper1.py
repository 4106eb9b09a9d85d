"""Paper 1's table, figures and knee points."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from metaeval_hydra.problems import formulas
from metaeval_hydra.report import paper1_figures as figures
from metaeval_hydra.report import picture, statistics
from metaeval_hydra.report.contest import FLOOR
from metaeval_hydra.report.item import Item
from metaeval_hydra.report.runs import Runs

PAPERS_R2, ROBUST_R2, WHOLE_BOX_R2 = "mean r2_fold_mean", "median r2", "median r2_test"
_STATISTICS = {
    PAPERS_R2: ("r2_fold_mean", "mean"),
    ROBUST_R2: ("r2", "median"),
    WHOLE_BOX_R2: ("r2_test", "median"),
}


def items(runs: Runs) -> Iterator[Item]:
    frame = runs.finished
    yield Item(
        "table1",
        "Table I: the benchmarks",
        "Δf is divided by the range, which is the one in 2-D.",
        benchmarks(frame),
    )
    yield from _figure1(runs)
    table = accuracy(frame, ["dims", "sampler", "model", "n_samples"])
    text = "The paper's statistic, over benchmarks. The dotted line is 32N."
    text += " A hollow arrowhead marks a value below −0.5."
    yield Item(
        "figure2",
        "Figure 2: R² against sample size",
        text,
        table,
        partial(figures.learning, table, PAPERS_R2),
    )
    text = "The same by the median of the pooled R², which one wild fold cannot move."
    yield Item(
        "figure2_robust",
        "Figure 2 by a robust statistic",
        text,
        draw=partial(figures.learning, table, ROBUST_R2),
    )
    if len(largest := largest_lhs(frame)):
        table = (
            largest.groupby(["dims", "benchmark", "model"])[["r2_fold_mean", "delta_x", "delta_f"]]
            .mean()
            .reset_index()
        )
        text = f"Latin hypercubes of {largest['n_samples'].max()} samples."
        text += f" A hollow arrowhead marks an R² below −0.5, or a Δf below {FLOOR:g}."
        yield Item("figure3", "Figure 3: each benchmark", text, table, partial(figures.each_benchmark, table))
    middle = near_512(frame)
    table = accuracy(middle, ["sampler", "model"])
    text = (
        f"{middle['n_samples'].max()} samples, over benchmarks and dimensions. Cross-validation scores a clustered "
        "design only near its cluster, whereas r2_test covers the whole box."
    )
    yield Item(
        "figure4", "Figure 4: the samplers", text, table, partial(figures.samplers, table, list(_STATISTICS))
    )
    table = knees(frame)
    text = (
        "A knee is the point of a curve nearest to (0, 1), in samples per dimension. The curve pools models and "
        "benchmarks. Sizes run from 0 to 1 on a linear or a log axis. For Δf, the curve is the share of the "
        "fall in its geometric mean from the smallest size to the best."
    )
    yield Item("knee_summary", "Knee points", text, knee_summary(table))
    wide = table.assign(curve=table["curve"] + ", " + table["axis"]).pivot_table(
        "knee", ["sampler", "dims"], "curve"
    )
    yield Item(
        "knees", "Knee points for each sampler and dimension", "In samples per dimension.", wide.reset_index()
    )


def benchmarks(frame: pd.DataFrame) -> pd.DataFrame:
    names = {f"benchmark.{key}": key for key in ("formula", "box", "optimum", "f_range")}
    table = (
        frame.reindex(columns=["benchmark", *names])
        .drop_duplicates()
        .rename(columns=names)
        .sort_values("benchmark")
    )
    text = [getattr(formulas, str(name), None).__doc__ for name in table["formula"]]
    return table.assign(formula=text, optimum=table["optimum"].astype(object).fillna("on the wall"))


def _figure1(runs: Runs) -> Iterator[Item]:
    frame = runs.finished[runs.finished["run_id"].isin(picture.drawable(runs))]
    wanted = {"model": "svr", "benchmark": "schwefel", "sampler": "lhs", "n_samples": 64}
    if len(frame):
        likeness = sum(frame[key] == value for key, value in wanted.items())
        yield picture.picture(
            runs, frame.loc[pd.Series(likeness).idxmax(), "run_id"], "figure1", "Figure 1: Δx and Δf"
        )


def accuracy(frame: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return frame.groupby(keys).agg(runs=("status", "size"), **_STATISTICS).reset_index()


def largest_lhs(frame: pd.DataFrame) -> pd.DataFrame:
    """The cells of Figure 3: the lowest and the highest dimension, at the largest size."""
    lhs = frame[frame["sampler"] == "lhs"]
    return lhs[
        (lhs["n_samples"] == lhs["n_samples"].max())
        & lhs["dims"].isin([lhs["dims"].min(), lhs["dims"].max()])
    ]


def near_512(frame: pd.DataFrame) -> pd.DataFrame:
    """The cells of Figure 4."""
    return frame[frame["n_samples"] == min(frame["n_samples"].unique(), key=lambda size: abs(size - 512))]


def knees(frame: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (sampler, dims), runs in frame.groupby(["sampler", "dims"]):
        curves = accuracy(runs, ["n_samples"]).set_index("n_samples")[[PAPERS_R2, ROBUST_R2]]
        regret = np.exp(np.log(runs["delta_f"].clip(lower=FLOOR)).groupby(runs["n_samples"]).mean())
        curves["delta_f"] = (regret.iloc[0] - regret) / (regret.iloc[0] - regret.min() or 1.0)
        for name, curve in curves.dropna(axis=1, how="all").items():
            for axis in ("linear", "log"):
                size = statistics.knee(curve.index.to_numpy(), curve.to_numpy(), axis == "log")
                rows.append(
                    {"sampler": sampler, "dims": dims, "curve": name, "axis": axis, "knee": size / dims}
                )
    return pd.DataFrame(rows)


def knee_summary(table: pd.DataFrame) -> pd.DataFrame:
    return (
        table.groupby(["curve", "axis"], sort=False)["knee"]
        .agg(["mean", "median", "min", "max"])
        .reset_index()
    )
