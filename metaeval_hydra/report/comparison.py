"""The comparison that every report has: medians, paired tests and ranks."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from metaeval_hydra.report import comparison_figures as figures
from metaeval_hydra.report import statistics
from metaeval_hydra.report.contest import Contest
from metaeval_hydra.report.item import METRIC_NAMES, Item

MAX_TESTED = 30  # contenders
MAX_NAMED = 3  # winners in the finding


def comparison(contest: Contest) -> Iterator[Item]:
    main, unit = contest.main_metric, contest.unit_name
    metrics = [name for name in ("r2", "r2_test", "delta_x", main) if contest.finished[name].notna().any()]
    yield Item(
        "summary",
        "Summary",
        f"Medians of the finished runs. {_announcement(contest)}",
        summary(contest, metrics),
    )
    table = intervals(contest, metrics)
    text = f"Medians with 95 % bootstrap intervals, which resample whole {unit}s and need at least three."
    yield Item("intervals", "Medians and intervals", text, table, partial(figures.intervals, table))
    table = contest.finished.pivot_table(
        main, ["problem", "dims"], "contender", aggfunc="median"
    ).reset_index()
    yield Item(
        "by_benchmark",
        f"Median {METRIC_NAMES[main]} for each benchmark",
        _announcement(contest, "benchmark", "dims"),
        table,
    )
    if not 1 < len(contest.contenders) <= MAX_TESTED:
        return
    tested = [name for name in (main, "r2") if name in metrics]
    text = (
        f"Each {unit} gives one difference: the median over the cells that both finished (Δf on a log scale). "
        "Wins are the first contender's. The effect is the rank-biserial correlation, and p is from Wilcoxon's "
        f"signed-rank test, with Holm's correction within each metric. Below six {unit}s no test can reach 0.05."
    )
    tables = [tests(contest, name) for name in tested]
    found = f"{finding(tables[0], unit)}{_inequality(contest)}".strip()
    yield Item("tests", "Paired tests", text, pd.concat(tables), finding=found)
    for name in tested:
        yield from _ranks(contest, name)


def _announcement(contest: Contest, *apart: str) -> str:
    pooled = [key for key in contest.pooled if key not in apart]
    text = f"Each value pools runs that differ in {', '.join(pooled)}." if pooled else "No runs are pooled."
    return text + _inequality(contest)


def _inequality(contest: Contest) -> str:
    return f" The contenders differ in {' and '.join(contest.unequal)} too." if contest.unequal else ""


def summary(contest: Contest, metrics: list[str]) -> pd.DataFrame:
    frame = contest.frame
    counts = pd.crosstab(frame["contender"], frame["status"]).reindex(
        columns=["FINISHED", "FAILED", "MISSING"], fill_value=0
    )
    groups = contest.finished.groupby("contender")
    table = counts.rename(columns=str.lower).join(groups[[*metrics, "high_evals", "fit_seconds"]].median())
    if "r2" in metrics:
        table.insert(4, "mean r2_fold_mean", groups["r2_fold_mean"].mean())
    return (
        table.reindex(contest.contenders).rename_axis(index=" ".join(contest.by), columns=None).reset_index()
    )


def intervals(contest: Contest, metrics: list[str]) -> pd.DataFrame:
    rows = []
    for metric in metrics:
        for name, runs in contest.finished.dropna(subset=metric).groupby("contender", sort=False):
            low, high = statistics.median_interval(runs[metric].to_numpy(), runs["unit"].to_numpy(dtype=str))
            rows.append(
                {
                    "metric": metric,
                    "contender": name,
                    "median": runs[metric].median(),
                    "low": low,
                    "high": high,
                }
            )
    return pd.DataFrame(rows)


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


def finding(tested: pd.DataFrame, unit: str) -> str:
    """One metric's significant pairs, in words."""
    if tested.empty:
        return ""
    beaten = defaultdict(list)
    for pair in tested[tested["p_holm"] < statistics.ALPHA].itertuples():
        winner, loser = (pair.first, pair.second) if pair.effect > 0 else (pair.second, pair.first)
        beaten[winner].append(loser)
    units = tested[["wins", "ties", "losses"]].sum(axis=1).max()
    opening = f"In {METRIC_NAMES[tested['metric'].iloc[0]]} over {units} {unit}{'' if units == 1 else 's'}"
    if not beaten:
        return f"{opening}, no pair differs significantly. More {unit}s may tell them apart."
    winners = sorted(beaten, key=lambda name: -len(beaten[name]))
    wins = "; ".join(f"{name} beats {' and '.join(beaten[name])}" for name in winners[:MAX_NAMED])
    rest = "The paired tests have more." if winners[MAX_NAMED:] else ""
    return f"{opening}, {wins} (Holm's p below {statistics.ALPHA}). {rest}".strip()


def _ranks(contest: Contest, metric: str) -> Iterator[Item]:
    medians = contest.scores(metric).dropna().groupby("unit").median().round(9)
    if min(medians.shape) < 2:
        return
    ranks = medians.rank(axis=1, ascending=False).mean().sort_values()
    difference = statistics.critical_difference(len(ranks), len(medians))
    text = (
        f"Ranks of the medians on each of {len(medians)} {contest.unit_name}s, over the cells that all finished; 1 is "
        f"best. A bar joins contenders within Nemenyi's critical difference of {difference:.2f}."
    )
    if len(ranks) > 2 and np.ptp(medians.to_numpy(), axis=1).any():
        text += f" Friedman's test gives p = {stats.friedmanchisquare(*medians.to_numpy().T).pvalue:.2g}."
    table = ranks.rename("mean rank").reset_index()
    draw = partial(figures.critical_difference, ranks, difference)
    yield Item(f"ranks_{metric}", f"Mean ranks by {METRIC_NAMES[metric]}", text, table, draw)
