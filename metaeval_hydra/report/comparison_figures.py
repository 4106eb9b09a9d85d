"""Drawings of a comparison."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.optimize import isotonic_regression

from metaeval_hydra.report import style
from metaeval_hydra.report.contest import FLOOR
from metaeval_hydra.report.item import METRIC_NAMES

_LOWEST = {
    "delta_f": FLOOR,
    "delta_hv": FLOOR,
    "r2": -1,
    "r2_test": -1,
}  # one wild value would crowd all others together
_DASHES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 3)))


def looks(contenders: list[str]) -> dict[str, dict[str, Any]]:
    """A label starts with its model, whose colour it takes. Contenders with one colour differ in their dashes."""
    contenders = sorted(contenders)  # so that each keeps its look from one figure to the next
    heads = [name.split()[0] for name in contenders]
    others = [head for head in dict.fromkeys(heads) if not style.is_known(head)]
    # Where no model is shown, such as among optimisers, the whole palette is free.
    palette = dict(zip(others, style.PALETTE, strict=False)) if len(others) == len(set(heads)) else {}
    return {
        name: {
            "color": palette.get(head, style.colour(head)),
            "linestyle": _DASHES[heads[:index].count(head) % len(_DASHES)],
        }
        for index, (name, head) in enumerate(zip(contenders, heads, strict=True))
    }


def intervals(table: pd.DataFrame, narrow: bool = False) -> Figure:
    metrics, names = list(table["metric"].unique()), list(table["contender"].unique())
    figure, panels = style.new_panels(len(metrics), 4, (2.2, 0.5 + 0.26 * len(names)), narrow, sharey=True)
    look = looks(names)
    for axes, metric in zip(panels, metrics, strict=True):
        rows = table[table["metric"] == metric]
        values = rows[["low", "median", "high"]].to_numpy()
        finite = values[np.isfinite(values)] if np.isfinite(values).any() else np.ones(1)
        ends = np.maximum([finite.min(), finite.max()], _LOWEST.get(metric, -np.inf))
        for name, true, (low, median, high) in zip(
            rows["contender"], values[:, 1], values.clip(*ends), strict=True
        ):
            y, colour = names.index(name), look[name]["color"]
            axes.plot([low, high], [y, y], color=colour)
            if true == median:
                axes.plot(median, y, "o", color=colour, markersize=5)
            else:
                style.mark_beyond(axes, median, y, "<" if true < median else ">", colour)
        if metric.startswith(("delta_f", "delta_hv")):
            style.log_scale(axes, "x")
        else:
            axes.locator_params("x", nbins=3)
        axes.set(xlabel=METRIC_NAMES[metric], ylim=(len(names) - 0.5, -0.5))
        axes.set_yticks(range(len(names)), [textwrap.fill(name, 16 if narrow else 40) for name in names])
    style.legend_above(figure)
    return figure


def critical_difference(ranks: pd.Series, difference: float, narrow: bool = False) -> Figure:
    count, values, look = len(ranks), ranks.to_numpy(), looks(list(ranks.index))
    reach = [int(np.flatnonzero(values <= value + difference)[-1]) for value in values]
    groups = [
        (first, last)
        for first, last in enumerate(reach)
        if last > first and (not first or last > reach[first - 1])
    ]
    left = 0 if narrow else (count + 1) // 2  # so many are named on the left
    rows, top, places = max(left, count - left), 0.8 + 0.35 * len(groups), _apart(values, count / 60)
    figure, (axes,) = style.new_panels(1, 1, (6.2, 0.5 + 0.25 * (top + rows)), narrow)
    ends = min(0.9, places[0] - 0.05), max(count + 0.1, places[-1] + 0.05)
    for index, (name, rank) in enumerate(ranks.items()):
        is_left = index < left
        y, edge = top + (index if is_left else count - 1 - index), ends[not is_left]
        axes.plot(
            [rank, places[index], places[index], edge],
            [0, 0.25, y, y],
            color=look[name]["color"],
            clip_on=False,
        )
        axes.text(edge, y, f" {name} ({rank:.2f}) ", ha="right" if is_left else "left", va="center")
    for index, (first, last) in enumerate(groups):
        height = [0.45 + 0.35 * index] * 2
        axes.plot(places[[first, last]], height, color="black", linewidth=3, solid_capstyle="round")
    ticks = range(1, count + 1, -(-count // (5 if narrow else 15)))
    axes.set(xlim=ends, ylim=(top + rows - 0.5, 0), xticks=ticks, yticks=[])
    figure.suptitle(f"mean rank (critical difference {difference:.2f})", fontsize=9)
    axes.xaxis.tick_top()
    axes.grid(False)
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    return figure


def _apart(values: np.ndarray, gap: float) -> np.ndarray:
    """The nearest places to rising values that lie `gap` apart, so that no line hides another."""
    steps = gap * np.arange(len(values))
    return isotonic_regression(values - steps).x + steps
