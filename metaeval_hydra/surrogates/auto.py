"""A Gaussian process made for finding minima, which learns what kind of function it faces."""

import numpy as np
from scipy.linalg import block_diag

from metaeval_hydra.core.errors import number
from metaeval_hydra.surrogates.covariance import Covariance, Part, Points, Prior
from metaeval_hydra.surrogates.likelihood import Likelihood, informative_rows
from metaeval_hydra.surrogates.newton import maximise
from metaeval_hydra.surrogates.parts import WAVES, Basis, Curves, Funnel, Interactions, SquaredExponential
from metaeval_hydra.surrogates.process import ProcessModel
from metaeval_hydra.surrogates.warps import Warp, candidates

FEW = 256  # rows, up to which a search can afford the variance at every point
STEPS = 14  # more gave no better optima


class Auto(ProcessModel):
    """A curve in each input, pairwise interactions, a funnel and a smooth rest, on a learnt scale.

    It predicts a value below the best sample's only where that holds with a margin: `caution` times the sum
    of its leave-one-out error and, on a small design, its standard deviation there. Where that holds
    nowhere, the best sample stays the model's minimum. A caution of 0 gives the plain prediction.
    """

    STATE = (*ProcessModel.STATE, "warp_", "best_", "error_")

    def __init__(self, caution: float = 1.0) -> None:
        self.caution = caution

    def _fit_on_subset(self, Z: np.ndarray, t: np.ndarray, neighbours: bool) -> float:
        number("caution", self.caution, 0, 100)
        self.points_, self.best_ = Z, Z[t.argmin()]
        rows = informative_rows(Z, t, min(max(256, 12 * Z.shape[1]), 1024), neighbours)
        warps, targets = candidates(t, rows)
        covariance, leaders = self._covariance(), np.argsort(t, kind="stable")[: max(2, len(t) // 10)]
        p = covariance.start(nugget=-3, centre=Z[leaders].mean(0))
        start = Likelihood(covariance, covariance.embed(Z[rows]), targets, p)
        learnt = maximise(start, np.ones(len(p), dtype=bool), STEPS)
        warp = warps[learnt.solution.choice]
        self.warp_, self.error_ = np.array(warp), learnt.typical_error()
        return self._condition(learnt, warp.forward(t))

    def _covariance(self) -> Covariance:
        dims, curves = self.n_features_in_, Curves(self.points_)
        smooth = Prior("size", -3.5, 2.5, high=3), Prior("rate", -0.5, 1.5, -6, 7), Prior("relevance", 0, 0.7)
        funnel = Prior("size", -1, 3, high=5), Prior("power", 0.5, 0.5, -1.5, 1.5), Prior("centre", 0, 1)
        parts: list[Part] = [
            SquaredExponential(dims, *smooth),
            _additive(curves, dims),
            Interactions(curves.line, curves.line, Prior("size", -2, 3, high=4)),
            Interactions(
                curves.line, lambda Z: curves.parabola(curves.held(Z)), Prior("size", -3, 3, high=4)
            ),
        ]
        if len(self.points_) > 4 * dims:  # with fewer rows, its centre alone could fit them all
            parts.append(Funnel(dims, *funnel))
        return Covariance(parts, Prior("nugget", -6, 5, -22, 3))

    def _mean(self, Z: np.ndarray, new: Points) -> np.ndarray:
        mean, warp = self._process.mean(new), Warp(*self.warp_)
        if self.caution:
            mean = self._guarded(new, mean)
        # A warp keeps the median but not the mean, so average over a typical error either way.
        values = (warp.backward(mean - self.error_) + warp.backward(mean + self.error_)) / 2
        if self.caution:
            is_best = np.abs(Z - self.best_).max(1) < 1e-12
            values[is_best] = np.minimum(values[is_best], warp.least)
        return values

    def _guarded(self, new: Points, mean: np.ndarray) -> np.ndarray:
        """On the warped scale, where the best sample is 0."""
        doubt = super()._std(new) if len(self.points_) <= FEW else 0.0
        bound = mean + self.caution * (doubt + self.error_)
        # Above 0 only a tenth of the bound counts: enough to guide a search, too little to cost accuracy.
        return np.maximum(mean, np.minimum(bound, bound / 10))

    def _std(self, new: Points) -> np.ndarray:
        mean, std, warp = self._process.mean(new), super()._std(new), Warp(*self.warp_)
        return (warp.backward(mean + std) - warp.backward(mean - std)) / 2


def _additive(curves: Curves, dims: int) -> Basis:
    """Polynomials up to the fourth degree and waves in each input, and a bowl that all inputs share.

    A coefficient's log variance is the sum of a term for its kind and one for its input. The waves'
    spectrum is a power law with bumps, so a ripple that several inputs share is found from few rows.
    """

    def functions(Z: np.ndarray) -> np.ndarray:
        parabolas, z = curves.parabola(Z), curves.line(curves.held(Z))
        cubics, quartics = z * (z**2 - 9 / 5), z**2 * (z**2 - 18 / 7) + 27 / 35  # Legendre's
        columns = curves.line(Z), parabolas, cubics, quartics, curves.waves(Z), parabolas.sum(1)[:, None]
        return np.vstack([block.T for block in columns]).T

    frequency = np.arange(1, WAVES + 1)[:, None]
    bumps = np.maximum(0, 1 - np.abs(frequency - np.arange(2, WAVES + 1, 3)) / 3)
    kinds = block_diag(np.eye(4), np.hstack([np.ones_like(frequency), np.log(frequency / 4), bumps]))
    loadings = block_diag(np.hstack([kinds.repeat(dims, 0), np.tile(np.eye(dims), (len(kinds), 1))]), 1)
    sizes = [(-1, 2), (-3, 3), (-5, 3), (-5, 3), (-3, 3), (-1, 2)]
    *own, bowl = (Prior("size", mean - np.log(dims), spread, high=3) for mean, spread in sizes)
    spectrum = [Prior("slope", -1.5, 1.5, -8, 2), *[Prior("bump", 0, 1.5)] * bumps.shape[1]]
    return Basis(functions, loadings, [*own, *spectrum, *[Prior("relevance", 0, 0.7)] * dims, bowl])
