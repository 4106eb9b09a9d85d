"""Controls: what no model, the simplest model and a perfect model would give."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.history import History
from metaeval_hydra.problems.problem import Problem
from metaeval_hydra.surrogates.scaled import Scaled
from metaeval_hydra.surrogates.stored import Stored


class Mean(Scaled):
    def _fit(self, Z: np.ndarray, t: np.ndarray) -> None:
        """Scaling has already learnt the mean."""

    def _predict(self, Z: np.ndarray) -> np.ndarray:
        return np.zeros(len(Z))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags


class Linear(Scaled):
    STATE = (*Scaled.STATE, "slopes_")

    def _fit(self, Z: np.ndarray, t: np.ndarray) -> None:
        self.slopes_ = np.linalg.lstsq(Z, t, rcond=1e-10)[0]

    def _predict(self, Z: np.ndarray) -> np.ndarray:
        return Z @ self.slopes_


class Exact(RegressorMixin, Stored):
    """The true function, which shows the search's own error. A run gives it the problem and its output."""

    def __init__(self, problem: Problem | None = None, output: str | None = None) -> None:
        self.problem = problem
        self.output = output

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if self.problem is None:
            raise InputError("The exact model needs a problem: use evaluate(problem, model='exact').")
        self.n_features_in_ = self.problem.dims
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The values to minimise at points in [-1, 1] coordinates, as a run's other models give them."""
        assert self.problem is not None
        told = self.problem.observe(History.asked(self.problem.task, X))
        names = told.task.outputs
        column = names.index(self.output) if self.output in names else 0
        return (told.objectives if column < len(told.task.targets) else told.outputs)[:, column]

    def __sklearn_clone__(self) -> Any:
        return type(self)(self.problem, self.output)  # a user's function may not survive a deep copy
