"""An MLflow plug-in, so that the models of a moved store load before any of our commands has opened it."""

from pathlib import Path

import mlflow
from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

from metaeval_hydra.tracking.uri import database_of


class MovableArtifacts(LocalArtifactRepository):
    """MLflow's own, except where a run's folder is gone and the same one lies beside the database."""

    def __init__(
        self, artifact_uri: str, tracking_uri: str | None = None, registry_uri: str | None = None
    ) -> None:
        super().__init__(artifact_uri, tracking_uri, registry_uri)
        _, marker, below = self.artifact_dir.rpartition("/mlruns/")
        if marker and not Path(self.artifact_dir).exists():
            database = database_of(tracking_uri or mlflow.get_tracking_uri())
            if database and (beside := database.parent / "mlruns" / below).exists():
                self._artifact_dir = str(beside.resolve())
