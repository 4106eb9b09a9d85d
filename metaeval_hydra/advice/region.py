"""Where a suggestion may lie, and the search for the best point there."""

from collections.abc import Callable

import numpy as np

from metaeval_hydra.advice.dataset import Dataset
from metaeval_hydra.core.space import from_unit, to_unit
from metaeval_hydra.optimisers.objective import Objective
from metaeval_hydra.optimisers.screen import Screen, feasible_first
from metaeval_hydra.optimisers.search import SurrogateSearch
from metaeval_hydra.problems.problem import Observations, Problem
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
        self._archive = _archive(data)
        self.screen = Screen(self._archive)
        # Distances alone cannot tell which inputs cause the failures.
        has_failed = ~self._archive.succeeded
        self._risk = Kriging().fit(self._archive.X, has_failed) if has_failed.any() else None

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
        screened = self.screen(U, values)
        if self._risk is None:
            return screened
        risk = np.maximum(self._risk.predict(U) - MOST_RISK, 0)
        return np.maximum(screened, feasible_first(self._archive, values, risk))

    def is_safe(self, U: np.ndarray) -> np.ndarray:
        harmless = np.full(len(U), self.data.y.min())
        return self.screened(U, harmless) == harmless

    def ranked(self, among: np.ndarray | bool = True) -> np.ndarray:
        """The points of the finished runs, or of those in a mask, best first."""
        return self.data.U[self._archive.ranked(np.flatnonzero(np.broadcast_to(among, len(self.data.y))))]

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


def _archive(data: Dataset) -> Objective:
    """The table as an optimiser's record of calls, with no budget to make more."""
    problem = Problem(np.sum, [(-1, 1)] * data.U.shape[1])
    problem.limits = data.request.limits
    archive, count = Objective(problem, budget=0), len(data.failed)
    archive.remember(data.U, Observations(data.y, data.margins, {}))
    archive.remember(
        data.failed, Observations(np.full(count, np.nan), np.zeros((count, len(problem.limits))), {})
    )
    return archive
