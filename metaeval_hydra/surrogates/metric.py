"""A quadratic trend and a Matérn process that share one learnt metric, so that each informs the other."""

from collections.abc import Mapping
from functools import cache

import numpy as np
from scipy.special import exprel

from metaeval_hydra.surrogates.covariance import Against, Function, Part, Prior, Slopes
from metaeval_hydra.surrogates.kernels import matern, matern_slope

TERMS = ("linear", "quadratic", "bowl", "matern", "remainder", "rate", "parabola", "cubic", "quartic", "bend")
_CURVES, _BEND = slice(6, 9), 9


class TrendAndMatern(Part):
    """For points u in [-1, 1], with x = (u − centre) × stretch, z = x exp(S) / √d and q = |z|², a weighted sum of:

    z·z′; (z·z′)²; a bowl q q′; Matérn's kernel of rate × |z − z′|²; a polynomial in each input; and, on the
    diagonal of the known points alone, a remainder q³. That is the error of Taylor's quadratic, and lets distant
    points count for less. Before z is formed, each u is bent to log(1 + u tanh(b)), since physical responses are
    often powers of their inputs.

    `priors` names the hyperparameters: TERMS, which are logarithms but for the bend b that all inputs share;
    "own_bend", which each input adds to it; "relevance", the diagonal of the symmetric matrix S; and, if it is
    there, "rotation", the other entries of S.
    """

    def __init__(self, centre: np.ndarray, stretch: np.ndarray, priors: Mapping[str, Prior]) -> None:
        self.centre, self.stretch, self.dims = centre, stretch, (dims := len(centre))
        self.rotates = "rotation" in priors and dims > 1
        names = [*TERMS, *["own_bend"] * dims, *["relevance"] * dims]
        self.priors = [
            priors[name] for name in names + ["rotation"] * (self.rotates * dims * (dims - 1) // 2)
        ]
        self._bends, self._entries = slice(len(TERMS), len(TERMS) + dims), slice(len(TERMS) + dims, None)

    def embed(self, Z: np.ndarray) -> np.ndarray:
        """The offset within the box, what lies beyond it, and the polynomials."""
        inside, X = Z.clip(-1, 1), (Z - self.centre) * self.stretch
        square = X * X
        curves = 3 * square, X * (5 * square - 3), square * (13 * square - 11)
        return np.concatenate([inside - self.centre, Z - inside, *curves], axis=1)

    def metric(self, p: np.ndarray) -> np.ndarray:
        """The matrix that takes a small offset from the centre to z."""
        logs, axes = self._spectrum(p)
        return (self.stretch[:, None] * axes * np.exp(logs)) @ axes.T

    def _spectrum(self, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        entries, shift = p[self._entries], np.log(self.dims) / 2
        if not self.rotates:
            return entries - shift, np.eye(self.dims)
        S = np.zeros((self.dims, self.dims))
        S[_entries(self.dims)] = entries
        logs, axes = np.linalg.eigh(S, "U")
        return logs - shift, axes

    def _curvature(self, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The k for which a bent offset is log(1 + k offset) / k, and its derivative by the bend."""
        t = np.tanh(p[_BEND] + p[self._bends])
        k = t / (1 + t * self.centre)
        return np.where(np.abs(k) < 1e-6, 1e-6, k), (1 - t * t) / (1 + t * self.centre) ** 2

    def _whitener(self, p: np.ndarray) -> Function:
        dims, metric, k = self.dims, self.metric(p), self._curvature(p)[0]
        return lambda A: (np.log1p(k * A[:, :dims]) / k + A[:, dims : 2 * dims]) @ metric

    def _curve_variances(self, p: np.ndarray) -> np.ndarray:
        return np.exp(p[_CURVES, None] + 2 * p[self._entries][: self.dims]).ravel() / self.dims

    def matrix(self, p: np.ndarray, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return self._against(p, B, A is B)(A)[0]

    def diagonal(self, p: np.ndarray, A: np.ndarray) -> np.ndarray:
        return self.against(p, A[:1])(A)[1]

    def against(self, p: np.ndarray, B: np.ndarray) -> Against:
        return self._against(p, B, False)

    def _against(self, p: np.ndarray, B: np.ndarray, is_own: bool) -> Against:
        edge, whitened, variances = 2 * self.dims, self._whitener(p), self._curve_variances(p)
        linear, quadratic, bowl, size, remainder, rate = np.exp(p[:6]).tolist()
        known = whitened(B)
        known_q, curves = np.vecdot(known, known), (B[:, edge:] * variances).T

        def covariances(A: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            Z, own = known if is_own else whitened(A), A[:, edge:]
            q, dot = np.vecdot(Z, Z), Z @ known.T
            K = size * matern((2 * dot - q[:, None] - known_q) * rate)
            K += (linear + quadratic * dot) * dot + (bowl * q)[:, None] * known_q + own @ curves
            if is_own:
                K.flat[:: len(K) + 1] += remainder * q**3
            return K, size + (linear + (quadratic + bowl) * q) * q + (own * own) @ variances

        return covariances

    def slopes(self, p: np.ndarray, A: np.ndarray, K: np.ndarray, alpha: np.ndarray, P: np.ndarray) -> Slopes:
        count, dims, (logs, axes), (k, k_slope) = len(A), self.dims, self._spectrum(p), self._curvature(p)
        linear, quadratic, bowl, size, remainder, rate = np.exp(p[:6]).tolist()
        offsets, sizes = A[:, :dims], np.exp(logs)
        bent = np.log1p(k * offsets) / k
        X = (bent + A[:, dims : 2 * dims]) * self.stretch @ axes  # along the metric's own axes
        Z = X * sizes
        q, dot = np.vecdot(Z, Z), Z @ Z.T
        minus_r2 = (2 * dot - q[:, None] - q) * rate
        slope = size * matern_slope(minus_r2)
        terms = [linear * dot, quadratic * dot * dot, (bowl * q)[:, None] * q, size * matern(minus_r2.copy())]
        stack = np.array([*terms, np.diag(remainder * q**3), slope * minus_r2])
        by_term, term_traces = (stack @ alpha).T, stack.reshape(6, -1) @ P.ravel()

        curves, variances = A[:, 2 * dims :], self._curve_variances(p)
        by_curve = (curves * (variances * (alpha @ curves))).reshape(count, -1, dims)
        curve_traces = (np.vecdot(curves.T, curves.T @ P) * variances).reshape(-1, dims)

        # The derivative of k(z_i, z_j) by z_i is across_ij z_j + along_ij z_i.
        slope *= 2 * rate
        across, along = linear + 2 * quadratic * dot + slope, 2 * bowl * q - slope
        along.flat[:: count + 1] += 3 * remainder * q * q
        pull = across @ (Z * alpha[:, None]) + (along @ alpha)[:, None] * Z
        push = (P * across) @ Z + np.vecdot(P, along)[:, None] * Z

        def moved(way: np.ndarray, amounts: np.ndarray) -> Slopes:
            """For hyperparameters that each move z along a column of `way`, by a column of `amounts`."""
            weighted, own = amounts * alpha[:, None], Z @ way
            columns = (pull @ way) * amounts + own * (across @ weighted) + along.T @ (own * weighted)
            return columns, 2 * np.vecdot((push @ way).T, amounts.T)

        if self.rotates:
            by_entry, entry_traces = moved(np.eye(dims).repeat(dims, 1), np.tile(X, dims))
            chain = _exponential_slopes(logs, axes)
            by_metric, metric_traces = by_entry @ chain, entry_traces @ chain
        else:
            by_metric, metric_traces = moved(np.eye(dims), Z)
        by_metric[:, :dims] += 2 * by_curve.sum(1)
        metric_traces[:dims] += 2 * curve_traces.sum(0)
        by_bend, bend_traces = moved(
            (axes * sizes).T, (offsets / (1 + k * offsets) - bent) * (k_slope / k * self.stretch)
        )
        return (
            np.concatenate([by_term, by_curve.sum(2), by_bend.sum(1)[:, None], by_bend, by_metric], axis=1),
            np.concatenate(
                [term_traces, curve_traces.sum(1), [bend_traces.sum()], bend_traces, metric_traces]
            ),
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
