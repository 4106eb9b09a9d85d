"""Any regressor as a run uses it and logs it."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin, clone
from sklearn.utils import get_tags

from metaeval_hydra.core.space import Space, to_unit
from metaeval_hydra.surrogates import named
from metaeval_hydra.surrogates.controls import Exact
from metaeval_hydra.surrogates.scaled import centre_and_spread, checked_points
from metaeval_hydra.surrogates.stored import Stored


class Surrogate(RegressorMixin, Stored):
    """Takes and gives a problem's own units, whereas `model` sees [-1, 1] inputs and standardised values
    to minimise. So results do not depend on units, even with a regressor that does no scaling.

    With `co=True` the last column of X is the low-fidelity value, and the prediction is ρ f_l + model(x),
    where ρ is the slope of f_h on f_l. Without `bounds`, X is in [-1, 1] coordinates already.
    `log` lists the columns that `model` sees by their logarithm. With `inputs`, it also predicts from a
    DataFrame by the names of its columns, and from levels by their text.
    """

    STATE = ("model_", "rho_", "y_mean_", "y_scale_")

    def __init__(
        self,
        model: Any,
        bounds: Any = None,
        maximise: bool = False,
        co: bool = False,
        log: list[int] | None = None,
        inputs: named.Fields | None = None,
    ) -> None:
        self.model = model
        self.bounds = bounds
        self.maximise = maximise
        self.co = co
        self.log = log
        self.inputs = inputs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        points = np.asarray(X, dtype=float)
        self.n_features_in_ = points.shape[1]
        U, low = self._split(points)
        values = self._sign * np.asarray(y, dtype=float)
        is_exact = isinstance(self.model, Exact)
        self.rho_ = _slope(low, values) if self.co and not is_exact else 0.0
        rest = values - self.rho_ * low
        self.y_mean_, self.y_scale_ = (0.0, 1.0) if is_exact else map(float, centre_and_spread(rest))
        if _needs_signs(self.model):
            self.y_mean_, self.y_scale_ = 0.0, float(np.abs(rest).mean())
        self.model_ = clone(self.model)
        self.model_.fit(U, (rest - self.y_mean_) / (self.y_scale_ or 1.0))
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        if self.inputs and getattr(X, "dtype", None) != np.float64:
            X = named.encoded_unless_numbers(X, self.inputs, self.co)
        U, low = self._split(checked_points(self, np.asarray(X, dtype=float)))
        mean, std = self.model_.predict(U, return_std=True) if return_std else (self.model_.predict(U), 0)
        values = self._sign * (self.rho_ * low + self.y_mean_ + self.y_scale_ * np.ravel(mean).astype(float))
        return (values, self.y_scale_ * std) if return_std else values

    def in_units(self, space: Space, maximise: bool) -> Self:
        """The same fit, made in [-1, 1] coordinates on values to minimise, for the problem's own units."""
        twin = copy.copy(self)
        twin.bounds, twin.log, twin.maximise = space.bounds, space.logarithmic or None, maximise
        twin.inputs = [dict(vars(each)) for each in space.inputs]
        return twin

    def input_types(self) -> dict[str, str]:
        return named.input_types([*self.inputs, *[{"name": "low"}] * self.co]) if self.inputs else {}

    @property
    def _sign(self) -> float:
        return -1.0 if self.maximise else 1.0

    def _split(self, X: np.ndarray) -> tuple[np.ndarray, Any]:
        points, low = (X[:, :-1], self._sign * X[:, -1]) if self.co else (X, 0.0)
        return points if self.bounds is None else to_unit(
            points, np.asarray(self.bounds, dtype=float), self.log
        ), low


def _needs_signs(model: Any) -> bool:
    """A model of log y, or of a positive quantity, cannot have its values centred."""
    is_positive = hasattr(model, "__sklearn_tags__") and get_tags(model).target_tags.positive_only
    return is_positive or getattr(model, "func", None) is not None


def _slope(x: np.ndarray, y: np.ndarray) -> float:
    return float((x - x.mean()) @ (y - y.mean()) / (len(x) * x.var())) if np.ptp(x) > 0 else 0.0
