"""How fast optimisers approach the optimum, from each run's archive."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from metaeval_hydra.report import style
from metaeval_hydra.report.comparison_figures import looks
from metaeval_hydra.report.contest import FLOOR, Contest
from metaeval_hydra.report.curves import Curves
from metaeval_hydra.report.item import METRIC_NAMES, Item

STEPS = 60  # points on a curve
MAX_PANELS = 40

_WORST = 1e300  # stands for a run that has not met the limits yet, since quantiles cannot take infinities


def bands(frame: pd.DataFrame, curves: Curves) -> pd.DataFrame:
    """The quartiles over each contender's runs, for each problem and size."""
    tables = []
    for (problem, dims, name), runs in frame[frame["run_id"].isin(curves)].groupby(
        ["problem", "dims", "contender"], sort=False
    ):
        calls = np.unique(np.linspace(1, runs["budget"].min(), STEPS).round().astype(int))
        own = [curves[run] for run in runs["run_id"]]
        values = np.nan_to_num([curve.after(calls) for curve in own], nan=own[0].sign * _WORST)
        quartiles = np.quantile(values, [0.25, 0.5, 0.75], axis=0)
        low, median, high = np.where(np.abs(quartiles) < _WORST / 100, quartiles, np.nan)
        columns = {"high_evals": calls, "lower quartile": low, "median": median, "upper quartile": high}
        tables.append(pd.DataFrame({"problem": problem, "dims": dims, "contender": name, **columns}))
    return pd.concat(tables, ignore_index=True)


def draw_bands(
    table: pd.DataFrame, metric: str = "delta_f", look: dict | None = None, narrow: bool = False
) -> Figure:
    groups = list(table.groupby(["dims", "problem"]))[:MAX_PANELS]
    size = (2.5, 2.2) if len(groups) > 2 or narrow else (3.8, 2.8)
    figure, panels = style.new_panels(len(groups), 4, size, narrow)
    look = look or looks(list(table["contender"].unique()))
    floor = FLOOR if metric != "f_best" else -np.inf
    for axes, ((dims, problem), panel) in zip(panels, groups, strict=True):
        for name, band in panel.groupby("contender", sort=False):
            calls, colour = band["high_evals"].to_numpy(), look[name]["color"]
            low, median, high = band[["lower quartile", "median", "upper quartile"]].to_numpy().T
            is_below = median < floor
            is_first_below = is_below & (is_below.cumsum() == 1)  # the line ends there
            axes.fill_between(calls, low.clip(floor), high.clip(floor), color=colour, alpha=0.12, linewidth=0)
            axes.plot(
                calls,
                np.where(is_below & ~is_first_below, np.nan, median.clip(floor)),
                label=name,
                **look[name],
            )
            style.mark_beyond(axes, calls[is_first_below], median[is_first_below].clip(floor), "v", colour)
        if metric != "f_best":
            style.log_scale(axes, "y")
        axes.set_title(f"{problem}, {dims}-D")
    figure.supxlabel("high-fidelity calls", fontsize=9)
    figure.supylabel(
        f"best {METRIC_NAMES[metric]} so far" if metric != "f_best" else "best value so far", fontsize=9
    )
    style.legend_above(figure)
    return figure


def convergence(
    contest: Contest, curves: Curves, name: str = "convergence", title: str = "Convergence"
) -> Iterator[Item]:
    if not contest.finished["run_id"].isin(curves).any():
        return
    table, metric = bands(contest.finished, curves), contest.main_metric
    if table["median"].isna().all():
        return
    text = "The median and quartiles of the best value so far."
    text += f" A line ends in a hollow arrowhead where Δf falls below {FLOOR:g}." * (metric == "delta_f")
    if (count := len(table.groupby(["dims", "problem"]))) > MAX_PANELS:
        text += f" Only {MAX_PANELS} of the {count} problems are drawn. Choose others with filters, such as dims=8."
    yield Item(name, title, text, table, partial(draw_bands, table, metric), reflows=True)
