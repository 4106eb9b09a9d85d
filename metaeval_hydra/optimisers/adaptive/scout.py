"""What the low fidelity can tell cheaply: where its basins lie, and their shape."""

from contextlib import suppress

import numpy as np
from scipy.optimize import minimize
from scipy.stats import spearmanr

from metaeval_hydra.optimisers.adaptive.domain import Domain
from metaeval_hydra.optimisers.strategy import Strategy, usual_population

APART = 0.03  # minima nearer than this in every coordinate are one basin
GRADIENT_STEP, CURVATURE_STEP = 1e-5, 0.25
PATIENCE = 2


class _Spent(Exception):
    """Ends an exploration, wherever it is, once its calls are used."""


def _allowance(dims: int, low_cost: float) -> tuple[float, float]:
    """Calls for the first look, and calls earned by each of the high fidelity."""
    price = max(low_cost, 0.002)  # even a free call takes time
    # The root makes the calls fewer as they get dearer, but leaves enough to find a minimum.
    return 10 * (dims + 1) / np.sqrt(price), 1 / price / 2


def most_calls(dims: int, budget: int, low_cost: float) -> int:
    """The allowance, one Hessian beyond it, and a call at each point of the archive."""
    first, earned = _allowance(dims, low_cost)
    return int(first + budget * (earned + 1)) + (dims + 1) * (dims + 2) // 2


