"""Surrogates for a user's table: one takes its own columns, and one learns from its coarse column."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.inputs import Input
from metaeval_hydra.core.space import Space
from metaeval_hydra.surrogates.stored import Stored
from metaeval_hydra.surrogates.surrogate import Surrogate


class ByColumns(RegressorMixin, Stored):
    """X is a DataFrame, read by name, or rows of values in the order of `inputs`, with `low` last.

    `inputs` holds the fields of each Input as a plain dict, so that a stored model names no other class.
    """

    def __init__(self, surrogate: Any, inputs: list[dict[str, Any]], low: str | None = None) -> None:
        self.surrogate = surrogate
        self.inputs = inputs
        self.low = low

    def fit(self, X: Any, y: Any) -> Self:
        self.surrogate.fit(self._encoded(X), y)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        return self.surrogate.predict(self._encoded(X), return_std=return_std)

    def _encoded(self, X: Any) -> np.ndarray:
        inputs = [Input(**fields) for fields in self.inputs] + ([Input(self.low)] if self.low else [])
        names = [each.name for each in inputs]
        if not hasattr(X, "keys"):
            rows = np.asarray(X, dtype=object)
            if rows.ndim != 2 or rows.shape[1] != len(names):
                raise InputError(f"Each row needs {len(names)} values: {', '.join(names)}.")
            X = dict(zip(names, rows.T, strict=True))
        varying = Space(tuple(each for each in inputs if not each.is_constant))
        if missing := [name for name in varying.names if name not in X]:
            raise InputError(f"The column '{missing[0]}' is missing. The model takes: {', '.join(names)}.")
        return varying.encode(X)


class CoarseTrend(RegressorMixin, Stored):
    """A co-surrogate whose low fidelity is itself a model, fitted to `coarse`: points, then their values."""

    STATE = ("low_", "co_")

    def __init__(self, model: Any, coarse: np.ndarray) -> None:
        self.model = model
        self.coarse = coarse

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.low_ = Surrogate(self.model).fit(self.coarse[:, :-1], self.coarse[:, -1])
        self.co_ = Surrogate(self.model, co=True).fit(np.column_stack([X, self.low_.predict(X)]), y)
        return self

    def predict(self, X: np.ndarray, return_std: bool = False) -> Any:
        if not return_std:
            return self.co_.predict(np.column_stack([X, self.low_.predict(X)]))
        low, low_std = self.low_.predict(X, return_std=True)
        mean, std = self.co_.predict(np.column_stack([X, low]), return_std=True)
        return mean, np.hypot(std, self.co_.rho_ * low_std)
