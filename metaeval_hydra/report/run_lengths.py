"""Expected running times and run-length distributions, as the COCO platform defines them.

A target is a value of f − f* in the benchmark's own units, and a run length is what a run has spent when it
first reaches one.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from metaeval_hydra.report import style
from metaeval_hydra.report.comparison_figures import looks
from metaeval_hydra.report.contest import Contest
from metaeval_hydra.report.curves import Curves
from metaeval_hydra.report.item import Item

TARGETS = 10.0 ** (np.arange(10, -41, -1) / 5)  # 51, from 100 down to 1e-8
TABLED = (10, 1, 0.1, 0.01, 1e-3, 1e-5, 1e-7)  # on the page
STEPS = 200  # points on a distribution

_KEYS = ["problem", "dims", "contender"]
_MEASURES = {"calls": "high-fidelity calls", "cost": "cost in full calls"}


def items(contest: Contest, curves: Curves) -> Iterator[Item]:
    frame = contest.frame[contest.frame["status"] != "MISSING"]
    frame = frame[frame["contender"].isin(frame["contender"][frame["run_id"].isin(curves)])]
    if contest.main_metric != "delta_f" or frame.empty:
        return
    has_low = frame["low_evals"].gt(0).any() and contest.finished["cost"].notna().all()
    for measure in ("calls", "cost") if has_low else ("calls",):
        suffix, against = "_cost" * (measure == "cost"), _MEASURES[measure]
        table = distributions(frame, curves, measure)
        text = (
            "The share of (run, target) pairs that have been reached. The 51 targets are values of f − f* from 100 "
            "down to 1e-8, five to a decade. A failed run reaches none."
        )
        title, draw = f"Run-length distributions, against {against}", partial(_draw, table, measure)
        yield Item(f"run_lengths{suffix}", title, text, table, draw, reflows=True)
        table = expected_running_times(frame, curves, measure)
        text = (
            "For a target of f − f*: what all runs spent until they reached it or ended, over the number that "
            "reached it. That is the expected cost if a run that misses is restarted. A dash means that none did."
        )
        if len(shown := _wide(table)):
            yield Item(f"ert{suffix}", f"Expected running times, as {against}", text, table, shown=shown)


def _lengths(runs: pd.DataFrame, curves: Curves, measure: str) -> tuple[np.ndarray, np.ndarray]:
    """A run length for each run and target, infinite if never reached; and what each run spent in all."""
    lengths, totals = (
        np.full((len(runs), len(TARGETS)), np.inf),
        runs["budget"].to_numpy(dtype=float, copy=True),
    )
    for row, run_id in enumerate(runs["run_id"]):
        if curve := curves.get(run_id):
            spent = curve.cost if measure == "cost" else np.arange(1, len(curve.best) + 1)
            reached = curve.regret[:, None] <= TARGETS
            lengths[row] = np.where(reached.any(0), spent[reached.argmax(0)], np.inf)
            totals[row] = curve.total_cost if measure == "cost" else len(curve.best)
    return lengths, totals


def expected_running_times(frame: pd.DataFrame, curves: Curves, measure: str) -> pd.DataFrame:
    """For each power of ten. A failed run has spent its budget."""
    tables = []
    for key, runs in frame.groupby(_KEYS):
        lengths, totals = _lengths(runs, curves, measure)
        lengths = lengths[:, ::5]
        successes, spent = np.isfinite(lengths).sum(0), np.minimum(lengths, totals[:, None]).sum(0)
        ert = np.divide(spent, successes, out=np.full(len(spent), np.inf), where=successes > 0)
        columns = {"target": TARGETS[::5], "runs": len(runs), "successes": successes, "ert": ert}
        tables.append(pd.DataFrame(dict(zip(_KEYS, key, strict=True)) | columns))
    return pd.concat(tables, ignore_index=True)


def _wide(table: pd.DataFrame) -> pd.DataFrame:
    reached = table[
        np.isclose(table["target"].to_numpy()[:, None], TABLED, atol=0).any(1) & (table["successes"] > 0)
    ]
    if reached.empty:
        reached = table[table["successes"] > 0]
    wide = reached.pivot_table("ert", _KEYS, "target").iloc[:, ::-1].rename(columns="{:g}".format)
    return wide.reindex(table.set_index(_KEYS).index.unique()).reset_index() if len(wide) else wide


def distributions(frame: pd.DataFrame, curves: Curves, measure: str) -> pd.DataFrame:
    """Over all problems of one dimension. Different dimensions are never pooled."""
    tables = []
    for (dims, name), runs in frame.groupby(["dims", "contender"]):
        lengths, totals = _lengths(runs, curves, measure)
        spent = np.geomspace(1, totals.max(), STEPS)
        spent = np.unique(spent.round()) if measure == "calls" else spent
        share = np.searchsorted(np.sort(lengths, axis=None), spent, side="right") / lengths.size
        columns = {"contender": name, "dims": dims, f"{measure} per dimension": spent / dims, "share": share}
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def _draw(table: pd.DataFrame, measure: str, narrow: bool = False) -> Figure:
    groups, look = table.groupby("dims"), looks(list(table["contender"].unique()))
    size = (6, 3.4) if len(groups) == 1 and not narrow else (3.2, 2.4)
    figure, panels = style.new_panels(len(groups), 3, size, narrow, sharey=True)
    for axes, (dims, panel) in zip(panels, groups, strict=True):
        for name, curve in panel.groupby("contender", sort=False):
            axes.step(
                curve[f"{measure} per dimension"], curve["share"], where="post", label=name, **look[name]
            )
        style.log_scale(axes, "x")
        axes.set(title=f"{dims}-D", ylim=(0, 1.02))
    figure.supxlabel(f"{_MEASURES[measure]} / dimensions", fontsize=9)
    figure.supylabel("share of targets reached", fontsize=9)
    style.legend_above(figure)
    return figure
