"""Where each local search starts, and how long it goes on."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np

from metaeval_hydra.optimisers.adaptive.domain import Domain
from metaeval_hydra.optimisers.adaptive.kernel import Kernel
from metaeval_hydra.optimisers.adaptive.scout import Scout, most_calls
from metaeval_hydra.optimisers.adaptive.search import Search
from metaeval_hydra.optimisers.objective import Objective
from metaeval_hydra.optimisers.optimiser import Optimiser, Outcome
from metaeval_hydra.surrogates import Surrogate

WIDE, NARROW = 0.35, 0.12  # first steps along each input, from a random start and from a good guess
TOO_DEAR = 0.5  # the cost from which the low fidelity is not called
FIRST_PRECISION, LAST_PRECISION = 1e-7, 1e-12  # of the spread of values over the box


@dataclass
class Adaptive(Optimiser):
    """Trust-region searches on a local Gaussian process, started and shaped by the low fidelity."""

    def design_size(self, dims: int) -> int:
        return 1

    def most_low_calls(self, dims: int, n_samples: int, budget: int, low_cost: float) -> int:
        return most_calls(dims, budget, low_cost) if low_cost < TOO_DEAR else 0

    def run(self, objective: Objective, model: Surrogate, rng: np.random.Generator, outcome: Outcome) -> None:
        if objective.has_low:
            outcome.metrics["rho"] = 0.0
        Restarts(Domain(objective, rng), outcome).run()


class Restarts:
    """The leader is the search that has found the best point. Each kind of restart challenges it in turn."""

    def __init__(self, domain: Domain, outcome: Outcome) -> None:
        self.domain, self.objective, self.dims, self.outcome = domain, domain.objective, domain.dims, outcome
        self.scout = Scout(domain) if self.objective.has_low and self.objective.low_cost < TOO_DEAR else None
        self.leader: Search
        self.ends: list[int] = []  # the best row of each search
        self.switches: list[int] = []  # discrete neighbours of the best point, not yet searched from
        self.sizes = cycle([0.1, 0.02, 0.3])
        self.flat = np.zeros((self.dims, self.dims))  # the curvature of no guide

    def run(self) -> None:
        if (first := self._first()) is None:
            return
        self.leader, precision = first, FIRST_PRECISION
        first.run(self.outcome, precision)
        self.ends.append(first.best)
        near = self._switched, self._switched, self._scouted, self._hop
        while True:
            calls = self.objective.high_evals
            for restart in (*near, self._remote, self._smoothed, *near):
                while self._challenge(restart()):
                    precision = FIRST_PRECISION
            if self.objective.high_evals == calls and self.domain.remote() is None:
                return
            # The last digits are worth having only once other basins have had their chance.
            if precision > LAST_PRECISION:
                precision /= 1e3
                self.leader.run(self.outcome, precision)
                self.ends.append(self.leader.best)

    def _challenge(self, search: Search | None) -> bool:
        """Run the search, and say whether it gained enough for its kind of restart to go again."""
        if search is None:
            return False
        before = self.leader.best
        search.run(self.outcome, FIRST_PRECISION, self.ends)
        self.ends.append(search.best)
        if self.objective.best([before, search.best]) == before:
            return False
        self.leader = search
        gain = self.objective.y[before] - self.objective.y[search.best]
        return bool(gain > 10 * FIRST_PRECISION * self.domain.spread())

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
        """Call one point or several, and return the rows of those that were new and succeeded."""
        rows = [] if x is None else self.domain.call(np.atleast_2d(x))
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
        curvature = self.scout.curvature(self.objective.X[self.objective.best(rows)])
        return self._search(rows, NARROW, Kernel(curvature))

    def _scouted(self) -> Search | None:
        """From the low fidelity's next basin, for as long as it ranks points as the high one does."""
        if not self.scout or not self.scout.agrees(self.domain.thinned(NARROW)):
            return None
        self.scout.explore()
        # It knows nothing of the limits, so a minimum that breaks them is no lead.
        rows = self._begin(self.scout.offer())
        return self._guided([row for row in rows if self.objective.violation[row] == 0])

    def _remote(self) -> Search | None:
        return self._search(self._begin(self.domain.remote()), WIDE)

    def _switched(self) -> Search | None:
        """From the best point with one discrete input changed, the lowest first.

        That one may break a limit, since the continuous inputs have yet to adapt to it.
        """
        if rows := self._begin(self.domain.neighbours(self.leader.centre)):
            self.switches = sorted(rows, key=lambda row: -self.objective.y[row])
        return self._search([self.switches.pop()], NARROW) if self.switches else None

    def _hop(self) -> Search | None:
        """From near the best point, in the metric learnt there."""
        rng, kernel = self.domain.rng, self.leader.kernel
        size = 10 ** rng.uniform(-2, -0.5)
        start = self.leader.centre + size * rng.normal(size=self.dims) @ np.linalg.inv(kernel.whiten)
        return self._search(self._begin(start), size, Kernel(kernel.curvature, kernel.whiten))

    def _smoothed(self) -> Search | None:
        """From the best point, on a thinned archive whose ripples count as noise, to find the trend beneath."""
        size = next(self.sizes)
        return self._search(self.domain.thinned(size / 2), size, Kernel(self.flat, noisy=True))
