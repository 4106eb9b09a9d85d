"""Where each local search starts, and how long it goes on."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np

from metaeval_hydra.optimisers.adaptive.domain import Domain
from metaeval_hydra.optimisers.adaptive.process import T
from metaeval_hydra.optimisers.adaptive.scout import Scout
from metaeval_hydra.optimisers.adaptive.search import Search
from metaeval_hydra.optimisers.objective import Objective
from metaeval_hydra.optimisers.optimiser import Optimiser, Outcome
from metaeval_hydra.surrogates import Surrogate


@dataclass
class Adaptive(Optimiser):
    """Trust-region searches on a local Gaussian process, started and shaped by the low fidelity."""

    def design_size(self, dims: int) -> int:
        return 1

    def run(self, objective: Objective, model: Surrogate, rng: np.random.Generator, outcome: Outcome) -> None:
        Restarts(Domain(objective, rng)).run()


class Restarts:
    def __init__(self, domain: Domain) -> None:
        self.domain, self.objective, self.dims = domain, domain.objective, domain.dims
        self.scout = Scout(domain) if self.objective.has_low and self.objective.low_cost < 0.5 else None
        self.landmarks = list(range(len(self.objective.y)))

    def run(self) -> None:
        leader = self._first()
        if leader is None:
            return
        precision = 1e-7
        leader.run(precision * self._spread())
        for start in cycle([self._scouted, self._remote, self._scouted, self._hop]):
            before = len(self.objective.y)
            search = start(leader)
            if search is not None:
                self.landmarks += search.rows
                search.run(1e-7 * self._spread(), leader.best)
                self.landmarks.append(search.best)
                if self.domain.ranked([leader.best, search.best])[0] != leader.best:
                    leader, precision = search, 1e-7
                elif precision > 1e-14:
                    precision /= 1e3
                    leader.run(precision * self._spread())
            if start == self._remote and len(self.objective.y) == before:
                return

    def _spread(self) -> float:
        y = self.objective.y
        y = y[self.landmarks + list(range(min(len(y), 2 * self.dims + 3)))]
        return float(np.nanmean(y) - np.nanmin(y)) if not np.isnan(y).all() else 0.0

    def _first(self) -> Search | None:
        objective, scout, guess = self.objective, self.scout, []
        if scout:
            scout.explore(10 * (self.dims + 1) * np.sqrt(scout.rate))
            if (x := scout.offer()) is not None:
                guess = self.domain.call(x[None])
        while not objective.succeeded.any():
            if (x := self.domain.remote()) is None:
                return None
            self.domain.call(x[None])
        rows = list(range(len(objective.y)))
        if scout and guess == [objective.best()]:
            return self._guided(scout, rows)
        return Search(self.domain, rows, T["r0"] * np.sqrt(self.dims / 2))

    def _guided(self, scout: Scout, rows: list[int]) -> Search:
        centre = self.objective.X[self.domain.ranked(rows)[0]]
        curvature = scout.curvature(centre, T.get("h", 0.1)) if self.dims < 2 * scout.rate else None
        return Search(self.domain, rows, T["r1"] * np.sqrt(self.dims / 2), curvature)

    def _begin(self, x: np.ndarray | None) -> list[int]:
        rows = [] if x is None else self.domain.call(x[None])
        return [row for row in rows if self.objective.succeeded[row]]

    def _scouted(self, leader: Search) -> Search | None:
        scout, objective = self.scout, self.objective
        if not scout:
            return None
        rows = np.flatnonzero(objective.succeeded)
        if not scout.agrees(rows[: 3 * self.dims + 6]):
            self.scout = None
            return None
        calls = objective.high_evals * 5 * np.sqrt(scout.rate) - objective.low_evals
        if calls > 20 * self.dims:
            scout.explore(calls)
        start = self._begin(scout.offer())
        return self._guided(scout, start) if start else None

    def _remote(self, leader: Search) -> Search | None:
        rows = self._begin(self.domain.remote())
        return Search(self.domain, rows, T["r0"] * np.sqrt(self.dims / 2)) if rows else None

    def _hop(self, leader: Search) -> Search | None:
        rng = self.domain.rng
        size = 10 ** rng.uniform(-1.5, -0.5)
        rows = self._begin(leader.centre + size * rng.normal(size=self.dims))
        return Search(self.domain, rows, size * np.sqrt(self.dims)) if rows else None
