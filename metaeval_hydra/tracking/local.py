"""The default store: an SQLite file with its artifacts in mlruns/ beside it."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import psutil
import sqlalchemy
from mlflow.store.db.utils import _initialize_tables

OURS = "metaeval.format"  # the tag of an experiment whose artifacts lie beside its database

_NETWORK_SYSTEMS = ("nfs", "cifs", "smb", "lustre", "gpfs", "beegfs", "ceph", "fuse", "9p", "afs", "virtiofs")


def create(database: Path) -> None:
    """Build the schema elsewhere and move it into place, so that a kill leaves no half-made store."""
    with tempfile.TemporaryDirectory(dir=database.parent / "mlruns", prefix=".new-") as folder:
        draft = Path(folder) / "draft.db"
        engine = sqlalchemy.create_engine(sqlalchemy.URL.create("sqlite", database=str(draft)))
        sqlalchemy.event.listen(engine, "connect", lambda link, _: link.execute("PRAGMA synchronous = OFF"))
        _initialize_tables(engine)
        engine.dispose()
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(database)


def choose_journal(database: Path) -> None:
    """A write-ahead log makes logging several times faster, but is unsafe on a network file system."""
    mounts = [
        mount for mount in psutil.disk_partitions(all=True) if database.is_relative_to(mount.mountpoint)
    ]
    system = max(mounts, key=lambda mount: len(mount.mountpoint)).fstype if mounts else "unknown"
    mode = "DELETE" if system.startswith(_NETWORK_SYSTEMS) else "WAL"
    with closing(sqlite3.connect(database, timeout=30)) as link:
        link.execute(f"PRAGMA journal_mode = {mode}")


@sqlalchemy.event.listens_for(sqlalchemy.Engine, "connect")
def _sync_only_at_checkpoints(link: Any, _: Any) -> None:
    # With a write-ahead log this loses nothing when the process is killed, and never corrupts the file.
    if isinstance(link, sqlite3.Connection) and link.execute("PRAGMA journal_mode").fetchone() == ("wal",):
        link.execute("PRAGMA synchronous = NORMAL")


def point_artifacts_here(database: Path) -> None:
    """MLflow stores absolute paths, which go stale when the folder is moved or copied."""
    query = (
        "SELECT experiment_id, artifact_location FROM experiments JOIN experiment_tags USING (experiment_id)"
    )
    with closing(sqlite3.connect(database, timeout=30)) as link, link:
        for experiment, old in link.execute(f"{query} WHERE key = ?", [OURS]).fetchall():
            here = (database.parent / "mlruns" / str(experiment)).as_uri()
            if old != here:
                link.execute(
                    "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", [here, experiment]
                )
                link.execute(
                    "UPDATE runs SET artifact_uri = ? || '/' || run_uuid || '/artifacts' WHERE experiment_id = ?",
                    [here, experiment],
                )
