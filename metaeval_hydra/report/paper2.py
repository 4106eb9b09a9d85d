"""Paper 2's figures, results, training times and claims."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from metaeval_hydra.report import convergence, style
from metaeval_hydra.report.claims import Checks, Claims
from metaeval_hydra.report.curves import Curves
from metaeval_hydra.report.item import Item
from metaeval_hydra.report.runs import Runs

RESOLVED = 1e-8  # of Δf: our searches start anew at steps of 1e-4, so a smaller gap is not the models' doing
ARCHIVE_SIZES = (250, 500, 750)  # the authors' runs go as far as the last

claim = Claims()


def at_usual_interval(runs: Runs) -> Runs:
    """The cells of Figure 2."""
    return runs.where(runs.frame.index.isin(_figure2(runs.frame).index))


def _figure2(frame: pd.DataFrame) -> pd.DataFrame:
    """All but the cells that time single fits, and those that vary g_int for Figure 1."""
    frame = frame[~_times_one_fit(frame)]
    if "optimiser.g_int" not in frame or frame["optimiser.g_int"].isna().all():
        return frame
    interval = frame["optimiser.g_int"]
    breadth = frame.groupby(interval)[["model", "optimiser", "benchmark"]].nunique().prod(axis=1)
    return frame[interval.isna() | (interval == breadth.idxmax())]


def _times_one_fit(frame: pd.DataFrame) -> pd.Series:
    return (frame["optimiser"] == "random") & frame["budget"].isin(ARCHIVE_SIZES)


def _single_fits(frame: pd.DataFrame) -> pd.DataFrame:
    """Median seconds, with a row for each size of archive and a column for each model."""
    return frame[_times_one_fit(frame)].pivot_table("fit_seconds", "budget", "model", aggfunc="median")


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
    if len(table := _single_fits(runs.finished)):
        text = "Median seconds for one fit to so many random points."
        yield Item("single_fits", "The authors' models", text, table.rename_axis("rows").reset_index())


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


def _leads(frame: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """For each pair of co-surrogates, the gap between their median final Δf on each benchmark, in decades."""
    frame = _figure2(frame)
    medians = frame[frame["optimiser"] == "csa_cma"].pivot_table(
        "delta_f", "benchmark", "model", aggfunc="median"
    )
    final = np.log10(medians[["gp", "rbf", "rf"]].clip(lower=RESOLVED))
    for first, second in combinations(final, 2):
        yield f"{first}/{second}", (final[first] - final[second]).dropna()


@claim(
    "The co-surrogates end about level.",
    f"Median final Δf within a factor of 10 on over half of the benchmarks. Values below {RESOLVED:g} are level.",
)
def _level(frame: pd.DataFrame) -> Checks:
    for pair, lead in _leads(frame):
        share = (lead.abs() <= 1).mean()
        yield pair, share, share > 0.5


@claim(
    "Their differences depend on the problem.",
    "The gap between two models varies by more than a decade over the benchmarks, unless they are level on all.",
)
def _problem_matters(frame: pd.DataFrame) -> Checks:
    leads = dict(_leads(frame))
    apart = {pair: lead for pair, lead in leads.items() if (lead.abs() > 1).any()}
    for pair, lead in (apart or leads).items():
        yield pair, np.ptp(lead), np.ptp(lead) > 1


def _forests_are_faster(rival: str, frame: pd.DataFrame) -> Checks:
    seconds = _single_fits(frame)
    for rows, ratio in (seconds[rival] / seconds["stock/rf_2018"]).items():
        yield f"{rows} rows", ratio, ratio >= 2


for rival, name in {
    "stock/gp": "scikit-learn's Kriging, which learns its kernel",
    "stock/gp_2018": "that Kriging with a fixed kernel, as in 2018",
    "rbf": "the RBF",
}.items():
    claim(
        f"Forests train much faster: the authors' 10 trees against {name}.",
        "One fit to an archive of the authors' sizes takes at least twice the forest's time.",
    )(partial(_forests_are_faster, rival))


@claim(
    "Forests train much faster: this study's 100 trees against its Kriging and RBF.",
    "The other model's median training time in a run is at least twice the forest's.",
)
def _our_forests_are_faster(frame: pd.DataFrame) -> Checks:
    seconds = _figure2(frame).groupby("model")["fit_seconds"].median()
    for model in ("gp", "rbf"):
        yield model, seconds[model] / seconds["rf"], seconds[model] >= 2 * seconds["rf"]
