"""What the low fidelity can tell cheaply: where its basins lie, and their shape."""

from contextlib import suppress

import numpy as np
from scipy.optimize import minimize
from scipy.stats import spearmanr

from metaeval_hydra.optimisers.adaptive.domain import Domain

APART = 0.03  # minima nearer than this in every coordinate are one basin
DIFFERENCE = 1e-5


class _Spent(Exception):
    pass


class Scout:
    def __init__(self, domain: Domain) -> None:
        self.domain, self.objective, self.dims = domain, domain.objective, domain.dims
        # The calls that match one high-fidelity call: fewer as they get dearer, and finite if they are free.
        self.rate = 1 / max(self.objective.low_cost, 0.003)
        self.X, self.y = np.empty((0, self.dims)), np.empty(0)  # a sample of the whole box
        self.tried = np.empty(0, dtype=bool)
        self.minima: list[tuple[float, np.ndarray]] = []
        self.offered: list[np.ndarray] = []
        self.limit, self.population = 0.0, 4 + int(3 * np.log(self.dims))
        self.lowest: tuple[float, np.ndarray] | None = None

    def explore(self, calls: float) -> None:
        """Look for minima with at most about this many calls."""
        self.limit = self.objective.low_evals + calls
        self._sample(int(calls / 8) + 2)
        if np.isnan(self.y).all() or np.nanmin(self.y) == np.nanmax(self.y):
            return
        self.level, self.unit = np.nanmin(self.y), np.nanmean(self.y) - np.nanmin(self.y)
        with suppress(_Spent):
            first = not self.minima
            for _ in range(2):
                self._descend(self._untried())
            if first and abs(self.minima[0][0] - self.minima[1][0]) < 1e-4:
                return
            while True:
                self._descend(self._evolve())
                self._descend(self._untried())
        self._record()

    def offer(self) -> np.ndarray | None:
        """The lowest minimum that has not been offered before."""
        for _, x in sorted(self.minima, key=lambda minimum: minimum[0]):
            if all(np.abs(x - old).max() > APART for old in self.offered):
                self.offered.append(x)
                return x
        return None

    def agrees(self, rows: np.ndarray) -> bool:
        """Whether the low fidelity ranks these rows of the archive as the high one does."""
        low, high = self.objective.low(self.objective.X[rows]), self.objective.y[rows]
        low, high = low[~np.isnan(low)], high[~np.isnan(low)]
        return len(low) > 3 and np.ptp(low) > 0 and np.ptp(high) > 0 and spearmanr(low, high)[0] > 0.5

    def curvature(self, x: np.ndarray, step: float) -> np.ndarray | None:
        """The Hessian by differences over `step`, in the continuous inputs. None if a call fails."""
        free = np.flatnonzero(self.domain.continuous)
        x = np.where(self.domain.continuous, np.clip(x, step - 1, 1 - step), x)
        E, (i, j) = step * np.eye(self.dims)[free], np.triu_indices(len(free), 1)
        y = self.objective.low(x + np.vstack([0 * x, E, -E, E[i] + E[j]]))
        up, down, both = np.split(y[1:] - y[0], [len(free), 2 * len(free)])
        H = np.zeros((self.dims, self.dims))
        H[free, free] = up + down
        H[free[i], free[j]] = H[free[j], free[i]] = both - up[i] - up[j]
        return None if np.isnan(H).any() else H / step**2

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
        axes, shrink = (
            np.eye(self.dims)[free],
            0.2,
        )  # its first step has length 1, which would leave the basin

        def value_and_gradient(v: np.ndarray) -> tuple[float, np.ndarray]:
            x, steps = start.copy(), np.where(v > 0, -DIFFERENCE, DIFFERENCE)
            x[free] = v * shrink
            y = self._values(np.vstack([x, x + steps[:, None] * axes]))
            return y[0], shrink * (y[1:] - y[0]) / steps

        if free.any():
            bounds, options = (
                [(-1 / shrink, 1 / shrink)] * len(axes),
                {"ftol": 1e-6, "gtol": 1e-6, "maxls": 6, "maxcor": 30},
            )
            minimize(
                value_and_gradient,
                start[free] / shrink,
                jac=True,
                method="L-BFGS-B",
                bounds=bounds,
                options=options,
            )
        else:
            self._values(start[None])
        self._record()

    def _evolve(self) -> np.ndarray:
        """CMA-ES, which sees through ripples, with a population that doubles each time."""
        import cma

        rng = self.domain.rng
        options = {
            "popsize": self.population,
            "seed": np.nan,
            "randn": lambda *shape: rng.normal(size=shape),
            "verbose": -10,
        }
        mean = self.X[np.argsort(self.y)[: max(2, len(self.y) // 10)]].mean(0)
        strategy = cma.CMAEvolutionStrategy(np.resize(mean, max(2, self.dims)), 0.3, options)
        self.population *= 2
        while True:
            asked = strategy.ask()
            U = np.array(asked)[:, : self.dims]
            y = self._values(U)
            strategy.tell(asked, list(y + ((U - np.clip(U, -1, 1)) ** 2).sum(1)))
            if U.std(0).max() < APART / 2 or np.ptp(y) < 1e-3:
                assert self.lowest is not None
                return self.lowest[1]
