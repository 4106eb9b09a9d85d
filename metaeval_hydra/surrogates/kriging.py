"""Kriging: a polynomial trend, a squared-exponential process and a nugget, all learnt from the data."""

import numpy as np

from metaeval_hydra.core.errors import flag, number, one_of, whole
from metaeval_hydra.surrogates.covariance import Covariance, Part, Prior
from metaeval_hydra.surrogates.likelihood import Likelihood, Targets, informative_rows
from metaeval_hydra.surrogates.newton import maximise
from metaeval_hydra.surrogates.parts import WAVES, Basis, Curves, SquaredExponential
from metaeval_hydra.surrogates.process import ProcessModel

TRENDS = ("constant", "linear", "quadratic")


class Kriging(ProcessModel):
    """The trend's coefficients are shrunk by a learnt amount, so it needs no more rows than inputs.

    With `per_input`, each input has its own length scale if the evidence favours that over a common one.
    `min_nugget` is relative to the process's variance. Hyperparameters are learnt on `subset` rows at most.
    """

    def __init__(
        self, trend: str = "linear", per_input: bool = True, min_nugget: float = 1e-10, subset: int = 256
    ) -> None:
        self.trend = trend
        self.per_input = per_input
        self.min_nugget = min_nugget
        self.subset = subset

    def _fit_on_subset(self, Z: np.ndarray, t: np.ndarray, neighbours: bool) -> float:
        self.points_ = Z
        rows = informative_rows(Z, t, whole("subset", self.subset, 8), neighbours)
        return self._condition(self._learn(Z[rows], Targets(t[rows, None])), t)

    def _learn(self, Z: np.ndarray, targets: Targets) -> Likelihood:
        covariance = self._covariance()
        points, free = covariance.embed(Z), covariance.names != "size"
        shared = free & (covariance.names != "relevance")
        starts = (covariance.start(rate=rate, nugget=nugget) for rate, nugget in _starts(Z))
        best = min((Likelihood(covariance, points, targets, p) for p in starts), key=lambda start: start.cost)
        common = maximise(best, shared, 12)
        if not flag("per_input", self.per_input) or Z.shape[1] == 1:
            return common
        # Afresh, since a common length scale may have put the relevant inputs down to noise.
        separate = maximise(common.at(covariance.start(nugget=-4)), free, 20)
        is_supported = separate.cost + separate.occam(free) < common.cost + common.occam(shared)
        return separate if is_supported else common

    def _covariance(self) -> Covariance:
        one_of("trend", self.trend, TRENDS)
        dims, degree = self.n_features_in_, TRENDS.index(self.trend)
        priors = Prior("size", 0, 1), Prior("rate", -0.5, 2, -9, 9), Prior("relevance", 0, 4, -15, 6)
        parts: list[Part] = [SquaredExponential(dims, *priors)]
        if degree:
            parts.append(_trend(dims, degree))
        if degree and len(self.points_) >= 10 * WAVES * dims:
            parts.append(_curves(self.points_))
        # The upper bound keeps the model from calling everything noise, which would leave it flat.
        floor = np.log(number("min_nugget", self.min_nugget, 1e-14, 1))
        return Covariance(parts, Prior("nugget", -6, 6, floor, 1))


def _trend(dims: int, degree: int) -> Basis:
    """The inputs and perhaps their squares, with one variance for each power."""
    priors = [Prior("trend", -3.5 - np.log(dims), 3, high=5)] * degree
    loadings = np.repeat(np.eye(degree), dims, axis=0)
    return Basis(lambda Z: Z if degree == 1 else np.hstack([Z, Z**2]), loadings, priors)


def _curves(design: np.ndarray) -> Basis:
    """A free curve in each input, for a design with ten rows for each coefficient. It carries a ripple into
    the corners, where a short length scale would swing."""
    loadings = np.ones((WAVES * design.shape[1], 1))
    return Basis(Curves(design).waves, loadings, [Prior("curves", -8, 6, high=3)])


def _starts(Z: np.ndarray) -> list[tuple[float, float]]:
    """Rates and nuggets. The likelihood often has one mode that smooths a ripple and one that resolves it."""
    finest = min(5.0, 2 * np.log(len(Z)) / Z.shape[1] - 1)
    return [(-3.0, -12.0), (-1.0, -2.0), *((rate, -7.0) for rate in np.arange(-1.0, finest, 1.5))]
