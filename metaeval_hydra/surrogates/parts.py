"""The parts of which our covariance functions are sums."""

import numpy as np
from scipy.special import exprel

from metaeval_hydra.surrogates.covariance import Function, Part, Prior, Slopes
from metaeval_hydra.surrogates.kernels import KernelSum, gaussian, kernel_matrix

WAVES = 32


class SquaredExponential(Part):
    """exp(size − mean_i exp(rate + relevance_i) (a_i − b_i)²)."""

    def __init__(self, dims: int, size: Prior, rate: Prior, relevance: Prior) -> None:
        self.priors = [size, rate, *[relevance] * dims]

    @staticmethod
    def stretch(p: np.ndarray) -> np.ndarray:
        return np.sqrt(np.exp(p[1] + p[2:]) / len(p[2:]))

    def matrix(self, p: np.ndarray, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        stretch = self.stretch(p)
        K = kernel_matrix(gaussian, A * stretch, B * stretch)
        return np.multiply(K, np.exp(p[0]), out=K) if p[0] else K

    def diagonal(self, p: np.ndarray, A: np.ndarray) -> np.ndarray:
        return np.full(len(A), np.exp(p[0]))

    def slopes(self, p: np.ndarray, A: np.ndarray, K: np.ndarray, alpha: np.ndarray, P: np.ndarray) -> Slopes:
        # K_i = −(s_i − s_i')² K. With the square expanded, no matrix is needed for each input.
        S, M, whole = A * self.stretch(p), P * K, K @ alpha
        weighted, sums = S * alpha[:, None], M.sum(1)
        columns = S * (2 * (K @ weighted) - S * whole[:, None]) - K @ (S * weighted)
        traces = 2 * np.einsum("ij,ij->j", S, M @ S - S * sums[:, None])
        all_traces = np.append([sums.sum(), traces.sum()], traces)
        return np.column_stack([whole, columns.sum(1), columns]), all_traces

    def weighted_sum(self, p: np.ndarray, A: np.ndarray, weights: np.ndarray) -> Function:
        stretch = self.stretch(p)
        total = KernelSum(gaussian, A * stretch, weights * np.exp(p[0]))
        return lambda B: total(B * stretch)


class Basis(Part):
    """Basis functions with independent normal coefficients, whose log variances are `loadings` @ p."""

    def __init__(self, functions: Function, loadings: np.ndarray, priors: list[Prior]) -> None:
        self.functions, self.loadings, self.priors = functions, loadings, priors

    def embed(self, Z: np.ndarray) -> np.ndarray:
        return self.functions(Z)

    def matrix(self, p: np.ndarray, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        spreads = np.exp(self.loadings @ p / 2)
        left = A * spreads
        if A is not B:
            return (left * spreads) @ B.T
        # NumPy halves a product with the array itself, but mirrors the result too slowly for a tall one.
        return (left.copy("K") if len(left) > max(128, left.shape[1]) else left) @ left.T

    def diagonal(self, p: np.ndarray, A: np.ndarray) -> np.ndarray:
        return A**2 @ np.exp(self.loadings @ p)

    def slopes(self, p: np.ndarray, A: np.ndarray, K: np.ndarray, alpha: np.ndarray, P: np.ndarray) -> Slopes:
        rates = self.loadings * np.exp(self.loadings @ p)[:, None]
        return A @ (rates * (alpha @ A)[:, None]), np.einsum("ij,ij->j", A, P @ A) @ rates

    def weighted_sum(self, p: np.ndarray, A: np.ndarray, weights: np.ndarray) -> Function:
        coefficients = np.exp(self.loadings @ p) * (weights @ A)
        return lambda B: B @ coefficients


class Interactions(Part):
    """Every product of one of the `left` functions and one of the `right`, with a common variance."""

    def __init__(self, left: Function, right: Function, size: Prior) -> None:
        self.left, self.right, self.priors = left, right, [size]

    def embed(self, Z: np.ndarray) -> np.ndarray:
        return np.stack([self.left(Z), self.right(Z)], axis=1) / np.sqrt(Z.shape[1])

    def matrix(self, p: np.ndarray, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        K = (A[:, 0] * np.exp(p[0])) @ B[:, 0].T
        return np.multiply(K, A[:, 1].copy() @ B[:, 1].T, out=K)

    def diagonal(self, p: np.ndarray, A: np.ndarray) -> np.ndarray:
        return np.exp(p[0]) * (A**2).sum(2).prod(1)

    def slopes(self, p: np.ndarray, A: np.ndarray, K: np.ndarray, alpha: np.ndarray, P: np.ndarray) -> Slopes:
        return (K @ alpha)[:, None], np.array([np.vdot(P, K)])

    def weighted_sum(self, p: np.ndarray, A: np.ndarray, weights: np.ndarray) -> Function:
        coefficients = np.exp(p[0]) * (A[:, 0].T * weights) @ A[:, 1]
        return lambda B: np.einsum("ij,ij->i", B[:, 0] @ coefficients, B[:, 1])


class Funnel(Part):
    """One basis function, (r^(2 power) − 1) / power, of the distance r to a learnt centre.

    Smooth parts round off the tip of a cone or a cusp, which is just where the optimum lies.
    """

    TIP = 0.003  # added to r², so that the slope is finite

    def __init__(self, dims: int, size: Prior, power: Prior, centre: Prior) -> None:
        self.priors = [size, power, *[centre] * dims]

    def _shape(self, p: np.ndarray, A: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_r2 = np.log(np.mean((A - p[2:]) ** 2, axis=1) + self.TIP)
        return np.exp(p[0] / 2) * log_r2 * exprel(p[1] * log_r2), log_r2

    def matrix(self, p: np.ndarray, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return np.outer(self._shape(p, A)[0], self._shape(p, B)[0])

    def diagonal(self, p: np.ndarray, A: np.ndarray) -> np.ndarray:
        return self._shape(p, A)[0] ** 2

    def slopes(self, p: np.ndarray, A: np.ndarray, K: np.ndarray, alpha: np.ndarray, P: np.ndarray) -> Slopes:
        f, log_r2 = self._shape(p, A)
        rise = np.exp(p[0] / 2 + p[1] * log_r2)  # df / d log r²
        by_power = (rise * log_r2 - f) / p[1] if abs(p[1]) > 1e-6 else rise * log_r2**2 / 2
        by_centre = (p[2:] - A) * (2 * rise / np.exp(log_r2) / A.shape[1])[:, None]
        J = np.column_stack([f / 2, by_power, by_centre])
        return J * (f @ alpha) + np.outer(f, alpha @ J), 2 * (P @ f) @ J

    def weighted_sum(self, p: np.ndarray, A: np.ndarray, weights: np.ndarray) -> Function:
        coefficient = self._shape(p, A)[0] @ weights
        return lambda B: coefficient * self._shape(p, B)[0]


class Curves:
    """Functions of one input at a time, over the range that a design spans."""

    MARGIN = 1.25  # beyond this multiple of the range, all but the line and the parabola are held level

    def __init__(self, design: np.ndarray) -> None:
        self.middle, self.reach = (design.max(0) + design.min(0)) / 2, np.ptp(design, axis=0) / 2 + 1e-9
        self.varies = np.ptp(design, axis=0) > 0

    def line(self, Z: np.ndarray) -> np.ndarray:
        """With a variance of 1 over the range."""
        return np.sqrt(3) * (Z - self.middle) / self.reach

    def parabola(self, Z: np.ndarray) -> np.ndarray:
        return (self.line(Z) ** 2 - 1) * self.varies

    def held(self, Z: np.ndarray) -> np.ndarray:
        return Z.clip(self.middle - self.MARGIN * self.reach, self.middle + self.MARGIN * self.reach)

    def waves(self, Z: np.ndarray) -> np.ndarray:
        """WAVES sines that vanish at the margin. The columns go by frequency, and then by input."""
        angle = np.pi / 2 * (1 + (self.held(Z) - self.middle) / (self.MARGIN * self.reach)).T.copy()
        sines, twice_cosine = np.zeros((WAVES + 1, *angle.shape)), 2 * np.cos(angle)
        sines[1] = np.sin(angle) * self.varies[:, None]
        for k in range(2, WAVES + 1):  # Chebyshev's recurrence is far cheaper than np.sin
            sines[k] = twice_cosine * sines[k - 1] - sines[k - 2]
        return sines[1:].reshape(-1, len(Z)).T
