"""What our models share: checked input, standardised on the way in and restored on the way out."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from metaeval_hydra.surrogates.stored import Stored


class Scaled(RegressorMixin, Stored):
    """Subclasses write `_fit` and `_predict` for standardised data. A constant column reaches them as 0."""

    STATE: ClassVar[tuple[str, ...]] = ("x_mean_", "x_factor_", "y_mean_", "y_scale_")

    def fit(self, X: Any, y: Any) -> Self:
        is_clean = _is_clean(X, 2) and _is_clean(y, 1) and np.shape(X)[:1] == np.shape(y)
        if is_clean:
            self.__dict__.pop("feature_names_in_", None)
        points, values = (X, y) if is_clean else validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        self.n_features_in_ = points.shape[1]
        self.x_mean_, spread = centre_and_spread(points)
        self.x_factor_ = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
        self.y_mean_, self.y_scale_ = map(float, centre_and_spread(values.astype(np.float64)))
        self._fit((points - self.x_mean_) * self.x_factor_, (values - self.y_mean_) / (self.y_scale_ or 1.0))
        return self

    def predict(self, X: ArrayLike) -> Any:
        Z = self._standardised(X)
        return self.y_mean_ + self.y_scale_ * self._predict(Z)

    @property
    def _live_inputs(self) -> int:
        return max(1, int(np.count_nonzero(self.x_factor_)))

    def _standardised(self, X: ArrayLike) -> np.ndarray:
        return (checked_points(self, X) - self.x_mean_) * self.x_factor_

    def _fit(self, Z: np.ndarray, t: np.ndarray) -> None:
        raise NotImplementedError

    def _predict(self, Z: np.ndarray) -> np.ndarray:
        raise NotImplementedError


def centre_and_spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean and standard deviation along the rows; exactly the value and 0 where all are equal."""
    offsets = values - values[0]
    return values[0] + offsets.mean(0), offsets.std(0)


def checked_points(model: Any, X: Any) -> np.ndarray:
    if _is_clean(X, 2) and X.shape[1] == getattr(model, "n_features_in_", None):
        return X
    check_is_fitted(model)
    return validate_data(model, X, dtype=np.float64, reset=False)


def _is_clean(array: Any, axes: int) -> bool:
    """scikit-learn's checks take longer than a small fit or a prediction, so such an array skips them."""
    is_plain = type(array) is np.ndarray and array.dtype == np.float64 and array.ndim == axes
    return is_plain and array.size > 0 and bool(np.isfinite(array).all())
