"""How fast optimisers approach the optimum, from each run's archive."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from metaeval_hydra.report import style
from metaeval_hydra.report.comparison_figures import looks
from metaeval_hydra.report.contest import FLOOR, Contest
from metaeval_hydra.report.item import Item
from metaeval_hydra.report.runs import Runs

TARGETS = np.logspace(-1, -8, 8)  # of Δf
STEPS = 60  # points on a curve
MAX_PANELS = 40

type Curves = dict[str, np.ndarray]  # by run id: the best value after 1, 2, ... true calls, up to the budget


def best_so_far(runs: Runs, metric: str) -> Curves:
    """Of the runs that keep calling the true function. A run that stopped early stays at its last value."""
    curves, column = {}, "best_delta_f" if metric == "delta_f" else "best_f"
    frame = runs.finished
    for run in frame[frame["best_f"].notna()].itertuples() if "best_f" in frame else ():
        archive = runs.archive(run.run_id).drop_duplicates("high_evals", keep="last").set_index("high_evals")
        curves[run.run_id] = archive[column].reindex(range(1, run.budget + 1)).ffill().to_numpy()
    return curves


def bands(frame: pd.DataFrame, curves: Curves) -> pd.DataFrame:
    """The quartiles over each contender's runs, for each problem and size."""
    tables = []
    for (problem, dims, name), runs in frame[frame["run_id"].isin(curves)].groupby(
        ["problem", "dims", "contender"], sort=False
    ):
        calls = np.unique(np.linspace(1, runs["budget"].min(), STEPS).round().astype(int))
        values = pd.DataFrame([curves[run][calls - 1] for run in runs["run_id"]])
        low, median, high = values.quantile([0.25, 0.5, 0.75]).to_numpy()
        columns = {"high_evals": calls, "lower quartile": low, "median": median, "upper quartile": high}
        tables.append(pd.DataFrame({"problem": problem, "dims": dims, "contender": name, **columns}))
    return pd.concat(tables, ignore_index=True)


def draw_bands(table: pd.DataFrame, metric: str = "delta_f", look: dict | None = None) -> Figure:
    panels = list(table.groupby(["dims", "problem"]))[:MAX_PANELS]
    columns = min(4, len(panels))
    figure, grid = style.new_figure(
        -(-len(panels) // columns), columns, panel=(2.5, 2.2) if columns > 2 else (3.8, 2.8)
    )
    look = look or looks(list(table["contender"].unique()))
    floor = FLOOR if metric == "delta_f" else -np.inf
    for axes, ((dims, problem), panel) in zip(grid.flat, panels, strict=False):
        for name, band in panel.groupby("contender", sort=False):
            low, median, high = (
                band[["lower quartile", "median", "upper quartile"]].clip(lower=floor).to_numpy().T
            )
            axes.fill_between(
                band["high_evals"], low, high, color=look[name]["color"], alpha=0.12, linewidth=0
            )
            axes.plot(band["high_evals"], median, label=name, **look[name])
        if metric == "delta_f":
            style.log_scale(axes, "y")
        axes.set_title(f"{problem}, {dims}-D")
    for axes in grid.flat[len(panels) :]:
        axes.remove()
    figure.supxlabel("high-fidelity calls", fontsize=9)
    figure.supylabel("best Δf so far" if metric == "delta_f" else "best value so far", fontsize=9)
    style.legend_above(figure)
    return figure


def run_lengths(frame: pd.DataFrame, curves: Curves) -> pd.DataFrame:
    """The share of (run, target) pairs reached within so many calls for each dimension. A failed run reaches none."""
    tried = frame[frame["status"] != "MISSING"]
    per_dim = np.geomspace(1, max(2, (tried["budget"] / tried["dims"]).max()), STEPS)
    tables = []
    for name, runs in tried.groupby("contender", sort=False):
        needed = np.full((len(runs), len(TARGETS)), np.inf)
        for row, run in enumerate(runs.itertuples()):
            if run.run_id in curves:
                reached = curves[run.run_id][:, None] <= TARGETS
                needed[row] = np.where(reached.any(0), (reached.argmax(0) + 1) / run.dims, np.inf)
        if runs["run_id"].isin(curves).any():
            share = (needed.reshape(-1, 1) <= per_dim).mean(0)
            tables.append(pd.DataFrame({"contender": name, "calls per dimension": per_dim, "share": share}))
    return pd.concat(tables, ignore_index=True)


def _draw_run_lengths(table: pd.DataFrame) -> Figure:
    figure, ((axes,),) = style.new_figure(panel=(6, 3.4))
    look = looks(list(table["contender"].unique()))
    for name, curve in table.groupby("contender", sort=False):
        axes.step(curve["calls per dimension"], curve["share"], where="post", label=name, **look[name])
    style.log_scale(axes, "x")
    axes.set(xlabel="high-fidelity calls / dimensions", ylabel="share of targets reached", ylim=(0, 1))
    style.legend_above(figure, columns=3)
    return figure


def convergence(
    contest: Contest, curves: Curves, name: str = "convergence", title: str = "Convergence"
) -> Iterator[Item]:
    if not contest.finished["run_id"].isin(curves).any():
        return
    table, metric = bands(contest.finished, curves), contest.main_metric
    text = "The median and quartiles of the best value so far." + (
        f" Δf is drawn down to {FLOOR:g}." if metric == "delta_f" else ""
    )
    yield Item(name, title, text, table, partial(draw_bands, table, metric))
    if metric == "delta_f":
        table = run_lengths(contest.frame, curves)
        text = "The targets are Δf = 0.1, 0.01, ... down to 1e-8. A failed run reaches none."
        yield Item("run_lengths", "Run-length distributions", text, table, partial(_draw_run_lengths, table))
