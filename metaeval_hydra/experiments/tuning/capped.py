"""A regressor whose fit cannot run for hours."""

import time
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from metaeval_hydra.experiments.tuning.study import Overlong
from metaeval_hydra.simulators.workers import WorkerLost, WorkerPool


class Capped(BaseEstimator):
    """Our own models limit their iterations. Any other is fitted in a process that can be stopped."""

    def __init__(self, model: Any, workers: WorkerPool, seconds: float) -> None:
        self.model, self.workers, self.seconds = model, workers, seconds

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        model, started = clone(self.model), time.perf_counter()
        if type(model).__module__.startswith("metaeval_hydra."):
            self.model_ = model.fit(X, y)
            if time.perf_counter() - started > self.seconds:
                raise Overlong(f"It passed the time limit of {self.seconds:g} s.")
            return self
        try:
            self.model_ = self.workers.call(_fitted, model, X, y, time_limit=self.seconds)
        except WorkerLost as error:
            raise Overlong(str(error)) from None
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict(X)

    def __sklearn_clone__(self) -> Capped:
        return Capped(self.model, self.workers, self.seconds)


def _fitted(model: Any, X: np.ndarray, y: np.ndarray) -> Any:
    model.fit(X, y)
    return model
