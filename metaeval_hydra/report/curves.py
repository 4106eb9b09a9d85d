"""Each run's best value after each call, from its archive."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metaeval_hydra.experiments.catalogue import from_store
from metaeval_hydra.experiments.config import prepared
from metaeval_hydra.experiments.evaluation import designed
from metaeval_hydra.report.runs import Runs

type Curves = dict[str, Curve]  # by run id


@dataclass(frozen=True)
class Curve:
    """The arrays have an entry for each full call. `best` is NaN until one has met the limits."""

    best: np.ndarray  # in the report's main metric
    regret: np.ndarray  # f − f* of the best, in the problem's units
    cost: np.ndarray  # spent by then, the low fidelity included
    total_cost: float
    sign: int  # what turns `best` into a value to minimise

    def after(self, calls: np.ndarray) -> np.ndarray:
        """A run that stopped early stays at its last value."""
        return self.best[np.minimum(calls, len(self.best)) - 1]


def best_so_far(runs: Runs, metric: str, always: bool = False) -> Curves:
    """Unless `always`, a study in which every run is a design and one search has none."""
    has = runs.finished.reindex(columns=["best_delta_hv", "front_size"]).notna()
    frame = runs.finished[has["best_delta_hv"] if metric == "delta_hv" else ~has["front_size"]]
    keys = [
        key for key in ("optimiser", "benchmark", "benchmark.function", "benchmark.noise") if key in frame
    ]
    kinds = frame.groupby(keys, dropna=False)["run_id"]
    has_archive = kinds.transform(lambda ids: runs.has_archive(ids.iloc[0])).astype(bool)
    if not always and not has_archive.any():
        return {}
    return {
        run.run_id: _curve(run, runs.archive(run.run_id) if is_kept else _rebuilt(runs, run), metric)
        for run, is_kept in zip(frame.itertuples(), has_archive, strict=True)
        if run.high_evals > 0
    }


def _rebuilt(runs: Runs, run: Any) -> pd.DataFrame:
    """A design on a benchmark follows from its seed. The point that the search found comes after it."""
    setup = setup_of(json.loads(runs.store.read(runs.stored[run.run_id], "result.json")))
    problem, design = setup.problem, designed(setup).full.y
    values = np.append(design, np.full(int(run.high_evals) - len(design), np.inf))
    values[-1] = min(values[-1], problem.sign * run.f_best)
    best = np.fmin.accumulate(values)
    columns = {"best_f": problem.sign * best, "best_delta_f": problem.regret(best) / problem.f_range}
    return pd.DataFrame({"high_evals": np.arange(1, len(best) + 1), "low_evals": 0, **columns})


def setup_of(result: dict[str, Any]) -> Any:
    """From a run's result.json. Its model is left out, since a user's class may be gone."""
    plain = {"model": {"estimator": {"_target_": "metaeval_hydra.surrogates.Mean"}}, "tune": {}}
    return prepared(from_store(result["config"]) | plain)[1]


def _curve(run: Any, archive: pd.DataFrame, metric: str) -> Curve:
    rows = archive.drop_duplicates("high_evals", keep="last").set_index("high_evals")
    rows = rows.reindex(range(1, int(run.high_evals) + 1)).ffill()
    if "cost" not in rows:  # as in format 1
        rows["cost"] = rows.index + rows["low_evals"] * ((run.cost - run.high_evals) / (run.low_evals or 1))
    if metric != "delta_f":
        sign = -1 if pd.notna(getattr(run, "maximise", None)) else 1
        shown = rows["best_delta_hv" if metric == "delta_hv" else "best_f"]
        return Curve(shown.to_numpy(), np.full(len(rows), np.nan), rows["cost"].to_numpy(), run.cost, sign)
    # The range is not always among the params. But a run with a Δf of 0 has found f* itself.
    best = rows["best_delta_f"].to_numpy()
    regret = (
        best * (run.delta_f_raw / run.delta_f)
        if run.delta_f
        else np.abs(rows["best_f"].to_numpy() - run.f_best)
    )
    return Curve(best, regret, rows["cost"].to_numpy(), run.cost, 1)
