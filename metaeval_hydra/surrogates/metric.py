"""A quadratic trend and a Matérn process that share one learnt metric, so that each informs the other."""

from functools import cache

import numpy as np
from scipy.special import exprel

from metaeval_hydra.surrogates.covariance import Against, Part, Prior, Slopes
from metaeval_hydra.surrogates.kernels import matern, matern_slope

TERMS = ("linear", "quadratic", "bowl", "matern", "remainder", "rate", "parabola", "cubic", "quartic")
_CURVES = slice(6, len(TERMS))


class TrendAndMatern(Part):
    """With z = x exp(S) / √d and q = |z|², a weighted sum of these terms:

    z·z′; (z·z′)²; a bowl q q′; Matérn's kernel of rate × |z − z′|²; Legendre's polynomials in each input; and,
    on the diagonal of the known points alone, a remainder q³. That is the error of Taylor's quadratic, and
    lets distant points count for less. The hyperparameters are the logarithms of TERMS, the diagonal of the
    symmetric matrix S and, with a prior for `rotation`, its other entries.
    """

    def __init__(
        self, dims: int, terms: list[Prior], relevance: Prior, rotation: Prior | None = None
    ) -> None:
        self.dims, self.rotates = dims, rotation is not None and dims > 1
        self.priors = [
            *terms,
            *[relevance] * dims,
            *([rotation] * (dims * (dims - 1) // 2) if rotation else []),
        ]

    def embed(self, Z: np.ndarray) -> np.ndarray:
        square = Z * Z
        return np.concatenate([Z, 3 * square, Z * (5 * square - 3), square * (13 * square - 11)], axis=1)

    def metric(self, p: np.ndarray) -> np.ndarray:
        """The matrix that takes x to z."""
        logs, axes = self._spectrum(p)
        return (axes * np.exp(logs)) @ axes.T

    def _spectrum(self, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        entries, shift = p[len(TERMS) :], np.log(self.dims) / 2
        if not self.rotates:
            return entries - shift, np.eye(self.dims)
        S = np.zeros((self.dims, self.dims))
        S[_entries(self.dims)] = entries
        logs, axes = np.linalg.eigh(S, "U")
        return logs - shift, axes

    def _curve_variances(self, p: np.ndarray) -> np.ndarray:
        return np.exp(p[_CURVES, None] + 2 * p[len(TERMS) :][: self.dims]).ravel() / self.dims

    def matrix(self, p: np.ndarray, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        K = self.against(p, B)(A)[0]
        if A is B:
            K.flat[:: len(K) + 1] += np.exp(p[4]) * ((A[:, : self.dims] @ self.metric(p)) ** 2).sum(1) ** 3
        return K

    def diagonal(self, p: np.ndarray, A: np.ndarray) -> np.ndarray:
        return self.against(p, A[:1])(A)[1]

    def against(self, p: np.ndarray, B: np.ndarray) -> Against:
        dims, metric, variances = self.dims, self.metric(p), self._curve_variances(p)
        linear, quadratic, bowl, size, _, rate = np.exp(p[:6]).tolist()
        known = B[:, :dims] @ metric
        known_q, curves = np.einsum("ij,ij->i", known, known), (B[:, dims:] * variances).T

        def covariances(A: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            Z, own = A[:, :dims] @ metric, A[:, dims:]
            q, dot = np.einsum("ij,ij->i", Z, Z), Z @ known.T
            K = size * matern((2 * dot - q[:, None] - known_q) * rate)
            K += (linear + quadratic * dot) * dot + (bowl * q)[:, None] * known_q + own @ curves
            return K, size + (linear + (quadratic + bowl) * q) * q + (own * own) @ variances

        return covariances

    def slopes(self, p: np.ndarray, A: np.ndarray, K: np.ndarray, alpha: np.ndarray, P: np.ndarray) -> Slopes:
        dims, (logs, axes) = self.dims, self._spectrum(p)
        linear, quadratic, bowl, size, remainder, rate = np.exp(p[:6]).tolist()
        X = A[:, :dims] @ axes  # along the metric's own axes, where it is diagonal
        Z = X * np.exp(logs)
        q, dot = np.einsum("ij,ij->i", Z, Z), Z @ Z.T
        minus_r2 = (2 * dot - q[:, None] - q) * rate
        slope = size * matern_slope(minus_r2)
        stack = np.array(
            [linear * dot, quadratic * dot * dot, (bowl * q)[:, None] * q, slope, slope, slope * minus_r2]
        )
        stack[3], stack[4] = size * matern(minus_r2), np.diag(remainder * q**3)
        columns, traces = (stack @ alpha).T, stack.reshape(6, -1) @ P.ravel()

        curves, variances = A[:, dims:], self._curve_variances(p)
        by_curve = (curves * (variances * (alpha @ curves))).reshape(len(A), -1, dims)
        curve_traces = (np.einsum("ij,ij->j", curves, P @ curves) * variances).reshape(-1, dims)

        # The derivative of k(z_i, z_j) by z_i is across_ij z_j + along_ij z_i.
        slope *= 2 * rate
        across, along = linear + 2 * quadratic * dot + slope, 2 * bowl * q - slope
        along.flat[:: len(A) + 1] += 3 * remainder * q * q
        pull = across @ (Z * alpha[:, None]) + (along @ alpha)[:, None] * Z
        push, weighted = (P * across) @ Z + np.einsum("ij,ij->i", P, along)[:, None] * Z, X * alpha[:, None]
        if self.rotates:
            by_entry = pull[:, :, None] * X[:, None] + Z[:, :, None] * (across @ weighted)[:, None]
            by_entry = by_entry.reshape(len(A), -1) + along.T @ (Z[:, :, None] * weighted[:, None]).reshape(
                len(A), -1
            )
            chain = _exponential_slopes(logs, axes)
            by_metric, metric_traces = by_entry @ chain, 2 * (push.T @ X).ravel() @ chain
        else:
            by_metric = (pull * X + Z * (across @ weighted) + along.T @ (Z * weighted)) * np.exp(logs)
            metric_traces = 2 * np.einsum("ij,ij->j", push, Z)
        by_metric[:, :dims] += 2 * by_curve.sum(1)
        metric_traces[:dims] += 2 * curve_traces.sum(0)
        return (
            np.concatenate([columns, by_curve.sum(2), by_metric], axis=1),
            np.concatenate([traces, curve_traces.sum(1), metric_traces]),
        )


@cache
def _entries(dims: int) -> tuple[np.ndarray, np.ndarray]:
    """The diagonal, and then the upper triangle."""
    rows, columns = np.triu_indices(dims, 1)
    return np.append(np.arange(dims), rows), np.append(np.arange(dims), columns)


def _exponential_slopes(logs: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The derivative of exp(S), in its own axes, by each entry of S (Daleckii and Krein's formula)."""
    rows, columns = _entries(len(logs))
    change = axes[rows].T[:, None] * axes[columns].T
    change = (change + change.transpose(1, 0, 2)) * np.where(rows == columns, 0.5, 1)
    differences = np.exp(logs) * exprel(logs[:, None] - logs)
    return (change * differences[:, :, None]).reshape(len(logs) ** 2, -1)
