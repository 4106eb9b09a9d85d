"""Surrogates for a user's table: one takes its own columns, and one learns from its coarse column."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from metaeval_hydra.surrogates import named
from metaeval_hydra.surrogates.stored import Stored
from metaeval_hydra.surrogates.surrogate import Surrogate


class ByColumns(RegressorMixin, Stored):
    """X is a DataFrame, read by name, or rows of values in the order of `inputs`, with `low` last."""

    def __init__(self, surrogate: Any, inputs: named.Fields, low: str | None = None) -> None:
        self.surrogate = surrogate
        self.inputs = inputs
        self.low = low

    def fit(self, X: Any, y: Any) -> Self:
        self.surrogate.fit(named.encoded(X, self._fields), y)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        return self.surrogate.predict(named.encoded(X, self._fields), return_std=return_std)

    def input_types(self) -> dict[str, str]:
        return named.input_types(self._fields)

    @property
    def _fields(self) -> named.Fields:
        return [*self.inputs, {"name": self.low}] if self.low else self.inputs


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
