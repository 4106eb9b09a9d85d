"""One MLflow experiment: write records to it, and read its runs."""

import contextlib
import logging
import math
import os
import platform
import re
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import mlflow
import psutil
from filelock import FileLock
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from sqlalchemy.exc import SQLAlchemyError

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.simulators.usercode import write_files
from metaeval_hydra.tracking import local, view
from metaeval_hydra.tracking.record import KEY, Record
from metaeval_hydra.tracking.uri import database_of

FORMAT = "1"
WRITER = "metaeval.writer"
PAGES = 250, 5000  # a small page is the quickest to load, but the store sorts all runs anew for each
MAX_TEXT = 5000  # of a param or a tag


class StoreError(InputError):
    """The store cannot be reached or written."""


@dataclass
class StoredRun:
    id: str
    name: str
    status: str
    started: int
    seconds: float
    params: dict[str, str]
    metrics: dict[str, float]
    tags: dict[str, str]
    artifact_uri: str


def is_one_file() -> bool:
    """Whether the store is an SQLite file, which only one host may write."""
    return database_of(mlflow.get_tracking_uri()) is not None


class Store:
    """With `create=False`, a missing store or experiment is not made, and has no runs."""

    def __init__(self, name: str, create: bool = True) -> None:
        if not name.strip() or len(name) > 250:
            raise InputError("name must be text of 1 to 250 characters.")
        logging.getLogger("mlflow").setLevel(logging.CRITICAL)  # we report its errors, without tracebacks
        logging.getLogger("urllib3").setLevel(logging.ERROR)
        self.name, self.uri = name, mlflow.get_tracking_uri()
        self.database = database_of(self.uri)
        self.experiment: str | None = None
        self.client: Any = None
        with self._explained("open"):
            if self.database is None:
                self._open(create)
            elif create or self.database.exists():
                self._open_local(self.database, create)

    def _open_local(self, database: Path, create: bool) -> None:
        (database.parent / "mlruns").mkdir(parents=True, exist_ok=True)
        with FileLock(database.parent / "mlruns" / ".lock"):  # creating the schema or an experiment races
            if not database.exists() or not database.stat().st_size:
                local.create(database)
            if create:
                local.choose_journal(database)
            self._open(create)
            local.point_artifacts_here(database)

    def _open(self, create: bool) -> None:
        self.client = mlflow.MlflowClient(self.uri)
        found = self.client.get_experiment_by_name(self.name)
        if found is None and create:
            tags = view.EXPERIMENT_TAGS | ({local.OURS: FORMAT} if self.database else {})
            try:
                self.client.create_experiment(self.name, tags=tags)
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":  # or another sweep was first
                    raise
            found = self.client.get_experiment_by_name(self.name)
        if found is not None and found.lifecycle_stage != "active":
            raise InputError(
                f"The experiment '{self.name}' was deleted in MLflow. Restore it, or give another name=."
            )
        self.experiment = found and found.experiment_id

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.database and self.client:  # closing the last link folds the write-ahead log into the file
            self.client._tracking_client.store.engine.dispose()

    @contextlib.contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except (MlflowException, OSError, sqlite3.Error, SQLAlchemyError) as error:
            reason = re.sub(r"://\S*@", "://", " ".join(str(error).split()))[:300]  # without a password
            place, advice = (
                (self.database, "Check the file and the free disk space")
                if self.database
                else (self.uri.rpartition("@")[2], "Check that the server is running")
            )
            raise StoreError(
                f"Cannot {action} the MLflow store at {place}: {reason}\n"
                f"{advice}, then run the same command again. Finished runs are kept."
            ) from None

    def log(self, record: Record, parent: str | None = None) -> str:
        """The run is FINISHED only once all of it is stored."""
        started, ended = int(1000 * record.started), int(1000 * (record.started + record.seconds))
        tags = {key: value[:MAX_TEXT] for key, value in record.tags.items()}
        tags[WRITER] = f"{time.time():.0f} {os.getpid()} {platform.node()}"
        tags |= {"mlflow.parentRunId": parent} if parent else {}
        points = [(name, 0, value) for name, value in record.metrics.items()]
        points += [(name, step, value) for name, curve in record.curves.items() for step, value in curve]
        metrics = [Metric(name, value, ended, step) for name, step, value in points if math.isfinite(value)]
        params = [Param(key, str(value)[:MAX_TEXT]) for key, value in record.params.items()]
        with self._explained("write to"):
            info = self.client.create_run(self.experiment, started, tags, record.name).info
            self.client.log_batch(info.run_id, metrics, params)
            if record.files:
                with tempfile.TemporaryDirectory() as folder:
                    write_files(Path(folder), record.files)
                    get_artifact_repository(info.artifact_uri, self.uri).log_artifacts(folder)
            for child in record.children:
                self.log(child, info.run_id)
            self.client.set_terminated(info.run_id, record.status, ended)
        return info.run_id

    def runs(self, status: str | None = None, key: str | None = None) -> Iterator[StoredRun]:
        """Newest first, a page at a time."""
        clauses = [f"attributes.status = '{status}'"] if status else []
        clauses += [f"tags.`{KEY}` = '{key}'"] if key else []
        token, count = None, 0
        while self.experiment is not None:
            size = min(max(PAGES[0], count // 20), PAGES[1])
            with self._explained("read"):
                page = self.client.search_runs(
                    [self.experiment], " AND ".join(clauses), max_results=size, page_token=token
                )
            count += len(page)
            yield from map(_stored, page)
            if not (token := page.token):
                return

    def close_abandoned(self) -> None:
        """Mark the runs that a stopped sweep left half-written."""
        for run in list(self.runs("RUNNING")):
            if WRITER in run.tags and _has_stopped(*run.tags[WRITER].split(" ", 2)):
                with self._explained("write to"):
                    if self.client.get_run(run.id).info.status == "RUNNING":
                        self.client.set_terminated(run.id, "KILLED")

    def read(self, run: StoredRun, name: str) -> bytes:
        """The content of one artifact."""
        with self._explained("read"), tempfile.TemporaryDirectory() as folder:
            return Path(
                get_artifact_repository(run.artifact_uri, self.uri).download_artifacts(name, folder)
            ).read_bytes()

    def load_model(self, run: StoredRun) -> Any:
        with self._explained("read"):
            return mlflow.sklearn.load_model(f"runs:/{run.id}/model")

    def experiments(self) -> dict[str, str]:
        """The names of all of ours in this store, each with the path of its table of runs in the UI."""
        with self._explained("read"):
            found = self.client.search_experiments() if self.client else []
        ours = [each for each in found if view.EXPERIMENT_TAGS.keys() <= each.tags.keys()]
        return {each.name: view.path(each.experiment_id) for each in ours}


def _has_stopped(began: str, process: str, host: str) -> bool:
    """Another sweep may be writing a run just now, but that does not take ten minutes."""
    is_gone = host == platform.node() and (int(process) == os.getpid() or not psutil.pid_exists(int(process)))
    return is_gone or time.time() > int(began) + 600


def _stored(run: Any) -> StoredRun:
    info, data = run.info, run.data
    seconds = ((info.end_time or info.start_time) - info.start_time) / 1000
    return StoredRun(
        info.run_id,
        info.run_name,
        info.status,
        info.start_time,
        seconds,
        data.params,
        data.metrics,
        data.tags,
        info.artifact_uri,
    )
