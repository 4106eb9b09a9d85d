"""Drawings of a comparison."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from metaeval_hydra.report import style
from metaeval_hydra.report.contest import FLOOR
from metaeval_hydra.report.item import METRIC_NAMES

_DASHES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 3)))


def looks(contenders: list[str]) -> dict[str, dict[str, Any]]:
    """A label starts with its model, whose colour it takes. Contenders with one colour differ in their dashes."""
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


def intervals(table: pd.DataFrame) -> Figure:
    metrics, names = list(table["metric"].unique()), list(table["contender"].unique())
    figure, (row,) = style.new_figure(1, len(metrics), panel=(2.2, 0.5 + 0.26 * len(names)), sharey=True)
    look = looks(names)
    for axes, metric in zip(row, metrics, strict=True):
        for each in table[table["metric"] == metric].itertuples():
            low, median, high = np.maximum(
                [each.low, each.median, each.high], FLOOR if metric == "delta_f" else -np.inf
            )
            y, colour = names.index(each.contender), look[each.contender]["color"]
            axes.plot([low, high], [y, y], color=colour)
            axes.plot(median, y, "o", color=colour, markersize=5)
        if metric == "delta_f":
            style.log_scale(axes, "x")
        axes.set(
            xlabel=METRIC_NAMES[metric],
            yticks=range(len(names)),
            yticklabels=names,
            ylim=(len(names) - 0.5, -0.5),
        )
    return figure


def critical_difference(ranks: pd.Series, difference: float) -> Figure:
    count, values, look = len(ranks), ranks.to_numpy(), looks(sorted(ranks.index))
    reach = [int(np.flatnonzero(values <= value + difference)[-1]) for value in values]
    groups = [
        (first, last)
        for first, last in enumerate(reach)
        if last > first and (not first or last > reach[first - 1])
    ]
    half, top = (count + 1) // 2, 0.8 + 0.35 * len(groups)
    figure, ((axes,),) = style.new_figure(panel=(6.2, 0.5 + 0.25 * (top + half)))
    for index, (name, rank) in enumerate(ranks.items()):
        is_left = index < half
        y, edge = top + (index if is_left else count - 1 - index), 0.9 if is_left else count + 0.1
        axes.plot([rank, rank, edge], [0, y, y], color=look[name]["color"], clip_on=False)
        axes.text(edge, y, f" {name} ({rank:.2f}) ", ha="right" if is_left else "left", va="center")
    for index, (first, last) in enumerate(groups):
        axes.plot(
            values[[first, last]],
            [0.45 + 0.35 * index] * 2,
            color="black",
            linewidth=3,
            solid_capstyle="round",
        )
    axes.set(xlim=(0.9, count + 0.1), ylim=(top + half - 0.5, 0), xticks=range(1, count + 1), yticks=[])
    axes.set_title(f"mean rank (critical difference {difference:.2f})")
    axes.xaxis.tick_top()
    axes.grid(False)
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    return figure
