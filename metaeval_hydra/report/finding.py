"""What a report opens with: who leads, by how much, whether that beats the best sample, and how sure it is."""

from collections import defaultdict

import numpy as np
import pandas as pd

from metaeval_hydra.report import statistics
from metaeval_hydra.report.cells import cell
from metaeval_hydra.report.contest import FLOOR, Contest
from metaeval_hydra.report.item import METRIC_NAMES

MAX_NAMED = 3  # contenders in one sentence


def finding(contest: Contest, tested: pd.DataFrame) -> str:
    """`tested` holds the paired tests of the main metric."""
    ranks = contest.unit_ranks(contest.main_metric)
    order = list(contest.mean_ranks(contest.main_metric).index)
    if contest.finished["broke_a_limit"].all():
        return "No run met the limits, so none of them leads."
    if len(order) == 1:
        sentences = [_alone(contest, order[0]), _against_samples(contest, order[0])]
    elif ranks.empty:
        opening = "No cell was finished by all contenders, so none leads. Choose fewer with filters."
        return f"{opening} {_limits(contest)}".strip()
    else:
        sentences = [_leader(contest, ranks, order), _margin(contest, *order[:2])]
        sentences.append(_against_samples(contest, order[0]))
    return " ".join(filter(None, [*sentences, _limits(contest), _certainty(contest, tested)]))


def _name(contest: Contest) -> str:
    return "the best value" if contest.main_metric == "f_best" else METRIC_NAMES[contest.main_metric]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _alone(contest: Contest, name: str) -> str:
    if contest.has_many_problems:
        return ""
    values = contest.values(contest.main_metric)
    return f"With {name}, {_name(contest)} is {cell(values.median())}" + (
        f", as the median of {len(values):,} runs." if len(values) > 1 else "."
    )


def _leader(contest: Contest, ranks: pd.DataFrame, order: list[str]) -> str:
    best = "the best value" if contest.main_metric == "f_best" else f"the lowest {_name(contest)}"
    is_first = ranks.eq(ranks.min(axis=1), axis=0)
    alone, shared = (ranks[order[0]] == 1).sum(), (is_first[order[0]] & (ranks[order[0]] > 1)).sum()
    units = _counted(len(ranks), contest.unit_name)
    if not alone and shared:
        level = [name for name in order if is_first[name][is_first[order[0]]].all()][:MAX_NAMED]
        return f"{' and '.join(level)} {'share' if level[1:] else 'shares'} {best} on {shared} of {units}."
    text = f"{order[0]} has {best} on {alone} of {units}" + (f", and shares it on {shared}" if shared else "")
    if level := [name for name in order[1:] if np.isclose(ranks[name].mean(), ranks[order[0]].mean())]:
        return f"{text}. In mean rank it is level with {' and '.join(level[:MAX_NAMED])}."
    is_passed = (ranks == 1).sum().max() > alone
    return f"{text}, and the best mean rank." if is_passed else f"{text}."


def _margin(contest: Contest, leader: str, second: str) -> str:
    """Over the cells in which both met the limits."""
    scores, broken = contest.scores(contest.main_metric), contest.finished.query("broke_a_limit")
    spoilt = broken["cell"][broken["contender"].isin([leader, second])]
    leads = (scores[leader] - scores[second]).drop(spoilt, level="cell", errors="ignore").dropna()
    leads = leads.groupby("unit").median()
    if leads.empty or np.abs(leads).max() < 1e-9:
        return ""
    if contest.main_metric == "f_best":
        is_better = "better" if leads.median() >= 0 else "worse"
        text = f"Its median result is {cell(abs(leads.median()))} {is_better} than that of {second}."
        return "" if contest.has_many_problems else text
    low, mean, high = (cell(float(f"{10**value:.2g}")) for value in (leads.min(), leads.mean(), leads.max()))
    spread = f" (the geometric mean; {low} to {high} by {contest.unit_name})" if len(leads) > 1 else ""
    floor = (
        f", counting {_name(contest)} down to {FLOOR:g}"
        if (scores[[leader, second]] >= -np.log10(FLOOR)).any(axis=None)
        else ""
    )
    return f"The {_name(contest)} of {second}, the next, is {mean} times that of {leader}{spread}{floor}."


def _against_samples(contest: Contest, name: str) -> str:
    runs = contest.finished[contest.finished["contender"] == name]
    beats = runs["beats_best_sample"].dropna()
    share = f"{beats.sum():,.0f} of {_counted(len(beats), 'run')}"
    best = "front" if contest.main_metric == "delta_hv" else "best sample"
    return f"{name} beats the {best} of its design in {share}." if len(beats) else ""


def _limits(contest: Contest) -> str:
    counts = contest.finished.groupby("contender")["broke_a_limit"].agg(["sum", "size"])
    counts = counts[counts["sum"] > 0].sort_values("sum", ascending=False)
    named = [
        f"{name} broke a limit in {broke} of {_counted(runs, 'run')}"
        for name, broke, runs in counts.itertuples()
    ]
    return f"{'; '.join(named[:MAX_NAMED])}. Such a run loses to any that met the limits." if named else ""


def _certainty(contest: Contest, tested: pd.DataFrame) -> str:
    if tested.empty:
        return ""
    beaten, unit = defaultdict(list), contest.unit_name
    for pair in tested[tested["p_holm"] < statistics.ALPHA].itertuples():
        winner, loser = (pair.first, pair.second) if pair.effect > 0 else (pair.second, pair.first)
        beaten[winner].append(loser)
    scope = f"{_name(contest)} over {_counted(tested[['wins', 'ties', 'losses']].sum(axis=1).max(), unit)}"
    if not beaten:
        return f"Chance could explain this: in {scope}, no pair differs significantly. More {unit}s may settle it."
    winners = sorted(beaten, key=lambda name: -len(beaten[name]))
    wins = "; ".join(f"{name} beats {' and '.join(beaten[name])}" for name in winners[:MAX_NAMED])
    rest = " The paired tests have more." if winners[MAX_NAMED:] else ""
    return f"In {scope}, {wins} (Holm's p below {statistics.ALPHA}).{rest}"
