"""From stored runs to scores and tables. Lower is better throughout."""

import numpy as np
import pandas as pd
from arena_entrants import PEERS, TRACKS
from arena_run import CHEAPER
from moocore import filter_dominated, hypervolume
from scipy.stats import gmean

CLIP = 0.001, 10


def missed_volumes(runs):
    """For each run's two fronts, the share that they miss of the hypervolume of all the runs' points."""
    points = [point for fronts in runs for point in fronts[-1]]
    if not points:
        return [[1.0, 1.0] for _ in runs]
    best = filter_dominated(np.array(points))
    low, extent = best.min(0), np.where(np.ptp(best, axis=0) > 0, np.ptp(best, axis=0), 1)

    def volume(front):
        return hypervolume((np.array(front) - low) / extent, ref=1.1) if len(front) else 0.0

    whole = volume(best)
    return [[1 - volume(front) / whole for front in fronts] for fronts in runs]


def scored(records):
    """A row for each run. Its score is its regret over random search's median, at half the budget and the end."""
    parts = []
    for problem, runs in pd.DataFrame(records).groupby("problem", sort=False):
        track = problem.split("/")[0]
        has_front = track in ("front", "three")
        regrets = np.array(missed_volumes(list(runs.fronts)) if has_front else list(runs.regrets))
        scale = np.median(regrets[runs.entrant == "random", 1])
        parts.append(runs.assign(track=track, score=gmean(np.clip(regrets / scale, *CLIP), axis=1)))
    runs = pd.concat(parts)
    runs = runs.reindex(
        columns=["entrant", "track", "problem", "seed", "cheaper", "score", "seconds", "covered"]
    )
    return runs.astype({"cheaper": object}).fillna({"cheaper": "none"})


def paired(ours, theirs, column):
    """Our value over theirs, for the runs that both have."""
    both = ours.merge(theirs, on=["track", "problem", "seed"])
    return both.assign(ratio=both[f"{column}_x"] / both[f"{column}_y"])


def summary(runs, column, has_problems):
    """Geometric means with their counts of runs: for each problem, for each track, and over the tracks."""
    tracks = runs.groupby("track")[column].agg([gmean, "size"])
    rows = [runs.groupby("problem")[column].agg([gmean, "size"])] * has_problems + [tracks]
    cells = {name: (mean, size) for part in rows for name, mean, size in part.itertuples()}
    cells |= {"all": (gmean(tracks["gmean"]), len(runs))} if len(runs) else {}
    return cells


def table(columns, order):
    """A star marks a ratio above 1, where we lose."""
    cells = {
        title: {
            row: f"{'*' if mean > 1 and '/' in title else ''}{mean:#.3g} ({size})"
            for row, (mean, size) in rows.items()
        }
        for title, rows in columns.items()
        if rows
    }
    return pd.DataFrame(cells).reindex(order).dropna(how="all").fillna("").to_string()


def comparison(runs, label, others, has_problems):
    runs = runs[runs.track != "fidelity"]
    ours, columns = runs[runs.entrant == label], {}
    columns["score"] = summary(ours, "score", has_problems)
    for other in [*others, *PEERS]:
        if other not in (label, "random"):
            pairs = paired(ours, runs[runs.entrant == other], "score")
            columns[f"/ {other}"] = summary(pairs, "ratio", has_problems)
    columns["CPU s"] = summary(ours, "seconds", has_problems)
    for other in [*others, "gp"]:
        pairs = paired(ours, runs[runs.entrant == other], "seconds")
        columns[f"CPU / {other}"] = summary(pairs, "ratio", has_problems)
    order = [row for track in TRACKS for row in (*ours[ours.track == track].problem.unique(), track)]
    return table(columns, [*order, "all"])


def fidelities(runs, problems, has_problems):
    """The score with each set of cheaper levels over the score with none, at equal cost."""
    kinds = {each.name: "with limits" if each.model.limits else "without limits" for each in problems}
    runs = runs.assign(track=runs.problem.map(kinds))
    plain = runs[runs.cheaper == "none"]
    columns = {"score": summary(plain, "score", has_problems)}
    for cheaper in list(CHEAPER)[1:]:
        pairs = paired(runs[runs.cheaper == cheaper], plain, "score")
        columns[f"{cheaper} / none"] = summary(pairs, "ratio", has_problems)
    columns["CPU s"] = summary(runs, "seconds", has_problems)
    return table(columns, [*runs.problem.unique(), "without limits", "with limits", "all"])


def report(runs, label, others, problems, has_problems):
    ours = runs[runs.entrant == label]
    parts = [f"{label}: geometric means, with the number of runs. A star marks a ratio above 1."]
    if (ours.track != "fidelity").any():
        parts.append(comparison(runs, label, others, has_problems))
    if len(covered := ours.covered.dropna()):
        parts.append(
            f"With noise, the 90 % interval held the truth in {covered.mean():.0%} of {len(covered)} runs."
        )
    for name in [label, *others]:
        if len(own := runs[(runs.entrant == name) & (runs.track == "fidelity")]):
            parts.append(f"{name} with cheaper levels:\n{fidelities(own, problems, has_problems)}")
    return "\n\n".join(parts)
