"""The points that can still be called."""

import numpy as np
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

    def ranked(self, rows: np.ndarray | list[int]) -> np.ndarray:
        rows = np.asarray(rows, dtype=int)
        return rows[np.lexsort((self.objective.y[rows], self.objective.violation[rows]))]

    def best(self, rows: list[int]) -> int:
        return int(self.ranked(rows)[0])

    def thinned(self, gap: float) -> list[int]:
        """Successful rows, best first, without those within `gap` of a better one in every coordinate."""
        X, rows, kept = self.objective.X, self.ranked(np.flatnonzero(self.objective.succeeded)), []
        while len(rows):
            kept.append(int(rows[0]))
            rows = rows[np.abs(X[rows] - X[rows[0]]).max(1) > gap]
        return kept

    def neighbour(self, x: np.ndarray) -> np.ndarray | None:
        """A new point that differs from x in about one discrete input, by a small step if there is one."""
        discrete = np.flatnonzero(~self.continuous)
        column = self.rng.choice(discrete)
        for size in np.geomspace(0.02, 4, 12):
            U = np.tile(x, (2, 1))
            U[:, column] += size * self.rng.permutation([-1, 1])
            if size > 2:  # a text level gives way only once its own column has fallen
                U[:, discrete] += self.rng.normal(size=(2, len(discrete)))
            if len(fresh := self.fresh(U)):
                return fresh[0]
        return None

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
