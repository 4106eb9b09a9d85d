"""Hyperparameters by restricted maximum likelihood, with the level and the amplitude profiled out."""

from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri, dpotrs

from metaeval_hydra.surrogates.covariance import Covariance

MAX_STEP = 3.0  # in a logarithm


class Solution:
    """Generalised least squares for t = level + a process whose covariance is amplitude × factor factorᵀ."""

    def __init__(self, factor: np.ndarray, t: np.ndarray) -> None:
        solved, self.ones = dpotrs(factor, np.column_stack([t, np.ones(len(t))]), lower=1)[0].T
        self.level = float(solved.sum() / self.ones.sum())
        self.weights = solved - self.level * self.ones
        self.freedom = max(1, len(t) - 1)
        self.amplitude = max(float((t - self.level) @ self.weights) / self.freedom, 1e-300)


class Likelihood:
    """The posterior of the hyperparameters p, given the values t at points that `covariance` has embedded.

    `cost` is its negative logarithm, and is infinite where the matrix is singular to rounding.
    """

    def __init__(
        self, covariance: Covariance, points: list[np.ndarray], t: np.ndarray, p: np.ndarray
    ) -> None:
        self.covariance, self.points, self.t, self.p = covariance, points, t, p
        self._matrices = [part.matrix(own, A, A) for part, own, A in covariance.each(p, points)]
        K = sum(self._matrices[1:], self._matrices[0]) if len(points) > 1 else self._matrices[0].copy()
        K.flat[:: len(t) + 1] += np.exp(p[-1])
        self.factor, failed = dpotrf(K.T, lower=1, overwrite_a=1)
        self.cost = np.inf
        if not failed:
            self.solution = fit = Solution(self.factor, t)
            misfit = fit.freedom * np.log(fit.amplitude) + np.log(fit.ones.sum())
            surprise = np.sum(((p - covariance.mean) / covariance.spread) ** 2)
            self.cost = (misfit + surprise) / 2 + np.log(self.factor.diagonal()).sum()

    def at(self, p: np.ndarray) -> "Likelihood":
        return Likelihood(self.covariance, self.points, self.t, p)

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

    def occam(self, free: np.ndarray) -> float:
        """What integrating over the `free` hyperparameters adds to the cost, by Laplace's approximation."""
        spread = self.covariance.spread[free]
        return np.linalg.slogdet(self.derivatives[1][np.ix_(free, free)] * np.outer(spread, spread))[1] / 2


def maximise(now: Likelihood, free: np.ndarray, steps: int, tolerance: float = 0.1) -> Likelihood:
    """Damped Newton steps in the `free` hyperparameters, until one promises less than `tolerance`."""
    low, high, damping = now.covariance.low, now.covariance.high, 0.1
    for _ in range(steps):
        gradient, information = now.derivatives
        moving = free & np.where(gradient > 0, now.p > low, now.p < high)
        curvature = information[np.ix_(moving, moving)] + damping * np.eye(moving.sum())
        step = np.zeros(len(free))
        step[moving] = -np.linalg.solve(curvature, gradient[moving])
        if abs(gradient @ step) / 2 < tolerance:
            break
        trial = now.at((now.p + step.clip(-MAX_STEP, MAX_STEP)).clip(low, high))
        if trial.cost < now.cost:
            now, damping = trial, damping / 3
        else:
            damping = max(8 * damping, np.abs(gradient[moving]).max() / 2)
    return now


def informative_rows(Z: np.ndarray, t: np.ndarray, count: int) -> np.ndarray:
    """At most `count` rows to learn hyperparameters from.

    Repeats of a point and its value would pass for proof of smoothness, so one of them is kept. Of a large
    design, half are scattered and half are neighbours: scattered rows alone cannot show a short length scale.
    """
    rng = np.random.default_rng(0)
    cells = np.rint(np.column_stack([Z, t]) * 317).astype(np.int64)
    rows = np.sort(np.unique(cells @ rng.integers(1 << 40, size=cells.shape[1]), return_index=True)[1])
    if len(rows) <= count:
        return rows
    scattered, rest = np.split(rng.permutation(rows), [count // 2])
    # Off the centre, where every input would be at its most typical.
    distances = np.sum((Z[rest] - Z[scattered[0]] / 2) ** 2, axis=1).astype(np.float32)
    return np.concatenate([scattered, rest[np.argsort(distances, kind="stable")[: count - count // 2]]])
