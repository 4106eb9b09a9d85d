"""An experiment's runs as one long table, with one row for each distinct run."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metaeval_hydra.core.errors import InputError, one_of
from metaeval_hydra.experiments.config import samples_per_input
from metaeval_hydra.tracking.record import ERROR, KEY
from metaeval_hydra.tracking.store import Store, StoredRun

SHORT = ["model", "sampler", "benchmark", "dims", "n_samples", "optimiser", "tune", "seed", "budget"]
_WHOLE = ("dims", "n_samples", "seed", "budget")
_METRICS = ["r2", "r2_fold_mean", "r2_test", "delta_x", "delta_f", "f_best", "high_evals", "fit_seconds"]


@dataclass
class Runs:
    """`frame` has a status of FINISHED, FAILED or MISSING, then the params as text, then the metrics."""

    frame: pd.DataFrame
    params: list[str]
    store: Store
    stored: dict[str, StoredRun]  # by run id

    @property
    def finished(self) -> pd.DataFrame:
        return self.frame[self.frame["status"] == "FINISHED"]

    def where(self, rows: Any) -> Runs:
        return Runs(self.frame[rows], self.params, self.store, self.stored)

    def archive(self, run_id: str) -> pd.DataFrame:
        return pd.read_csv(io.BytesIO(self.store.read(self.stored[run_id], "archive.csv")))


def load(store: Store, planned: Mapping[str, Mapping[str, Any]]) -> Runs:
    """A repeated run counts once: its latest finished attempt, or else its latest failure.

    `planned` holds the params of a preset's cells by key. Those that the store lacks become MISSING rows.
    """
    latest: dict[str, StoredRun] = {}
    for run in store.runs():
        key = run.tags.get(KEY)
        is_better = key not in latest or (run.status == "FINISHED" and latest[key].status != "FINISHED")
        if key and "benchmark" in run.params and run.status in ("FINISHED", "FAILED") and is_better:
            latest[key] = run
    rows = [_row(run) | {"in_preset": key in planned} for key, run in latest.items()]
    absent = [
        {name: str(value) for name, value in params.items()}
        for key, params in planned.items()
        if key not in latest
    ]
    rows += [{"status": "MISSING", "in_preset": True} | params for params in absent]
    names = {name for params in [*(run.params for run in latest.values()), *absent] for name in params}
    params = SHORT + sorted(names - set(SHORT))
    metrics = list(
        dict.fromkeys(_METRICS + sorted({name for run in latest.values() for name in run.metrics}))
    )
    columns = [
        "run_id",
        "run_name",
        "status",
        *["in_preset"] * bool(planned),
        *params,
        *metrics,
        "seconds",
        "error",
    ]
    frame = pd.DataFrame(rows, columns=columns).astype(
        dict.fromkeys(_WHOLE, int) | dict.fromkeys(metrics, float)
    )
    frame = frame.sort_values(SHORT, ignore_index=True)
    return Runs(frame, params, store, {run.id: run for run in latest.values()})


def _row(run: StoredRun) -> dict[str, Any]:
    row = {"run_id": run.id, "run_name": run.name, "status": run.status, "seconds": run.seconds}
    return row | run.params | run.metrics | {"error": run.tags.get(ERROR)}


def filtered(runs: Runs, filters: Mapping[str, list[Any]]) -> Runs:
    frame, keep = runs.frame, np.ones(len(runs.frame), dtype=bool)
    for key, wanted in filters.items():
        one_of("filter", key, runs.params)
        matches = np.any([_equals(frame, key, value) for value in wanted], axis=0)
        if not (keep & matches).any():
            present = ", ".join(map(str, frame[key][keep].dropna().unique()[:30]))
            raise InputError(f"No run has {key}={','.join(map(str, wanted))}. The runs have: {present}.")
        keep &= matches
    return runs.where(keep)


def _equals(frame: pd.DataFrame, key: str, value: Any) -> np.ndarray:
    if key == "n_samples" and (multiple := samples_per_input(value)):
        return (frame[key] == multiple * frame["dims"]).to_numpy()
    if value is None:
        return frame[key].isna().to_numpy()
    if isinstance(value, int | float) and not isinstance(value, bool):
        return (pd.to_numeric(frame[key], errors="coerce") == value).to_numpy()
    return (frame[key].astype(str) == str(value)).to_numpy()
