"""The comparison that every report has: medians, paired tests and ranks."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from metaeval_hydra.report import comparison_figures as figures
from metaeval_hydra.report import statistics
from metaeval_hydra.report.contest import FLOOR, Contest
from metaeval_hydra.report.finding import finding
from metaeval_hydra.report.item import METRIC_NAMES, Item

MAX_TESTED = 30  # contenders

_COUNTS = ("failed", "missing", "broke_a_limit")


def comparison(contest: Contest) -> Iterator[Item]:
    """The summary comes first."""
    main, unit = contest.main_metric, contest.unit_name
    metrics = [name for name in ("r2", "r2_test", "delta_x", main) if contest.finished[name].notna().any()]
    tested = (
        [name for name in (main, "r2") if name in metrics] if len(contest.contenders) <= MAX_TESTED else []
    )
    tables = [tests(contest, name) for name in tested] or [pd.DataFrame()]
    # In the files, but not put before readers. ΔHV is a share, which means the same on any problem.
    pooled = [main] if contest.has_many_problems and main != "delta_hv" else []

    table = summary(contest, metrics)
    text = "Medians of the finished runs"
    text += ", but for the ratio of Δf to the lowest in its cell: a geometric mean" * (
        "delta_f_ratio" in table
    )
    shown = table.drop(columns=[*pooled, *(name for name in _COUNTS if not table[name].any())])
    found = f"{finding(contest, tables[0])}{_inequality(contest)}".strip()
    yield Item("summary", "Summary", f"{text}. {_announcement(contest)}", table, finding=found, shown=shown)

    values = contest.finished.assign(value=contest.values(main))
    table = values.pivot_table("value", ["problem", "dims"], "contender", aggfunc="median").reset_index()
    text = _announcement(contest, "benchmark", "dims")
    text += " A run that broke a limit counts as infinitely bad." * bool(np.isinf(values["value"]).any())
    yield Item("by_benchmark", f"Median {METRIC_NAMES[main]} for each benchmark", text, table)

    table = intervals(contest, metrics)
    if len(shown := table[~table["metric"].isin(pooled)]):
        text = f"Medians with 95 % bootstrap intervals, which resample whole {unit}s and need at least three."
        draw = partial(figures.intervals, shown)
        shown = shown if shown["low"].notna().any() else shown[:0]  # the summary has the medians
        yield Item("intervals", "Medians and intervals", text, table, draw, shown=shown, reflows=True)
    if tables[0].empty:
        return
    text = (
        f"Each {unit} gives one difference: the median over the cells that both finished "
        f"({'ΔHV' if main == 'delta_hv' else 'Δf'} on a log scale). "
        "Wins are the first contender's. The effect is the rank-biserial correlation, and p is from Wilcoxon's "
        f"signed-rank test, with Holm's correction within each metric. Below six {unit}s no test can reach 0.05."
    )
    yield Item("tests", "Paired tests", text, pd.concat(tables))
    for name in tested:
        yield from _ranks(contest, name)


def _announcement(contest: Contest, *apart: str) -> str:
    pooled = [key for key in contest.pooled if key not in apart]
    text = f"Each value pools runs that differ in {', '.join(pooled)}." if pooled else "No runs are pooled."
    return text + _inequality(contest)


def _inequality(contest: Contest) -> str:
    return f" The contenders differ in {' and '.join(contest.unequal)} too." if contest.unequal else ""


def _log_ratios(contest: Contest) -> pd.Series | None:
    """For each run that met the limits, log10 of its Δf over the lowest in its cell, if that means anything."""
    frame = contest.finished[~contest.finished["broke_a_limit"]]
    if contest.main_metric != "delta_f" or not contest.has_many_problems:
        return None
    logs = np.log10(frame["delta_f"].clip(lower=FLOOR))
    cells = logs.groupby(frame["cell"])
    ratios = (logs - cells.transform("min"))[cells.transform("size") > 1]
    return ratios if len(ratios) else None


def summary(contest: Contest, metrics: list[str]) -> pd.DataFrame:
    """The leader first."""
    frame, finished, main = contest.frame, contest.finished, contest.main_metric
    counts = pd.crosstab(frame["contender"], frame["status"])
    table = counts.reindex(contest.contenders, columns=["FINISHED", "FAILED", "MISSING"], fill_value=0)
    table = table.rename(columns=str.lower)
    groups = finished.assign(**{main: contest.values(main)}).groupby("contender")
    table["broke_a_limit"] = groups["broke_a_limit"].sum()
    if len(table) > 1:
        ranks = contest.mean_ranks(main)
        table = table.assign(mean_rank=ranks).loc[list(dict.fromkeys([*ranks.index, *table.index]))]
    if (ratios := _log_ratios(contest)) is not None:
        table["delta_f_ratio"] = 10 ** ratios.groupby(finished["contender"]).mean()
    table["beats_best_sample"] = groups["beats_best_sample"].sum(min_count=1)
    table = table.join(groups[[*reversed(metrics), "high_evals", "fit_seconds"]].median())
    if "r2" in metrics:
        table.insert(table.columns.get_loc("r2") + 1, "mean r2_fold_mean", groups["r2_fold_mean"].mean())
    return table.rename_axis(index=" ".join(contest.by), columns=None).reset_index()


def intervals(contest: Contest, metrics: list[str]) -> pd.DataFrame:
    frame, rows = contest.finished, []
    measured = {name: contest.values(name) for name in metrics}
    measured |= {} if (ratios := _log_ratios(contest)) is None else {"delta_f_ratio": ratios}
    for metric, column in measured.items():
        for name, values in column.dropna().groupby(frame["contender"], sort=False):
            units = frame["unit"][values.index].to_numpy(dtype=str)
            found = np.array([values.median(), *statistics.median_interval(values.to_numpy(), units)])
            rows.append([metric, name, *(10**found if metric == "delta_f_ratio" else found)])
    return pd.DataFrame(rows, columns=["metric", "contender", "median", "low", "high"])


def tests(contest: Contest, metric: str) -> pd.DataFrame:
    scores, rows = contest.scores(metric), []
    for first, second in combinations(scores, 2):
        differences = (scores[first] - scores[second]).dropna()
        result = statistics.paired(differences.groupby("unit").median().to_numpy())
        rows.append(
            {"metric": metric, "first": first, "second": second, "cells": len(differences), **vars(result)}
        )
    table = pd.DataFrame(rows)
    return table.assign(p_holm=statistics.holm(table["p"].to_numpy())) if rows else table


def _ranks(contest: Contest, metric: str) -> Iterator[Item]:
    each = contest.unit_ranks(metric)
    if min(each.shape) < 2:
        return
    ranks = contest.mean_ranks(metric)
    difference = statistics.critical_difference(len(ranks), len(each))
    text = (
        f"Ranks of the medians on each of {len(each)} {contest.unit_name}s, over the cells that all finished; 1 is "
        f"best. A bar joins contenders within Nemenyi's critical difference of {difference:.2f}."
    )
    if len(ranks) > 2 and np.ptp(each.to_numpy(), axis=1).any():
        text += f" Friedman's test gives p = {stats.friedmanchisquare(*each.to_numpy().T).pvalue:.2g}."
    table = ranks.rename("mean rank").reset_index()
    draw = partial(figures.critical_difference, ranks, difference)
    yield Item(f"ranks_{metric}", f"Mean ranks by {METRIC_NAMES[metric]}", text, table, draw, reflows=True)
