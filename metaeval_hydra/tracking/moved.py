"""MLflow's own class, under the name that an environment installed before 0.3.0 still asks for."""

from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

MovableArtifacts = LocalArtifactRepository
