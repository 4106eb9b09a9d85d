"""Paper 2's figures, results, training times and claims."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from metaeval_hydra.report import convergence, style
from metaeval_hydra.report.claims import Checks, Claims
from metaeval_hydra.report.contest import FLOOR
from metaeval_hydra.report.curves import Curves
from metaeval_hydra.report.item import Item
from metaeval_hydra.report.runs import Runs

claim = Claims()


def at_usual_interval(runs: Runs) -> Runs:
    """The cells of Figure 2: all but those that vary g_int for Figure 1."""
    if "optimiser.g_int" not in runs.frame:
        return runs
    interval = runs.frame["optimiser.g_int"]
    breadth = runs.frame.groupby(interval)[["model", "optimiser", "benchmark"]].nunique().prod(axis=1)
    return runs.where(interval.isna() | (interval == breadth.idxmax()))


def items(runs: Runs, curves: Curves) -> Iterator[Item]:
    yield from _figure1(runs.finished, curves)
    frame = at_usual_interval(runs).finished
    groups = frame.groupby(["benchmark", "optimiser", "model"])
    table = groups["delta_f_raw"].describe()[["count", "25%", "50%", "75%"]]
    table = table.set_axis(["runs", "lower quartile", "median", "upper quartile"], axis=1).astype(
        {"runs": int}
    )
    table = table.join(groups[["high_evals", "low_evals"]].median())
    yield Item(
        "final_results", "Final results", "f(x_best) − f*, in the benchmark's own units.", table.reset_index()
    )
    table = frame.pivot_table(
        "fit_seconds", ["optimiser", "benchmark"], "model", aggfunc="median"
    ).reset_index()
    yield Item("training_times", "Training times", "Median seconds spent on all the fits of a run.", table)


def _figure1(frame: pd.DataFrame, curves: Curves) -> Iterator[Item]:
    if "optimiser.g_int" not in frame:
        return
    intervals = frame.groupby(["model", "optimiser", "benchmark"])["optimiser.g_int"].transform("nunique")
    frame = frame[intervals > 1].sort_values("optimiser.g_int", key=lambda text: text.astype(int))
    if len(frame):
        problem = frame["benchmark"] + ", " + frame["optimiser"] + " " + frame["model"]
        table = convergence.bands(
            frame.assign(problem=problem, contender="g_int " + frame["optimiser.g_int"]), curves
        )
        names = table["contender"].unique()
        look = {
            name: {"color": shade}
            for name, shade in zip(names, style.ordered_colours(len(names)), strict=True)
        }
        text = "The median and quartiles of the best Δf so far, for each interval between true generations."
        yield Item(
            "figure1",
            "Figure 1: the interval g_int",
            text,
            table,
            partial(convergence.draw_bands, table, look=look),
            reflows=True,
        )


def _final(frame: pd.DataFrame) -> pd.DataFrame:
    """Median final Δf of each co-surrogate on each benchmark, in decades."""
    medians = frame[frame["optimiser"] == "csa_cma"].pivot_table(
        "delta_f", "benchmark", "model", aggfunc="median"
    )
    return np.log10(medians[["gp", "rbf", "rf"]].clip(lower=FLOOR))


@claim(
    "The co-surrogates end about level.",
    "Median final Δf within a factor of 10 on over half of the benchmarks.",
)
def _level(frame: pd.DataFrame) -> Checks:
    final = _final(frame)
    for first, second in combinations(final, 2):
        share = ((final[first] - final[second]).abs() <= 1).mean()
        yield f"{first}/{second}", share, share > 0.5


@claim(
    "Their differences depend on the problem.",
    "Each leads the other, by a factor of 2, on at least one benchmark.",
)
def _problem_matters(frame: pd.DataFrame) -> Checks:
    final = _final(frame)
    for first, second in combinations(final, 2):
        lead = final[second] - final[first]
        fewer = min((lead > np.log10(2)).sum(), (lead < -np.log10(2)).sum())
        yield f"{first}/{second}, the rarer lead", fewer, fewer > 0


@claim("Forests train much faster.", "The other model's median training time is at least twice theirs.")
def _forests_are_fast(frame: pd.DataFrame) -> Checks:
    seconds = frame.groupby("model")["fit_seconds"].median()
    for model in ("gp", "rbf"):
        yield model, seconds[model] / seconds["rf"], seconds[model] >= 2 * seconds["rf"]
