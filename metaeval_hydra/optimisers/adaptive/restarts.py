"""Where each local search starts, and how long it goes on."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np

from metaeval_hydra.optimisers.adaptive.domain import Domain
from metaeval_hydra.optimisers.adaptive.kernel import Kernel
from metaeval_hydra.optimisers.adaptive.scout import Scout
from metaeval_hydra.optimisers.adaptive.search import Search
from metaeval_hydra.optimisers.objective import Objective
from metaeval_hydra.optimisers.optimiser import Optimiser, Outcome
from metaeval_hydra.surrogates import Surrogate

WIDE, NARROW = 0.35, 0.12  # first steps along each input, from a random start and from a good guess
FIRST_PRECISION, LAST_PRECISION = 1e-7, 1e-14  # of the spread of values over the box


@dataclass
class Adaptive(Optimiser):
    """Trust-region searches on a local Gaussian process, started and shaped by the low fidelity."""

    def design_size(self, dims: int) -> int:
        return 1

    def run(self, objective: Objective, model: Surrogate, rng: np.random.Generator, outcome: Outcome) -> None:
        if objective.has_low:
            outcome.metrics["rho"] = 0.0
        Restarts(Domain(objective, rng), outcome).run()


class Restarts:
    """The leader is the search that has found the best point. Each kind of restart challenges it in turn."""

    def __init__(self, domain: Domain, outcome: Outcome) -> None:
        self.domain, self.objective, self.dims, self.outcome = domain, domain.objective, domain.dims, outcome
        self.scout = Scout(domain) if self.objective.has_low and self.objective.low_cost < 0.5 else None
        self.sizes = cycle([0.1, 0.02, 0.3])
        self.flat = np.zeros((self.dims, self.dims))  # the curvature of no guide

    def run(self) -> None:
        leader, precision = self._first(), FIRST_PRECISION
        if leader is None:
            return
        leader.run(self.outcome, precision * self._spread())
        for restart in cycle(
            [self._scouted, self._hop, self._smoothed, self._scouted, self._hop, self._remote]
        ):
            calls = self.objective.high_evals
            if search := restart(leader):
                tolerance = FIRST_PRECISION * self._spread()
                search.run(self.outcome, tolerance, leader.best)
                if self.domain.best([leader.best, search.best]) != leader.best:
                    leader = search
            if restart == self._remote:
                if self.objective.high_evals == calls:
                    return
                # The last digits are worth having only once other basins have had their chance.
                precision = max(precision / 1e3, LAST_PRECISION)
                leader.run(self.outcome, precision * self._spread())

    def _spread(self) -> float:
        y = self.objective.y[self.domain.thinned(NARROW)]
        return float(y.mean() - y.min())

    def _first(self) -> Search | None:
        objective, scout, guess = self.objective, self.scout, []
        if scout:
            scout.explore()
            guess = self._begin(scout.offer())
        while not objective.succeeded.any():
            if (x := self.domain.remote()) is None:
                return None
            self.domain.call(x[None])
        rows = list(range(len(objective.y)))
        return self._guided(rows) if guess == [objective.best()] else self._search(rows, WIDE)

    def _begin(self, x: np.ndarray | None) -> list[int]:
        """The row of a call at x, or no row if x is known or the call fails."""
        rows = [] if x is None else self.domain.call(x[None])
        return [row for row in rows if self.objective.succeeded[row]]

    def _search(self, rows: list[int], size: float, kernel: Kernel | None = None) -> Search | None:
        if not rows:
            return None
        failures = np.flatnonzero(~self.objective.succeeded).tolist()
        return Search(
            self.domain, sorted({*rows, *failures}), size * np.sqrt(self.dims), kernel or Kernel(self.flat)
        )

    def _guided(self, rows: list[int]) -> Search | None:
        if not rows or not self.scout:
            return None
        curvature = self.scout.curvature(self.objective.X[self.domain.best(rows)])
        return self._search(rows, NARROW, Kernel(curvature))

    def _scouted(self, leader: Search) -> Search | None:
        """From the low fidelity's next basin, for as long as it ranks points as the high one does."""
        if not self.scout or not self.scout.agrees(self.domain.thinned(NARROW)):
            return None
        self.scout.explore()
        return self._guided(self._begin(self.scout.offer()))

    def _remote(self, leader: Search) -> Search | None:
        return self._search(self._begin(self.domain.remote()), WIDE)

    def _hop(self, leader: Search) -> Search | None:
        """From near the best point, or from it with one discrete input changed."""
        domain, size = self.domain, 10 ** self.domain.rng.uniform(-2, -0.5)
        if not domain.continuous.all():
            return self._search(self._begin(domain.neighbour(leader.centre)), NARROW)
        step = size * domain.rng.normal(size=self.dims) @ np.linalg.inv(leader.kernel.whiten)
        kernel = Kernel(leader.kernel.curvature, leader.kernel.whiten)
        return self._search(self._begin(leader.centre + step), size, kernel)

    def _smoothed(self, leader: Search) -> Search | None:
        """From the best point, on a thinned archive whose ripples count as noise, to find the trend beneath."""
        size = next(self.sizes)
        return self._search(self.domain.thinned(size / 2), size, Kernel(self.flat, noisy=True))
