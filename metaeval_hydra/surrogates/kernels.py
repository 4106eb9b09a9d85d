"""Kernel matrices as one matrix product, and weighted sums of kernels in blocks that stay in the cache."""

from collections.abc import Callable

import numpy as np

BLOCK = 1 << 16  # matrix entries

type Profile = Callable[[np.ndarray], np.ndarray]  # of −r²; it overwrites its argument


def gaussian(minus_r2: np.ndarray) -> np.ndarray:
    """exp(−r²). The floor keeps exp, and products of the result, off the slow subnormal numbers."""
    return np.exp(minus_r2.clip(-60.0, np.inf, out=minus_r2), out=minus_r2)


def matern(minus_r2: np.ndarray) -> np.ndarray:
    """(1 + r + r²/3) exp(−r), which is Matérn's kernel of smoothness 5/2."""
    minus_r = -np.sqrt(np.abs(minus_r2, out=minus_r2))
    return (1 - minus_r + minus_r2 / 3) * np.exp(np.maximum(minus_r, -60.0))


def matern_slope(minus_r2: np.ndarray) -> np.ndarray:
    """The derivative of `matern` by −r²."""
    r = np.sqrt(np.abs(minus_r2))
    return (1 + r) / 6 * np.exp(-np.minimum(r, 60.0))


def multiquadric(minus_r2: np.ndarray) -> np.ndarray:
    """√(1 + r²)."""
    return np.sqrt(np.subtract(1.0, minus_r2, out=minus_r2), out=minus_r2)


def _left(A: np.ndarray) -> np.ndarray:
    return np.column_stack([A, np.einsum("ij,ij->i", A, A), np.ones(len(A))])


def _right(B: np.ndarray) -> np.ndarray:
    """_left(A) @ _right(B) = 2 a·b − |a|² − |b|² = −r²."""
    return np.vstack([2 * B.T, -np.ones(len(B)), -np.einsum("ij,ij->i", B, B)])


def kernel_matrix(profile: Profile, A: np.ndarray, B: np.ndarray) -> np.ndarray:
    return profile(_left(A) @ _right(B))


class KernelSum:
    """x ↦ Σ_j weights_j profile(−|x − centres_j|²)."""

    def __init__(self, profile: Profile, centres: np.ndarray, weights: np.ndarray) -> None:
        self.profile, self.right, self.weights = profile, _right(centres), weights

    def __call__(self, A: np.ndarray) -> np.ndarray:
        left, rows = _left(A), max(8, BLOCK // max(1, len(self.weights)))
        blocks = (left[start : start + rows] for start in range(0, len(A), rows))
        return np.concatenate([self.profile(block @ self.right) @ self.weights for block in blocks])
