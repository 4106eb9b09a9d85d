"""Interpolation by multiquadric radial basis functions."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from metaeval_hydra.surrogates.kernels import kernel_matrix, multiquadric
from metaeval_hydra.surrogates.radial import Radial


class Multiquadric(Radial):
    """b + Σ w_j √(1 + r_j² / c²) with Σ w_j = 0, where c is `width` times the typical spacing of the design."""

    PROFILE = multiquadric

    def __init__(self, width: float = 1.0, smoothing: float = 0.0) -> None:
        self.width = width
        self.smoothing = smoothing

    def _fit(self, Z: np.ndarray, t: np.ndarray) -> None:
        n, dims = len(Z), self._live_inputs
        spacing = np.sqrt(12) * n ** (-1 / dims)  # of a grid with unit variance
        stretch = float(1 / (self.width * spacing))
        centres = Z * stretch
        K = kernel_matrix(multiquadric, centres, centres)
        means = K.mean(0)
        # Centred and negated, the matrix is positive semi-definite, so Cholesky applies. The constant
        # fills its null space, and the ridge, just above rounding error, admits coincident points.
        K *= -1
        K += means
        K += (means - means.mean() + 1)[:, None]
        K.flat[:: n + 1] += self.smoothing + 1e-14 * n * means.max() ** 2
        weights = -cho_solve(cho_factor(K.T, overwrite_a=True, check_finite=False), t, check_finite=False)
        weights -= weights.mean()
        self._set(stretch, centres, weights, -means @ weights)
