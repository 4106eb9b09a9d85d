"""Hyperparameters by restricted maximum likelihood, with the level and the amplitude profiled out."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri, dpotrs

from metaeval_hydra.surrogates.covariance import Covariance, Points


class Targets(NamedTuple):
    """Rival scales for the same values, one in each column, and what each adds to the cost."""

    columns: np.ndarray
    costs: np.ndarray | float = 0.0


class Solution:
    """Generalised least squares for t = level + a process whose covariance is amplitude × factor factorᵀ.

    t is the likeliest column of `targets`, and `choice` is its index.
    """

    def __init__(self, factor: np.ndarray, targets: Targets) -> None:
        T, self.freedom = targets.columns, max(1, len(factor) - 1)
        solved = dpotrs(factor, np.column_stack([T, np.ones(len(T))]), lower=1)[0]
        self.ones = solved[:, -1]
        levels = solved[:, :-1].sum(0) / self.ones.sum()
        weights = solved[:, :-1] - np.outer(self.ones, levels)
        amplitudes = np.maximum(np.einsum("ij,ij->j", T - levels, weights) / self.freedom, 1e-100)
        costs = self.freedom * np.log(amplitudes) / 2 + targets.costs
        self.choice = best = int(costs.argmin())
        self.level, self.amplitude = float(levels[best]), float(amplitudes[best])
        self.weights = weights[:, best]
        self.cost = costs[best] + np.log(self.ones.sum()) / 2 + np.log(factor.diagonal()).sum()


class Likelihood:
    """The posterior of the hyperparameters p, given `targets` at points that `covariance` has embedded.

    `cost` is its negative logarithm, and is infinite where the matrix is singular to rounding.
    """

    def __init__(self, covariance: Covariance, points: Points, targets: Targets, p: np.ndarray) -> None:
        self.covariance, self.points, self.targets, self.p = covariance, points, targets, p
        self._matrices = [part.matrix(own, A, A) for part, own, A in covariance.each(p, points)]
        K = self._matrices[0].copy()
        for matrix in self._matrices[1:]:
            K += matrix
        K.flat[:: len(K) + 1] += np.exp(p[-1])
        self.factor, failed = dpotrf(K.T, lower=1, overwrite_a=1)
        self.cost = np.inf
        if not failed:
            self.solution = Solution(self.factor, targets)
            self.cost = self.solution.cost + np.sum(((p - covariance.mean) / covariance.spread) ** 2) / 2

    def at(self, p: np.ndarray) -> Likelihood:
        return Likelihood(self.covariance, self.points, self.targets, p)

    @cached_property
    def precision(self) -> np.ndarray:
        """P, the inverse covariance with the level projected out."""
        lower, ones = dpotri(self.factor, lower=1)[0], self.solution.ones
        P = lower.T + lower
        P.flat[:: len(P) + 1] /= 2
        P -= np.outer(ones, ones / ones.sum())
        return P

    @cached_property
    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """The gradient of the cost, and the average of the observed and the expected information.

        That average needs only the vectors K_i α, so a Newton step costs little more than a gradient.
        """
        covariance, fit, P, nugget = self.covariance, self.solution, self.precision, np.exp(self.p[-1])
        parts = covariance.each(self.p, self.points, self._matrices)
        slopes = [part.slopes(own, A, K, fit.weights, P) for part, own, A, K in parts]
        V = np.column_stack([*(columns for columns, _ in slopes), nugget * fit.weights])
        traces = np.concatenate([*(traces for _, traces in slopes), [nugget * P.trace()]])
        gains = fit.weights @ V / fit.amplitude
        gradient = (traces - gains) / 2 + (self.p - covariance.mean) / covariance.spread**2
        information = (V.T @ (P @ V) / fit.amplitude - np.outer(gains, gains) / fit.freedom) / 2
        return gradient, information + np.diag(covariance.spread**-2.0)

    def typical_error(self) -> float:
        """The root mean square of the errors in predicting each row from the others."""
        errors = self.solution.weights / np.maximum(self.precision.diagonal(), 1e-100)
        return float(np.sqrt(np.mean(errors**2))) if len(errors) > 1 else 0.0

    def occam(self, free: np.ndarray) -> float:
        """What integrating over the `free` hyperparameters adds to the cost, by Laplace's approximation."""
        spread = self.covariance.spread[free]
        return np.linalg.slogdet(self.derivatives[1][np.ix_(free, free)] * np.outer(spread, spread))[1] / 2


def informative_rows(Z: np.ndarray, t: np.ndarray, count: int, neighbours: bool) -> np.ndarray:
    """At most `count` rows to learn hyperparameters from.

    Repeats of a point and its value would pass for proof of smoothness, so one of them is kept. Of a large
    design, a few are scattered and most may be `neighbours`, since only those can show a short length scale.
    """
    rng = np.random.default_rng(0)
    cells = np.rint(np.column_stack([Z, t]) * 317).astype(np.int64)
    rows = np.sort(np.unique(cells @ rng.integers(1 << 40, size=cells.shape[1]), return_index=True)[1])
    if len(rows) <= count:
        return rows
    if not neighbours:
        return rng.permutation(rows)[:count]
    scattered, rest = np.split(rng.permutation(rows), [count // 8])
    # Off the centre, where every input would be at its most typical.
    distances = np.sum((Z[rest] - Z[scattered[0]] / 2) ** 2, axis=1).astype(np.float32)
    return np.concatenate([scattered, rest[np.argsort(distances, kind="stable")[: count - count // 8]]])
