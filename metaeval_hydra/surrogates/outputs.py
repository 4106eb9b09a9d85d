"""One model of several outputs."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin, clone
lazy import pandas as pd

from metaeval_hydra.core.task import Task
from metaeval_hydra.surrogates.stored import Stored
from metaeval_hydra.surrogates.surrogate import Surrogate


class ByOutput(RegressorMixin, Stored):
    """A surrogate for each objective, and for each output that has a limit.

    Args:
        models: by the names of the outputs, in the order of the columns that `fit` is given.

    Example:
        ByOutput({"mass": Surrogate(Kriging()), "drag": Surrogate(Kriging())}).fit(X, Y).predict(X)["drag"]
    """

    STATE = ("models_",)
    co = False  # none of them is a co-surrogate

    def __init__(self, models: dict[str, Surrogate]) -> None:
        self.models = models

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        pairs = zip(self.models.items(), np.asarray(y, dtype=float).T, strict=True)
        self.models_ = {name: clone(model).fit(X, column) for (name, model), column in pairs}
        return self

    def predict(self, X: ArrayLike) -> Any:  # a DataFrame, but scikit-learn reads annotations on import
        """A column for each output, by its name. X is as a `Surrogate` takes it."""
        columns = {name: model.predict(X) for name, model in self.models_.items()}
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def in_units(self, task: Task) -> Self:
        """The same fit, made in [-1, 1] coordinates on objectives to minimise, for the problem's own units."""
        twin, maximised = copy.copy(self), {target.output for target in task.targets if target.maximise}
        twin.models_ = {
            name: each.in_units(task.space, name in maximised) for name, each in self.models_.items()
        }
        return twin

    def input_types(self) -> dict[str, str]:
        return next(iter(self.models_.values())).input_types()

    def output_names(self) -> list[str]:
        return list(self.models)
