"""The report's figures, as PNG images."""

import math
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from metaeval_hydra.advice.assessment import Assessment
from metaeval_hydra.advice.dataset import Dataset
from metaeval_hydra.advice.diagnostics import Slice
from metaeval_hydra.report.style import BLACK, colour, new_figure, rendered

COLUMNS = 4


def predicted_against_actual(assessments: list[Assessment], data: Dataset) -> bytes:
    figure, panels = _panels(len(assessments), sharex=True, sharey=True)
    sign, target = data.request.sign, _label(data.request.target)
    for axes, each in zip(panels, assessments, strict=True):
        axes.plot(*[sign * np.array([data.y.min(), data.y.max()])] * 2, color=BLACK, linewidth=0.6)
        axes.plot(sign * data.y, sign * each.predicted[0], ".", color=colour(each.name), alpha=0.6)
        axes.set_title(each.name)
        axes.locator_params(nbins=4)
    figure.supxlabel(f"actual {target}", fontsize=9)
    figure.supylabel(f"predicted {target}", fontsize=9)
    return rendered(figure)


def importance_bars(shares: pd.Series, model: str) -> bytes:
    figure, [[axes]] = new_figure(panel=(5.5, 0.6 + 0.25 * len(shares)))
    axes.barh(range(len(shares)), shares, color=colour(model), tick_label=[_label(n) for n in shares.index])
    axes.invert_yaxis()
    axes.set_xlabel("share of the variance")
    return rendered(figure)


def learning_line(errors: pd.Series, model: str, target: str) -> bytes:
    figure, [[axes]] = new_figure(panel=(4.5, 2.4))
    axes.plot(errors.index, errors, "o-", color=colour(model))
    axes.set(
        xlabel="rows fitted", ylabel=f"RMSE of {_label(target)}", xlim=0, ylim=(0, 1.1 * errors.max() or 1)
    )
    return rendered(figure)


def slice_panels(slices: list[Slice], model: str, target: str) -> bytes:
    figure, panels = _panels(len(slices), sharey=True)
    for axes, each in zip(panels, slices, strict=True):
        x, at = each.values, each.at
        if each.input.is_text:
            x, at = np.arange(len(x)), x.tolist().index(at)
            axes.set_xticks(x, [_label(level) for level in each.values], rotation=20)
        if each.input.levels or len(x) < 12:
            axes.errorbar(x, each.mean, 2 * each.std, fmt="o", color=colour(model))
        else:
            band = each.mean - 2 * each.std, each.mean + 2 * each.std
            axes.fill_between(x, *band, color=colour(model), alpha=0.2, linewidth=0)
            axes.plot(x, each.mean, color=colour(model))
        axes.plot(x[~each.is_safe], each.mean[~each.is_safe], "x", color="#777777")
        axes.axvline(at, color=BLACK, linestyle=":")
        axes.set_xlabel(_label(each.input.name))
    figure.supylabel(f"predicted {_label(target)}", fontsize=9)
    return rendered(figure)


def _panels(count: int, **shared: Any) -> tuple[Figure, Any]:
    figure, grid = new_figure(math.ceil(count / COLUMNS), min(count, COLUMNS), (2.3, 2.1), **shared)
    for spare in grid.ravel()[count:]:
        spare.remove()
    return figure, grid.ravel()[:count]


def _label(name: str) -> str:
    return textwrap.shorten(name, 40, placeholder="…") if " " in name else name[:40]
