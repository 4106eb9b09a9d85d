"""Drawings of paper 1's Figures 2 to 4."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from metaeval_hydra.report import style
from metaeval_hydra.report.contest import FLOOR
from metaeval_hydra.report.item import METRIC_NAMES

LOWEST_R2 = -0.5


def learning(table: pd.DataFrame, statistic: str) -> Figure:
    all_dims, names = sorted(table["dims"].unique()), sorted(table["sampler"].unique())
    figure, grid = style.new_figure(len(all_dims), len(names), panel=(1.8, 1.5), sharex=True, sharey=True)
    for (dims, sampler, model), curve in table.groupby(["dims", "sampler", "model"]):
        axes = grid[all_dims.index(dims), names.index(sampler)]
        below = curve["n_samples"][curve[statistic] < LOWEST_R2]
        style.mark_beyond(axes, below, np.full(len(below), LOWEST_R2), "v", style.colour(model))
        axes.plot(
            curve["n_samples"],
            curve[statistic],
            color=style.colour(model),
            marker=style.marker(model),
            label=model,
            markersize=2.5,
        )
    for row, dims in zip(grid, all_dims, strict=True):
        row[0].set_ylabel(f"{dims}-D")
        for axes in row:
            axes.axvline(32 * dims, color="black", linestyle=":", linewidth=1)
    for axes, name in zip(grid[0], names, strict=True):
        axes.set_title(name)
    style.log_scale(grid[0, 0], "x")
    grid[0, 0].set(xticks=sorted(table["n_samples"].unique())[::2], ylim=(LOWEST_R2, 1.05))
    for axes in grid[-1]:
        axes.tick_params(axis="x", labelsize=7.5)
    figure.supxlabel("samples", fontsize=9)
    figure.supylabel(f"R² ({statistic})", fontsize=9)
    style.legend_above(figure)
    return figure


def each_benchmark(table: pd.DataFrame) -> Figure:
    metrics, all_dims = ("r2_fold_mean", "delta_x", "delta_f"), sorted(table["dims"].unique())
    figure, grid = style.new_figure(3, len(all_dims), panel=(4.4, 2.1), sharex=True)
    names = sorted(table["benchmark"].unique())
    for column, dims in zip(grid.T, all_dims, strict=True):
        for axes, metric in zip(column, metrics, strict=True):
            values = table[table["dims"] == dims].pivot_table(metric, "benchmark", "model").reindex(names)
            _dots(axes, values, FLOOR if metric == "delta_f" else LOWEST_R2)
            axes.set_ylabel(METRIC_NAMES[metric])
        style.log_scale(column[2], "y")
        column[0].set_title(f"{dims}-D")
    style.legend_above(figure)
    return figure


def samplers(table: pd.DataFrame, statistics: list[str]) -> Figure:
    figure, (row,) = style.new_figure(1, len(statistics), panel=(3.0, 3.0), sharey=True)
    for axes, statistic in zip(row, statistics, strict=True):
        _dots(axes, table.pivot_table(statistic, "sampler", "model"), -1)
        axes.set_title(statistic)
    row[0].set_ylabel("R²")
    style.legend_above(figure)
    return figure


def _dots(axes: Any, values: pd.DataFrame, lowest: float) -> None:
    """A lane for each row, with a mark in it for each model."""
    lanes, width = np.arange(len(values)), 0.75 / max(1, values.shape[1])
    for index, (model, column) in enumerate(values.items()):
        x = lanes + width * (index - (values.shape[1] - 1) / 2)
        is_below = (column < lowest).to_numpy()
        style.mark_beyond(axes, x[is_below], np.full(is_below.sum(), lowest), "v", style.colour(model))
        axes.plot(
            x,
            column.mask(is_below),
            style.marker(model),
            color=style.colour(model),
            label=model,
            markersize=4.5,
        )
    for lane in lanes[::2]:
        axes.axvspan(lane - 0.5, lane + 0.5, color="#f3f3f3", linewidth=0, zorder=0)
    axes.set_xticks(lanes, values.index, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_xlim(-0.5, len(values) - 0.5)
    axes.grid(False, axis="x")
