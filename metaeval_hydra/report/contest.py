"""Who is compared with whom, on which cells, so that runs with different settings are never mixed unsaid."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metaeval_hydra.core.errors import one_of
from metaeval_hydra.report.runs import Runs
from metaeval_hydra.surrogates.validation import FOLDS

FLOOR = 1e-9  # of Δf: differences below it are the search's rounding

_METHOD = ("model", "optimiser", "tune")
# Each tells apart the runs that agree in these params.
_VERSIONS = {"code_hash": ["model", "optimiser"], "benchmark.hash": ["benchmark.file"], "results_version": []}
_PROBLEM = ("benchmark.function", "benchmark.file")


@dataclass
class Contest:
    """`frame` has the runs with their `contender`, `problem`, `unit`, `cell`, and the `sign` that makes f a loss."""

    frame: pd.DataFrame
    by: list[str]
    unit_name: str
    pooled: list[str]  # what varies among one contender's runs
    unequal: list[str]  # what differs between contenders in one cell

    @property
    def finished(self) -> pd.DataFrame:
        return self.frame[self.frame["status"] == "FINISHED"]

    @property
    def contenders(self) -> list[str]:
        return list(self.frame["contender"].unique())

    @property
    def main_metric(self) -> str:
        known = self.finished.reindex(columns=["delta_f", "delta_hv"]).notna().all()
        return known.idxmax() if known.any() else "f_best"

    @property
    def has_many_problems(self) -> bool:
        """Then a median of Δf says little, since its scale differs by orders of magnitude between them."""
        return len(self.finished[["problem", "dims"]].drop_duplicates()) > 1

    def values(self, metric: str) -> pd.Series:
        """Of the finished runs. One that broke a limit has the worst result that there can be."""
        frame = self.finished
        if metric not in ("delta_f", "f_best"):
            return frame[metric]
        return frame[metric].mask(
            frame["broke_a_limit"], np.inf * (frame["sign"] if metric == "f_best" else 1)
        )

    def scores(self, metric: str) -> pd.DataFrame:
        """A row for each (unit, cell) and a column for each contender. Higher is better."""
        frame, values = self.finished, self.finished[metric]
        if metric in ("delta_f", "delta_hv"):
            values = -np.log10(values.clip(lower=FLOOR))
        elif metric == "f_best":
            values = -frame["sign"] * values
        if metric == self.main_metric:  # a broken limit costs more than any other difference
            values = values.mask(frame["broke_a_limit"], values.min() - 2 * (np.ptp(values) or 1))
        table = frame.assign(score=values).pivot_table("score", ["unit", "cell"], "contender")
        return table[[name for name in self.contenders if name in table]]

    def unit_ranks(self, metric: str) -> pd.DataFrame:
        """A row for each unit, over the cells that all finished. 1 is best, and equals share their ranks."""
        medians = self.scores(metric).dropna().groupby("unit").median()
        return medians.round(9).rank(axis=1, ascending=False)

    def mean_ranks(self, metric: str) -> pd.Series:
        """The best first. Among equals, that is the one whose wins are the larger."""
        by_score = self.scores(metric).dropna().mean().sort_values(ascending=False, kind="stable").index
        return self.unit_ranks(metric).mean()[by_score].sort_values(kind="stable")


def contest(runs: Runs, by: list[str] | None = None) -> Contest:
    frame = runs.frame.copy()
    for key in by or []:
        one_of("key for by=:", key, runs.params)
    varies = [key for key in (*_METHOD, "sampler", "n_samples") if frame[key].nunique() > 1]
    by = by or [key for key in varies if key in _METHOD] or varies[:1]
    is_unguided = frame.reindex(columns=["fitted_model"])["fitted_model"].notna()  # by its model
    by = by or ["optimiser" if is_unguided.all() else "model"]
    settings = {key: _varies(frame, key) for key in runs.params if "." in key or key in _VERSIONS}
    settings = {key: rows for key, rows in settings.items() if rows.any() and not key.startswith("tuned.")}
    own = [key for key in settings if key in _VERSIONS or key.partition(".")[0] in (*_METHOD, *by)]
    own = [key for key in own if key not in by]
    frame["sign"] = np.where(frame["maximise"].notna(), -1, 1) if "maximise" in frame else 1
    # The first call of an optimiser that needs no design is no sample to be measured against.
    has_samples = frame["gain"].notna() & (frame["n_samples"] >= FOLDS)
    frame["beats_best_sample"] = (frame["gain"] > 0).astype(float).where(has_samples)
    named = by + [key for key in varies if key in _METHOD and key not in by]
    frame["contender"] = _labels(frame, named)
    if "optimiser" in named:
        is_alone = frame.groupby("optimiser")["model"].transform("nunique") == 1
        frame.loc[is_unguided & is_alone, "contender"] = _labels(
            frame, [key for key in named if key != "model"]
        )
    for key in own:
        detail = f" {key.rpartition('.')[2]}=" + frame[key].astype(str).fillna("none")
        frame["contender"] += detail.where(settings[key], "")

    frame["problem"] = frame["benchmark"].str.removeprefix("suite/")
    for key in (key for key in _PROBLEM if key in frame):
        frame["problem"] += (" " + frame[key]).fillna("")
    cell = [key for key in ("benchmark", "dims", "seed", "sampler", "n_samples", "budget") if key not in by]
    cell += [key for key in settings if key not in own + by]
    unequal = []
    # Optimisers choose their own sizes, and their runs are still each other's match.
    for keys in (["n_samples", "budget"], ["n_samples"], ["budget"]):
        rest = [key for key in cell if key not in keys]
        is_needed = frame.duplicated(["contender", *rest]).any()
        if not is_needed:
            sizes = frame.groupby(rest, dropna=False)[keys].nunique().max()
            cell, unequal = rest, [key for key in keys if key in cell and sizes[key] > 1]
            break
    frame["cell"] = frame.groupby(cell, dropna=False).ngroup()

    has_problems = frame["problem"].nunique() > 1
    frame["unit"] = frame["problem"] if has_problems else frame["seed"].astype(str)
    candidates = dict.fromkeys([*cell, "n_samples", "budget"])
    pooled = [key for key in candidates if frame.groupby("contender")[key].nunique().max() > 1]
    if "benchmark.instance" in pooled and frame.groupby("seed")["benchmark.instance"].nunique().max() == 1:
        pooled.remove("benchmark.instance")  # it follows the seed
    return Contest(frame, by, "benchmark" if has_problems else "seed", pooled, unequal)


def _varies(frame: pd.DataFrame, key: str) -> pd.Series:
    """For each run: whether other runs of the same option have another value of this setting."""
    head = key.partition(".")[0]
    owners = _VERSIONS.get(key, [head] if head in frame else [])
    values = frame[key].astype(str).fillna("none")
    groups = values.groupby([frame[owner] for owner in owners] or np.zeros(len(frame)), dropna=False)
    return groups.transform("nunique") > 1


def _labels(frame: pd.DataFrame, keys: list[str]) -> pd.Series:
    def label(key: str) -> pd.Series:
        is_named = key in ("model", "optimiser", "sampler", "benchmark")
        return ("" if is_named else f"{key.rpartition('.')[2]}=") + frame[key].astype(str).fillna("none")

    first, *rest = map(label, keys)
    return first.str.cat(rest, sep=" ") if rest else first
