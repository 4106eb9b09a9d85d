"""Covariance functions as sums of parts, each with its logarithmic hyperparameters and their priors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from metaeval_hydra.surrogates.kernels import KernelSum, gaussian, kernel_matrix

WAVES = 32

Function = Callable[[np.ndarray], np.ndarray]
Slopes = tuple[np.ndarray, np.ndarray]  # for each hyperparameter i, the column K_i α and the trace of P K_i


class Prior(NamedTuple):
    """A normal distribution with bounds. Hyperparameters of one kind share a name."""

    name: str
    mean: float
    spread: float
    low: float = -30.0
    high: float = 10.0


class Part:
    """`p` holds the part's own hyperparameters, and A and B are points as `embed` gives them."""

    priors: list[Prior]

    def embed(self, Z: np.ndarray) -> np.ndarray:
        return Z

    def matrix(self, p: np.ndarray, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def diagonal(self, p: np.ndarray, A: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def slopes(self, p: np.ndarray, A: np.ndarray, K: np.ndarray, alpha: np.ndarray, P: np.ndarray) -> Slopes:
        raise NotImplementedError

    def weighted_sum(self, p: np.ndarray, A: np.ndarray, weights: np.ndarray) -> Function:
        return lambda B: self.matrix(p, B, A) @ weights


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
        return np.column_stack([whole, columns.sum(1), columns]), np.append(
            [sums.sum(), traces.sum()], traces
        )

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
        return (A * np.exp(self.loadings @ p)) @ B.T

    def diagonal(self, p: np.ndarray, A: np.ndarray) -> np.ndarray:
        return A**2 @ np.exp(self.loadings @ p)

    def slopes(self, p: np.ndarray, A: np.ndarray, K: np.ndarray, alpha: np.ndarray, P: np.ndarray) -> Slopes:
        rates = self.loadings * np.exp(self.loadings @ p)[:, None]
        return A @ (rates * (alpha @ A)[:, None]), np.einsum("ij,ij->j", A, P @ A) @ rates

    def weighted_sum(self, p: np.ndarray, A: np.ndarray, weights: np.ndarray) -> Function:
        coefficients = np.exp(self.loadings @ p) * (weights @ A)
        return lambda B: B @ coefficients


def waves(design: np.ndarray) -> Function:
    """WAVES sines in each input, which span any smooth curve over the design and vanish a little beyond it."""
    low, span = design.min(0), np.ptp(design, axis=0) + 1e-9

    def sines(Z: np.ndarray) -> np.ndarray:
        turn = np.exp(1j * np.pi * (0.1 + 0.8 * (Z - low) / span).clip(0, 1))
        powers = np.broadcast_to(turn[:, :, None], (*Z.shape, WAVES)).cumprod(2)  # far cheaper than np.sin
        return np.ascontiguousarray(powers.imag).reshape(len(Z), -1)

    return sines


class Covariance:
    """The sum of `parts` and a nugget, whose log variance is the last hyperparameter."""

    def __init__(self, parts: list[Part], nugget: Prior) -> None:
        priors = [prior for part in parts for prior in part.priors] + [nugget]
        self.names, self.mean, self.spread, self.low, self.high = map(np.array, zip(*priors, strict=True))
        edges = np.cumsum([0] + [len(part.priors) for part in parts])
        self.parts, self._slices = parts, list(map(slice, edges[:-1], edges[1:]))

    def embed(self, Z: np.ndarray) -> list[np.ndarray]:
        return [part.embed(Z) for part in self.parts]

    def each(self, p: np.ndarray, *others: list) -> zip:
        """Each part with its hyperparameters and its entries of `others`."""
        return zip(self.parts, [p[own] for own in self._slices], *others, strict=True)

    def matrix(self, p: np.ndarray, A: list[np.ndarray], B: list[np.ndarray]) -> np.ndarray:
        """Without the nugget."""
        matrices = (part.matrix(own, a, b) for part, own, a, b in self.each(p, A, B))
        total = next(matrices)
        for matrix in matrices:
            total += matrix
        return total

    def start(self, **values: float) -> np.ndarray:
        """The prior means, but for the named hyperparameters."""
        p = self.mean.copy()
        for name, value in values.items():
            p[self.names == name] = value
        return p.clip(self.low, self.high)
