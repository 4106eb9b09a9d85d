"""The points that can still be called."""

from itertools import product

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from metaeval_hydra.optimisers.objective import Objective

SAME = 1e-11  # points nearer than this in every coordinate count as one


class Domain:
    def __init__(self, objective: Objective, rng: np.random.Generator) -> None:
        self.objective, self.rng, self.dims = objective, rng, objective.dims
        probes = rng.uniform(-1, 1, (8, self.dims))
        self.continuous = np.abs(objective.snap(probes) - probes).max(0) < 1e-7

    def uniform(self, count: int) -> np.ndarray:
        return self.objective.snap(self.rng.uniform(-1, 1, (count, self.dims)))

    def fresh(self, U: np.ndarray) -> np.ndarray:
        """The rows of U, snapped, without those in the archive or earlier in U."""
        U = self.objective.snap(U)
        known = (cdist(U, self.objective.X, "chebyshev") < SAME).any(1)
        repeated = np.tril(cdist(U, U, "chebyshev") < SAME, -1).any(1)
        return U[~known & ~repeated]

    def first_fresh(self, U: np.ndarray) -> np.ndarray | None:
        return next((fresh[0] for u in U if len(fresh := self.fresh(u[None]))), None)

    def call(self, U: np.ndarray) -> list[int]:
        """Call the fresh rows of U as one batch, and return their rows in the archive."""
        before = len(self.objective.y)
        if len(U) and len(fresh := self.fresh(U)):
            self.objective.high(fresh)
        return list(range(before, len(self.objective.y)))

    def thinned(self, gap: float) -> list[int]:
        """Successful rows, best first, without those within `gap` of a better one in every coordinate."""
        X, is_left, kept = self.objective.X, self.objective.succeeded, []
        tree = KDTree(X)
        for row in self.objective.ranked(np.flatnonzero(is_left)).tolist():
            if is_left[row]:
                kept.append(row)
                is_left[tree.query_ball_point(X[row], gap, p=np.inf)] = False
        return kept

    def spread(self) -> float:
        """How far a poor point lies above the lowest. A quantile, so that a few huge values do not count."""
        y = self.objective.y[self.thinned(0.05)]
        return float(np.quantile(y - y.min(), 0.7, method="higher" if len(y) < 3 else "lower"))

    def neighbours(self, x: np.ndarray) -> np.ndarray:
        """The nearest points to x along each discrete column, both ways."""
        found, sizes = [], np.geomspace(1e-3, 2, 16)
        for column, way in product(np.flatnonzero(~self.continuous), (-1, 1)):
            # Shrunk a little, so that a text level raised to the wall beats the present one.
            U = np.tile(np.where(self.continuous, x, x * (1 - 1e-9)), (len(sizes), 1))
            U[:, column] += way * sizes
            U = self.objective.snap(U)
            found += list(U[np.abs(U - x).max(1) > 1e-6][:1])
        return np.reshape(found, (-1, self.dims))

    def remote(self) -> np.ndarray | None:
        """A point far from all calls, and nearer to a good one than to a failed one. None if none is left."""
        objective = self.objective
        for count in (20, 200, 2000, 20000):
            U = self.uniform(count)
            distances = cdist(U, objective.X)
            gaps, safe = distances.min(1), objective.succeeded[distances.argmin(1)]
            if gaps.max() > 1e3 * SAME:
                return U[np.argmax(gaps * np.where(safe, 1, 0.1))]
        return None
