"""The part of a report for runs with several objectives, which are compared by ΔHV."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from metaeval_hydra.experiments.fronts import FILE, Fronts
from metaeval_hydra.problems.hypervolume import Hypervolume, nondominated
from metaeval_hydra.report import convergence, front_figures
from metaeval_hydra.report.cells import cell
from metaeval_hydra.report.comparison import comparison
from metaeval_hydra.report.contest import Contest, contest
from metaeval_hydra.report.curves import best_so_far
from metaeval_hydra.report.item import Item
from metaeval_hydra.report.runs import Runs

MAX_PROBLEMS = 16  # that are drawn
MAX_PANELS = 12  # of one problem

_PROBLEM = (
    "benchmark",
    "benchmark.function",
    "benchmark.objectives",
    "benchmark.difficulty",
    "benchmark.hash",
)
_POOLED = " Where the true front is not known, the front of all runs on that problem stands for it."


def split(runs: Runs) -> tuple[Runs, Runs]:
    """Those on problems with one objective, and those on problems with several."""
    frame = runs.frame
    has_front = frame.reindex(columns=["front_size"])["front_size"].notna() | (frame["optimiser"] == "nsga2")
    is_several = has_front.groupby(_problems(frame)).transform("any").astype(bool)
    return runs.where(~is_several), runs.where(is_several)


def items(runs: Runs, by: list[str] | None, is_alone: bool) -> Iterator[Item]:
    """Unless they are alone in the report, their names and titles say that they are of fronts."""
    for item in _items(runs, by) if len(runs.finished) else ():
        yield item if is_alone else replace(item, name=f"fronts_{item.name}", title=f"Fronts: {item.title}")


def _items(runs: Runs, by: list[str] | None) -> Iterator[Item]:
    completed = replace(runs, frame=_with_every_delta(runs))
    field = contest(completed, by)
    summary, *rest = comparison(field)
    summary.text += " ΔHV is the share of the true front's hypervolume that the points found miss."
    summary.text += _POOLED * (not runs.finished.reindex(columns=["delta_hv"]).notna().all(axis=None))
    yield summary
    searched = field.finished[field.finished["optimiser"] == "nsga2"]
    yield from _accuracy(searched[searched["model"] != "exact"].dropna(subset="r2"))
    yield from _sizes(searched)
    yield from _drawings(runs, field)
    if len(searched) < len(field.finished):
        yield from convergence.convergence(field, best_so_far(runs, "delta_hv"))
    yield from rest


def _problems(frame: pd.DataFrame) -> pd.Series:
    return frame.groupby([key for key in (*_PROBLEM, "dims") if key in frame], dropna=False).ngroup()


def _stored(runs: Runs, run_id: str) -> Fronts:
    return Fronts.loads(runs.store.read(runs.stored[run_id], FILE))


def _with_every_delta(runs: Runs) -> pd.DataFrame:
    """A run that knew no true front is measured against the front of all the runs on its problem."""
    names = ["delta_hv", "delta_hv_best_sample"]
    frame = runs.frame.assign(**{name: np.nan for name in names if name not in runs.frame})
    lacking = frame[(frame["status"] == "FINISHED") & frame["delta_hv"].isna()]
    for _, rows in lacking.groupby(_problems(lacking)):
        each = [_stored(runs, run_id) for run_id in rows["run_id"]]
        pairs = [(own.signs * own.found, own.signs * own.design) for own in each]
        points = np.vstack([front for pair in pairs for front in pair])
        scale = Hypervolume.of(points[nondominated(points)], points) if len(points) else None
        frame.loc[rows.index, names] = [
            [scale.missed(own) if scale else 1.0 for own in pair] for pair in pairs
        ]
    return frame


def _accuracy(runs: pd.DataFrame) -> Iterator[Item]:
    """Paper 1's question, over the cells in which the models' fronts differ."""
    runs = runs[runs.groupby("cell")["delta_hv"].transform("nunique") > 1]
    if runs["model"].nunique() < 2:
        return
    lowest = runs.groupby("cell")["delta_hv"].transform("min")
    chosen = runs.assign(lowest=lowest, is_best=runs["delta_hv"] == lowest)
    chosen = chosen.loc[runs.groupby("cell")["r2"].idxmax()]
    columns = {
        "cells": ("is_best", "size"),
        "best R² has the best front": ("is_best", "sum"),
        "median ΔHV of the best R²": ("delta_hv", "median"),
        "median of the lowest ΔHV": ("lowest", "median"),
    }
    table = chosen.groupby(["problem", "dims"]).agg(**columns).reset_index()
    is_far = chosen["delta_hv"] > 2 * chosen["lowest"]
    cells = "cell" if len(chosen) == 1 else "cells"
    found = (
        f"The model with the best R² has the best front in {chosen['is_best'].sum()} of {len(chosen)} {cells}. "
        f"In {is_far.sum()} it misses more than twice as much as another."
    )
    text = (
        "A cell is one problem, design and seed on which the models' fronts differ. model=exact is left out. "
        f"Each mark is a run, drawn down to {front_figures.LOWEST_ERROR:g} in 1 − R² and 0.0001 in ΔHV."
    )
    draw = partial(front_figures.against_accuracy, runs)
    yield Item("accuracy", "Does the best R² give the best front?", text, table, draw, found, reflows=True)


def _sizes(runs: pd.DataFrame) -> Iterator[Item]:
    """Sizes are counted whole, or else for each input, whichever all the problems share."""
    counts = runs["n_samples"], (runs["n_samples"] / runs["dims"]).rename("samples per input")
    problems = _problems(runs)
    shared = (each for each in counts if problems.groupby(each).nunique().eq(problems.nunique()).all())
    if (sizes := next(shared, None)) is None or sizes.nunique() < 2:
        return
    table = runs.pivot_table("delta_hv", sizes, "contender", aggfunc="median")
    table["the design alone"] = runs.groupby(sizes)["delta_hv_best_sample"].median()
    text = "Medians over all the problems and seeds."
    yield Item("by_size", "Median ΔHV for each size of design", text, table.reset_index())


def _drawings(runs: Runs, field: Contest) -> Iterator[Item]:
    problems = list(field.finished.groupby(_problems(field.finished)))
    for number, (_, own) in enumerate(problems[:MAX_PROBLEMS], 1):
        largest = own[own["budget"] == own.groupby("contender")["budget"].transform("max")]
        middle = {
            name: rows.iloc[(len(rows) - 1) // 2]
            for name, rows in largest.sort_values("delta_hv").groupby("contender")
        }
        panels = {
            f"{name}, ΔHV {cell(run['delta_hv'])}": run["run_id"]
            for name, run in list(middle.items())[:MAX_PANELS]
        }
        text = "Each contender's median run at its largest budget. A point found that breaks a limit is not drawn."
        if number == MAX_PROBLEMS < len(problems):
            text += (
                f" Only {MAX_PROBLEMS} of the {len(problems)} problems are drawn. Choose others with filters."
            )
        title = f"The fronts of {own['problem'].iloc[0]}, {own['dims'].iloc[0]}-D"
        yield Item(f"front_{number}", title, text, draw=partial(_draw, runs, panels), reflows=True)


def _draw(runs: Runs, panels: dict[str, str], narrow: bool = False) -> Figure:
    return front_figures.fronts({title: _stored(runs, run_id) for title, run_id in panels.items()}, narrow)
