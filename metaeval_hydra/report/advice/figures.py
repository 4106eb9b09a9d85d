"""The figures of advice and of a campaign. Each panel is an image of its own, so that a row wraps on a phone."""

import textwrap
import warnings
from typing import Any

import numpy as np
import pandas as pd

from metaeval_hydra.report.advice.diagnostics import Slice
from metaeval_hydra.report.style import BLACK, BLUE, ORANGE, SKY, log_scale, new_figure, rendered

PANEL = (1.9, 1.7)  # inches; four fit beside each other on a desktop
WIDE = (3.4, 2.1)
GREY = "#999999"


def predicted_against_actual(
    actual: np.ndarray, predicted: np.ndarray, name: str, model: str, colour: str
) -> bytes:
    axes = _axes(PANEL, f"actual {name}", "predicted")
    axes.plot(*[[actual.min(), actual.max()]] * 2, color=BLACK, linewidth=0.6)
    axes.plot(actual, predicted, ".", color=colour, alpha=0.6)
    axes.set_title(_label(model))
    return _image(axes)


def sobol_bars(indices: pd.DataFrame, target: str) -> bytes:
    axes, places = (
        _axes((WIDE[0], 0.7 + 0.25 * len(indices)), f"share of the variance of {target}"),
        range(len(indices)),
    )
    axes.barh(
        places, indices["total"], color=SKY, label="total", tick_label=list(map(_label, indices["input"]))
    )
    axes.barh(places, indices["first_order"], 0.4, color=BLUE, label="first order")
    axes.invert_yaxis()
    return _image(axes)


def learning_line(errors: pd.Series, target: str, colour: str) -> bytes:
    axes = _axes(WIDE, "rows fitted", f"RMSE of {target}")
    axes.plot(errors.index, errors, "o-", color=colour)
    axes.set(xlim=0, ylim=(0, 1.1 * errors.max() or 1))
    return _image(axes)


def slice_panels(slices: list[Slice], column: int, target: str) -> list[bytes]:
    """All on one scale, so that a steep slice marks an input that matters."""
    ends = np.concatenate([x.mean[:, column] + way * x.std[:, column] for x in slices for way in (-2, 2)])
    means = np.concatenate([each.mean[:, column] for each in slices])
    reach = np.ptp(means) or np.ptp(ends) or 1.0  # a very wide band would flatten every line
    ends = np.clip([ends.min(), ends.max()], means.min() - reach / 2, means.max() + reach / 2)
    return [_slice_panel(each, column, target, ends + np.array([-0.05, 0.05]) * reach) for each in slices]


def _slice_panel(each: Slice, column: int, target: str, ends: np.ndarray) -> bytes:
    axes, x, at = _axes(PANEL, each.input.name, target), each.values, each.at
    mean, std = each.mean[:, column], each.std[:, column]
    if each.input.is_text:
        x, at = np.arange(len(x)), x.tolist().index(at)
        axes.set_xticks(x, [_label(str(level)) for level in each.values], rotation=20 if len(x) < 5 else 90)
        axes.set_xlim(-0.5, len(x) - 0.5)
    if each.input.levels or len(x) < 12:
        axes.errorbar(x, mean, 2 * std, fmt="o", color=BLUE)
    else:
        axes.fill_between(x, mean - 2 * std, mean + 2 * std, color=BLUE, alpha=0.2, linewidth=0)
        axes.plot(x, mean, color=BLUE)
    axes.plot(x[each.is_barred], mean[each.is_barred], "x", color=ORANGE, markersize=5, zorder=3)
    axes.axvline(at, color=BLACK, linestyle=":")
    axes.set_ylim(ends)
    if each.input.log:
        log_scale(axes, "x")
    return _image(axes)


def progress_line(cost: np.ndarray, best: np.ndarray, values: np.ndarray | None, name: str) -> bytes:
    axes = _axes(WIDE, "cost, in full calls", name)
    if values is not None:
        axes.plot(cost, values, ".", color=GREY, label="a call")
    axes.step(cost, best, where="post", color=BLUE, label=None if values is None else "best so far")
    if values is not None and 0 < 30 * np.nanmin(values) < np.nanmax(values):
        log_scale(axes, "y")
    return _image(axes)


def front_panel(
    points: np.ndarray, front: np.ndarray, marked: np.ndarray, names: list[str], label: str
) -> bytes:
    """Each array has a column for each of two targets."""
    axes = _axes((WIDE[0], 2.6), *names)
    axes.plot(*points.T, ".", color=GREY, label="others")
    axes.plot(*front.T, "o", color=BLUE, label="front")
    axes.plot(*marked.T, "D", color=ORANGE, markersize=6, fillstyle="none", markeredgewidth=1.5, label=label)
    return _image(axes)


def _axes(size: tuple[float, float], x: str, y: str = "") -> Any:
    _, [[axes]] = new_figure(panel=size)
    axes.set(xlabel=_label(x, int(15 * size[0])), ylabel=_label(y))
    axes.locator_params(nbins=4)
    return axes


def _image(axes: Any) -> bytes:
    if axes.get_legend_handles_labels()[0]:
        axes.figure.legend(loc="outside upper center", ncols=3)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page's own text shows such names in full
        return rendered(axes.figure)


def _label(name: str, width: int = 26) -> str:
    return textwrap.fill(name, width, max_lines=2, placeholder="…")
