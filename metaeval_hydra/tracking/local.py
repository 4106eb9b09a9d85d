"""The default store: an SQLite file with its artifacts in mlruns/ beside it."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import mlflow
import psutil
import sqlalchemy
from filelock import FileLock

from metaeval_hydra.tracking import schema

OURS = "metaeval.format"  # the tag of an experiment whose artifacts lie beside its database

_SCHEME = "sqlite:///"
_NETWORK_SYSTEMS = ("nfs", "cifs", "smb", "lustre", "gpfs", "beegfs", "ceph", "fuse", "9p", "afs", "virtiofs")
_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def database_of(uri: str) -> Path | None:
    """None if the URI names a server."""
    if not uri.startswith(_SCHEME):
        return None
    return Path(unquote(uri.removeprefix(_SCHEME).partition("?")[0])).resolve()


def lock(database: Path) -> FileLock:
    """Creating the schema or an experiment races."""
    (database.parent / "mlruns").mkdir(parents=True, exist_ok=True)
    return FileLock(database.parent / "mlruns" / ".lock")


def prepare_for_writing(database: Path) -> None:
    """The caller holds the lock."""
    if not database.exists() or not database.stat().st_size:
        schema.create(database)
    elif schema.is_older(database):
        schema.migrate(database)
    _choose_journal(database)


@contextlib.contextmanager
def readable(database: Path) -> Iterator[Path]:
    """The file itself, or a copy where opening it would migrate it or it may not be written."""
    is_writable = os.access(database, os.W_OK) and os.access(database.parent, os.W_OK)
    if is_writable and not schema.is_older(database):
        yield database
    else:
        with schema.current_copy(database) as copy:
            yield copy


@contextlib.contextmanager
def client_of(uri: str) -> Iterator[Any]:
    client = mlflow.MlflowClient(uri)
    engine = client._tracking_client.store.engine
    if not sqlalchemy.event.contains(engine, "connect", _sync_only_at_checkpoints):
        sqlalchemy.event.listen(engine, "connect", _sync_only_at_checkpoints)
        engine.dispose()  # so that every link is made anew, with it
    try:
        yield client
    finally:
        engine.dispose()  # closing the last link folds the write-ahead log into the file


def _choose_journal(database: Path) -> None:
    """A write-ahead log makes logging several times faster, but is unsafe on a network file system."""
    mounts = [
        mount for mount in psutil.disk_partitions(all=True) if database.is_relative_to(mount.mountpoint)
    ]
    system = max(mounts, key=lambda mount: len(mount.mountpoint)).fstype if mounts else "unknown"
    mode = "DELETE" if system.startswith(_NETWORK_SYSTEMS) else "WAL"
    with closing(sqlite3.connect(database, timeout=30)) as link:
        link.execute(f"PRAGMA journal_mode = {mode}")


def _sync_only_at_checkpoints(link: sqlite3.Connection, _: Any) -> None:
    # With a write-ahead log this loses nothing when the process is killed, and never corrupts the file.
    if link.execute("PRAGMA journal_mode").fetchone() == ("wal",):
        link.execute("PRAGMA synchronous = NORMAL")


def point_artifacts_at(folder: Path, database: Path) -> None:
    """MLflow stores absolute paths, which go stale when the folder is moved or copied."""
    query = (
        "SELECT experiment_id, artifact_location FROM experiments JOIN experiment_tags USING (experiment_id)"
    )
    with closing(sqlite3.connect(database, timeout=30)) as link, link:
        for experiment, old in link.execute(f"{query} WHERE key = ?", [OURS]).fetchall():
            here = (folder / str(experiment)).as_uri()
            for table, column in _PATH_COLUMNS if old != here else ():
                link.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                    {"old": old, "here": here},
                )