class Scout:
    def __init__(self, domain: Domain) -> None:
        self.domain, self.objective, self.dims = domain, domain.objective, domain.dims
        self.least_calls, self.calls_per_high = _allowance(self.dims, self.objective.low_cost)
        self.barren = 0  # explorations in a row that found no better minimum
        self.at_archive: dict[int, float] = {}
        self.X, self.y = np.empty((0, self.dims)), np.empty(0)  # a sample of the whole box
        self.tried = np.empty(0, dtype=bool)
        self.minima: list[tuple[float, np.ndarray]] = []
        self.offered: list[np.ndarray] = []
        self.limit, self.population = 0.0, usual_population(self.dims)
        self.lowest: tuple[float, np.ndarray] | None = None

    def explore(self) -> None:
        """Look for minima. After the first time, the cost stays within half that of the high fidelity."""
        objective, first = self.objective, not len(self.y)
        calls = self.least_calls if first else self._unspent()
        if calls < self.least_calls or self.barren >= PATIENCE:
            return
        self.limit, record = objective.low_evals + calls, self._lowest_minimum()
        self._sample(4 * (self.dims + 1) if first else int(calls / 10))
        if first:
            sample = self.y[~np.isnan(self.y)]
            if not len(sample) or not np.ptp(sample):
                self.barren = PATIENCE
                return
            self.level, self.unit = sample.min(), (sample - sample.min()).mean()
        with suppress(_Spent):
            self._search(first)
        self._record()
        self.barren = 0 if self._lowest_minimum() < record - 1e-4 else self.barren + 1

    def _unspent(self) -> float:
        return self.objective.high_evals * self.calls_per_high - self.objective.low_evals

    def _search(self, first: bool) -> None:
        for _ in range(2):
            self._descend(self._untried())
        if first and abs(self.minima[0][0] - self.minima[1][0]) < 1e-3:
            return  # two descents agree, so there may well be one basin
        while True:
            self._descend(self._evolve())
            self._descend(self._untried())

    def _lowest_minimum(self) -> float:
        return min((value for value, _ in self.minima), default=np.inf)

    def offer(self) -> np.ndarray | None:
        """The lowest minimum that has not been offered before."""
        for _, x in sorted(self.minima, key=lambda minimum: minimum[0]):
            if all(np.abs(x - old).max() > APART for old in self.offered):
                self.offered.append(x)
                return x
        return None

    def agrees(self, rows: list[int]) -> bool:
        """Whether the low fidelity ranks the earliest of these rows of the archive as the high one does."""
        rows = sorted(rows)[: 10 + 3 * self.dims]
        if new := [row for row in rows if row not in self.at_archive]:
            self.at_archive |= zip(new, self.objective.low(self.objective.X[new]), strict=True)
        low, high = np.array([self.at_archive[row] for row in rows]), self.objective.y[rows]
        low, high = low[~np.isnan(low)], high[~np.isnan(low)]
        return bool(len(low) > 3 and np.ptp(low) > 0 and np.ptp(high) > 0 and spearmanr(low, high)[0] > 0.5)

    def curvature(self, x: np.ndarray) -> np.ndarray:
        """The Hessian in the continuous inputs, by differences wide enough to span ripples.

        It is zero if a call fails, or if it would cost more than a high-fidelity call for each input.
        """
        free, step = np.flatnonzero(self.domain.continuous), CURVATURE_STEP
        H = np.zeros((self.dims, self.dims))
        is_expensive = (len(free) + 3) / 2 * self.objective.low_cost > 1
        if not len(free) or is_expensive or self._unspent() < -self.least_calls:
            return H
        x = np.where(self.domain.continuous, np.clip(x, step - 1, 1 - step), x)
        E, (i, j) = step * np.eye(self.dims)[free], np.triu_indices(len(free), 1)
        y = self.objective.low(x + np.vstack([0 * x, E, -E, E[i] + E[j]]))
        up, down, both = np.split(y[1:] - y[0], [len(free), 2 * len(free)])
        if np.isnan(y).any():
            return H
        H[free, free] = up + down
        H[free[i], free[j]] = H[free[j], free[i]] = both - up[i] - up[j]
        return H / step**2

    def _sample(self, count: int) -> None:
        U = self.domain.uniform(count)
        self.X, self.y = np.vstack([self.X, U]), np.append(self.y, self.objective.low(U))
        self.tried = np.append(self.tried, np.zeros(count, dtype=bool))

    def _untried(self) -> np.ndarray:
        row = np.lexsort((self.y, self.tried))[0]
        self.tried[row] = True
        return self.X[row]

    def _values(self, U: np.ndarray) -> np.ndarray:
        """Free of units, with a failed call worse than any in the sample."""
        if self.objective.low_evals + len(U) > self.limit:
            raise _Spent
        y = self.objective.low(U)
        y = (np.where(np.isnan(y), np.nanmax(self.y) + self.unit, y) - self.level) / self.unit
        if self.lowest is None or y.min() < self.lowest[0]:
            self.lowest = float(y.min()), self.objective.snap(U[[y.argmin()]])[0]
        return y

    def _record(self) -> None:
        if self.lowest is not None:
            self.minima.append(self.lowest)
        self.lowest = None

    def _descend(self, start: np.ndarray) -> None:
        """L-BFGS-B on the continuous inputs, with each gradient's calls in one batch."""
        free = self.domain.continuous
        axes = np.eye(self.dims)[free]

        def value_and_gradient(v: np.ndarray) -> tuple[float, np.ndarray]:
            x, steps = start.copy(), np.where(v > 0, -GRADIENT_STEP, GRADIENT_STEP)
            x[free] = v
            y = self._values(np.vstack([x, x + steps[:, None] * axes]))
            return y[0], (y[1:] - y[0]) / steps

        if free.any():
            options = {"ftol": 1e-6, "gtol": 1e-6, "maxls": 6, "maxcor": 30}
            minimize(value_and_gradient, start[free], jac=True, bounds=[(-1, 1)] * len(axes), options=options)
        else:
            self._values(start[None])
        self._record()

    def _evolve(self) -> np.ndarray:
        """CMA-ES, which sees through ripples, with a population that doubles each time."""
        mean = self.X[np.argsort(self.y)[: max(2, len(self.y) // 10)]].mean(0)
        strategy, size = Strategy(mean, 0.3, self.population, self.domain.rng), self.population
        self.population *= 2
        while True:
            U = strategy.sample(size)
            y = self._values(U)
            strategy.select(U, strategy.repaired_fitness(U, y))
            if strategy.has_collapsed(APART / 2) or np.ptp(y) < 1e-3:
                return self.objective.snap(U[[y.argmin()]])[0]
