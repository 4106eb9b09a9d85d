"""Where a suggestion may lie, and the search for the best point there."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from metaeval_hydra.advice.dataset import Dataset
from metaeval_hydra.core.space import from_unit, to_unit
from metaeval_hydra.optimisers.search import SurrogateSearch
from metaeval_hydra.surrogates import Kriging

type Score = Callable[[np.ndarray], np.ndarray]

MOST_RISK = 0.2  # the predicted share of failures above which a point is avoided
QUICK = SurrogateSearch(generations=30, population_per_dim=6, tolerance=1e-4)
THOROUGH = SurrogateSearch(generations=120, population_per_dim=12)


class Region:
    """Takes and gives points in the dataset's coordinates. The search has its own, set by the bounds."""

    def __init__(self, data: Dataset) -> None:
        self.data, self.dims = data, len(data.allowed.columns)
        self._seen, self._allowed = data.space.bounds, data.allowed.bounds
        self._free = [data.space.columns.index(name) for name in data.allowed.columns]
        self.scale = np.full(len(self._seen), 0.5)  # from the dataset's coordinates to widths of the bounds
        self.scale[self._free] *= np.ptp(self._seen[self._free], axis=1) / np.ptp(self._allowed, axis=1)
        self.limits = [Kriging().fit(data.U, margin) for margin in data.margins.T]
        # Distances alone cannot tell which inputs cause the failures.
        run = np.vstack([data.U, data.failed])
        self._risk = Kriging().fit(run, np.arange(len(run)) >= len(data.U)) if len(data.failed) else None

    def values(self, U: np.ndarray) -> dict[str, np.ndarray]:
        """In the user's units."""
        return self._values(self.coordinates(U))

    def points(self, V: np.ndarray) -> np.ndarray:
        """From the search's coordinates, to the nearest points that are allowed."""
        return to_unit(self.data.space.encode(self._values(V)), self._seen)

    def coordinates(self, U: np.ndarray) -> np.ndarray:
        low, high = self._seen.T
        return np.clip(to_unit((low + (U + 1) / 2 * (high - low))[:, self._free], self._allowed), -1, 1)

    def screened(self, U: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The values, but worse than any of them where a run is expected to fail or to break a limit."""
        data, violation = self.data, np.zeros(len(U))
        if self.limits:
            predictions = (limit.predict(U, return_std=True) for limit in self.limits)
            violation += self._excess(np.column_stack([mean + 2 * std for mean, std in predictions]))
        if self._risk is not None:
            to_good, to_failed = cdist(U, data.U).min(1), cdist(U, data.failed).min(1)
            violation += np.maximum(to_good / (to_good + to_failed + 1e-300) - 0.4, 0)
            violation += np.maximum(self._risk.predict(U) - MOST_RISK, 0)
        return np.where(violation > 0, data.y.max() + (np.ptp(data.y) or 1.0) * (100 + violation), values)

    def _excess(self, margins: np.ndarray) -> np.ndarray:
        spread = self.data.margins.std(0)
        return (np.maximum(margins, 0) / np.where(spread > 0, spread, 1)).sum(1)

    def is_safe(self, U: np.ndarray) -> np.ndarray:
        harmless = np.full(len(U), self.data.y.min())
        return self.screened(U, harmless) == harmless

    def ranked(self, among: np.ndarray | bool = True) -> np.ndarray:
        """The points of the finished runs, or of those in a mask, best first."""
        order = np.lexsort((self.data.y, self._excess(self.data.margins)))
        return self.data.U[order[np.broadcast_to(among, len(order))[order]]]

    def minimise(
        self, score: Score, start: np.ndarray, search: SurrogateSearch, rng: np.random.Generator
    ) -> np.ndarray:
        def objective(V: np.ndarray) -> np.ndarray:
            U = self.points(V)
            return self.screened(U, score(U))

        found = search.minimise(objective, self.coordinates(start[None])[0], float(self.data.y.std()), rng)
        return self.points(found.x[None])[0]

    def _values(self, V: np.ndarray) -> dict[str, np.ndarray]:
        return self.data.allowed.decode(from_unit(V, self._allowed))
