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
        self.objective.high(self.fresh(U))
        return list(range(before, len(self.objective.y)))

    def ranked(self, rows: np.ndarray | list[int]) -> np.ndarray:
        """These rows of the archive, best first."""
        rows = np.asarray(rows, dtype=int)
        return rows[np.lexsort((self.objective.y[rows], self.objective.violation[rows]))]

    def remote(self) -> np.ndarray | None:
        """A point far from all calls, and nearer to a good one than to a failed one. None if none is left."""
        objective = self.objective
        for count in (20, 200, 2000, 20000):
            U = self.uniform(count)
            distances = cdist(U, objective.X)
            gaps, safe = distances.min(1), objective.succeeded[distances.argmin(1)]
            if gaps.max() > 1e3 * SAME:
                return U[np.argmax(gaps * np.where(safe, 1, 0.3))]
        return None
