"""An experiment's runs as one long table, with one row for each distinct run."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metaeval_hydra.core.errors import InputError, one_of
from metaeval_hydra.experiments.config import samples_per_input
from metaeval_hydra.tracking.record import ERROR, IDLE, KEY, broke_a_limit
from metaeval_hydra.tracking.store import Store, StoredRun

SHORT = ["model", "sampler", "benchmark", "dims", "n_samples", "optimiser", "tune", "seed", "budget"]
_WHOLE = ("dims", "n_samples", "seed", "budget")
_METRICS = ["r2", "r2_fold_mean", "r2_test", "delta_x", "delta_f", "f_best", "gain", "fit_seconds"]
_METRICS += ["high_evals", "low_evals", "cost"]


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
        return _archive(self.store, self.stored[run_id])

    def has_archive(self, run_id: str) -> bool:
        return "archive.csv" in self.store.files(self.stored[run_id])


class NothingStored(InputError):
    def __init__(self, store: Store) -> None:
        others = [name for name in store.experiments() if name != store.name]
        hint = f" This store has: {', '.join(others)}." if others else ""
        super().__init__(f"There are no runs of a sweep named '{store.name}' here.{hint}")


def load(store: Store, planned: Mapping[str, Mapping[str, Any]], only_studies: bool = True) -> Runs:
    """A repeated run counts once: its latest finished attempt, or else its latest failure.

    `planned` holds the params of a preset's cells by key. Those that the store lacks become MISSING rows.
    `only_studies` leaves out what is no cell of a sweep, such as a campaign or a piece of advice.
    """
    latest: dict[str, StoredRun] = {}
    for run in store.runs():
        if not only_studies and "mlflow.parentRunId" not in run.tags:
            key = run.tags.get(KEY, run.id)
        elif not (key := run.tags.get(KEY, "")) or not run.params.keys() >= set(SHORT):
            continue
        is_better = key not in latest or (run.status == "FINISHED" and latest[key].status != "FINISHED")
        if run.status in ("FINISHED", "FAILED") and is_better:
            latest[key] = run
    if not latest:
        raise NothingStored(store)
    settings = {key: _settings(run) for key, run in latest.items()}
    rows = [_row(store, run) | settings[key] | {"in_preset": key in planned} for key, run in latest.items()]
    absent = [
        {name: str(value) for name, value in params.items()}
        for key, params in planned.items()
        if key not in latest
    ]
    rows += [{"status": "MISSING", "in_preset": True} | params for params in absent]
    params = SHORT + sorted({name for each in [*settings.values(), *absent] for name in each} - set(SHORT))
    logged = {name for run in latest.values() for name in run.metrics} - set(params)
    metrics = list(dict.fromkeys(_METRICS + sorted(logged)))
    columns = ["run_id", "run_name", "status", *["in_preset"] * bool(planned), *params, *metrics]
    frame = pd.DataFrame(rows, columns=[*columns, "broke_a_limit", "seconds", "error"])
    frame = frame.astype(dict.fromkeys(_WHOLE if only_studies else (), int) | dict.fromkeys(metrics, float))
    frame["broke_a_limit"] = frame["broke_a_limit"].eq(True)
    versions = [name for name in params if name.endswith(".results_version")]
    frame[versions] = frame[versions].fillna("1")
    frame = frame.fillna({"benchmark.noise": "0"})
    frame = frame.sort_values(SHORT, ignore_index=True)
    return Runs(frame, params, store, {run.id: run for run in latest.values()})


def _settings(run: StoredRun) -> dict[str, str]:
    """Those that took no effect too, since they tell which runs of other methods this one is a match for."""
    params = {name: value for name, value in run.params.items() if not name.startswith("fitted_model.")}
    return params | json.loads(run.tags.get(IDLE, "{}"))


def _row(store: Store, run: StoredRun) -> dict[str, Any]:
    row = {"run_id": run.id, "run_name": run.name, "status": run.status, "seconds": run.seconds}
    metrics = run.metrics if "cost" in run.metrics else _as_of_today(store, run)
    return row | metrics | {"broke_a_limit": broke_a_limit(metrics, run.tags), "error": run.tags.get(ERROR)}


def _as_of_today(store: Store, run: StoredRun) -> dict[str, float]:
    """Format 1 logged no cost, and measured `gain` from a sample that might break a limit."""
    metrics = dict(run.metrics)
    if "high_evals" not in metrics:
        return metrics
    low_cost = float(run.params.get("benchmark.low_cost", "nan"))  # a simulator's was in its file alone
    metrics["cost"] = metrics["high_evals"] + (
        metrics["low_evals"] * low_cost if metrics.get("low_evals") else 0
    )
    if "benchmark.file" in run.params:
        archive = _archive(store, run)
        if archive["best_f"][archive["high_evals"] <= int(run.params["n_samples"])].isna().all():
            metrics["gain"] = np.nan
    return metrics


def _archive(store: Store, run: StoredRun) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(store.read(run, "archive.csv")))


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
