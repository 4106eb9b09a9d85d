"""Where calls fail: a Gaussian-process classifier, by expectation propagation (Rasmussen and Williams, §3.6).

A call succeeds if a latent function is positive there, unless it is one of the few that fail at random.
"""

from functools import lru_cache
from itertools import product

import numpy as np
from scipy.linalg.lapack import dpotri
from scipy.special import ndtr

from metaeval_hydra.engine.priors import Frame, covariance_for
from metaeval_hydra.surrogates.posterior import Posterior, cholesky

SWEEPS = 10
SOFTNESS = 1e-4  # the variance that blurs the edge
# The logarithms of a nearly flat edge's terms and of a patchy region's; and the shares of random failures.
SHAPES: tuple[dict[str, float], ...] = (
    {"linear": 1, "quadratic": -4, "bowl": -4, "matern": -5, "parabola": -6},
    {"linear": -1, "matern": 0, "rate": 2.5},
)
ACCIDENTS = 0.005, 0.2


class Failures:
    """Of the shapes and the shares of accidents, it takes the pair that best predicts each call from the rest."""

    def __init__(self, frame: Frame, U: np.ndarray, succeeded: np.ndarray) -> None:
        self._covariance = covariance = covariance_for(frame._replace(is_local=False))
        points, fits = self._covariance.embed(U), []
        for shape, accidents in product(SHAPES, ACCIDENTS):
            p = covariance.start(**shape, bend=0, cubic=-16, quartic=-16)
            K = covariance.matrix(p, points, points) + 1  # the level is a term, and not estimated
            fits.append((*_propagate(K, succeeded, accidents), p, K))
        _, self._weights, variances, p, K = max(fits, key=lambda each: each[0])
        self._posterior = Posterior(covariance, p, points, cholesky(K - 1 + np.diag(variances)))

    def predict(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of the latent function."""
        seen = self._posterior.at(self._covariance.embed(U))
        return (seen.cross + 1) @ self._weights, np.sqrt(seen.variance + SOFTNESS)


def fit_failures(frame: Frame, U: np.ndarray, succeeded: np.ndarray) -> Failures:
    return _fitted(frame, U.tobytes(), succeeded.tobytes())


@lru_cache(4)
def _fitted(frame: Frame, points: bytes, labels: bytes) -> Failures:
    succeeded = np.frombuffer(labels, dtype=bool)
    return Failures(frame, np.frombuffer(points).reshape(len(succeeded), -1), succeeded)


def _propagate(
    K: np.ndarray, succeeded: np.ndarray, accidents: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """The leave-one-out log probability, the weights, and the variances of the sites."""
    floor, rise = np.where(succeeded, 1e-9, accidents), 1 - accidents
    sign, precision = np.where(succeeded, 1.0, -1.0), 1 / K.diagonal()
    shift = sign * np.sqrt(precision)
    for _ in range(SWEEPS):
        variances, means = 1 / precision, shift / precision
        lower = dpotri(cholesky(K + np.diag(variances)), lower=1)[0]
        own = lower.diagonal()
        weights = lower @ means + means @ lower - own * means
        mean, variance = means - weights / own, np.maximum(1 / own - variances, 1e-9)
        width = np.sqrt(variance + SOFTNESS)
        z = sign * mean / width
        mass = floor + rise * ndtr(z)
        ratio = rise * np.exp(-z * z / 2) / np.sqrt(2 * np.pi) / mass
        # An outlier would have a negative precision. It is given almost none instead.
        shrink = np.clip(variance * ratio * (z + ratio) / width**2, 1e-4, 0.99)
        wanted = shrink / (1 - shrink) / variance
        moved = mean + sign * variance * ratio / width
        precision = (precision + wanted) / 2
        shift = (shift + moved * (wanted + 1 / variance) - mean / variance) / 2
    return float(np.log(mass).sum()), weights, variances
