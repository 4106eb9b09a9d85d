"""All that an optimiser may know of a problem: a budget of calls, and the archive of their results."""

import numpy as np
from numpy.typing import ArrayLike

from metaeval_hydra.problems.problem import Observations, Problem


class BudgetSpent(Exception):
    """Ends an optimiser, wherever it is, once the last call is in the archive."""


class Objective:
    """The problem in [-1, 1] coordinates, turned so that lower is better.

    The archive is `X`, `y` (NaN for a failed call) and `margins` (a column for each limit, met at 0 or less).
    """

    def __init__(self, problem: Problem, budget: int) -> None:
        self._problem = problem
        self.dims, self.budget = problem.dims, budget
        self.has_low, self.low_cost = problem.low is not None, problem.low_cost
        self.X, self.y = np.empty((0, self.dims)), np.empty(0)
        self.margins = np.empty((0, len(problem.limits)))
        self.y_low = np.empty(0)  # the low fidelity at the first rows, for a co-surrogate
        self.errors: dict[int, str] = {}
        self.high_evals = self.low_evals = 0
        self.low_evals_at: list[int] = []  # low-fidelity calls made before each row of the archive

    @property
    def remaining(self) -> int:
        return self.budget - self.high_evals

    def snap(self, U: np.ndarray) -> np.ndarray:
        """The points that would really be called: inside the box, and on whole numbers and levels."""
        return self._problem.snap(U)

    def high(self, U: np.ndarray) -> np.ndarray:
        """Call the true function at the rows of U. Rows past the budget raise BudgetSpent instead."""
        points = self.snap(U[: self.remaining])
        if len(points):
            self.remember(points, self._problem.observe(self._problem.from_unit(points)))
            self.high_evals += len(points)
        if len(points) < len(U):
            raise BudgetSpent
        return self.y[len(self.y) - len(points) :].copy()

    def low(self, U: np.ndarray) -> np.ndarray:
        """Call the low fidelity, which the budget does not cap. A failed call gives NaN."""
        self.low_evals += len(U)
        return self._problem.sign * self._problem.observe(self._problem.from_unit(self.snap(U)), "low").values

    def remember(self, U: np.ndarray, seen: Observations) -> None:
        """Add results to the archive without charging for them."""
        # Nothing is changed in place, so a shallow copy can go on from the same design.
        self.errors = self.errors | {len(self.y) + row: error for row, error in seen.errors.items()}
        self.X, self.y = np.vstack([self.X, U]), np.append(self.y, self._problem.sign * seen.values)
        self.margins = np.vstack([self.margins, seen.margins])
        self.low_evals_at = self.low_evals_at + [self.low_evals] * len(U)

    def training_data(self, co: bool, among: np.ndarray | bool = True) -> tuple[np.ndarray, np.ndarray]:
        """X and y of the successful calls `among` a mask. For a co-surrogate, X ends in the low-fidelity value."""
        if co and len(self.y_low) < len(self.y):
            self.y_low = np.append(self.y_low, self.low(self.X[len(self.y_low) :]))
        X = np.column_stack([self.X, self.y_low[: len(self.y)]]) if co else self.X
        rows = among & self.succeeded & ~np.isnan(X[:, -1])
        return X[rows], self.y[rows]

    @property
    def succeeded(self) -> np.ndarray:
        return ~np.isnan(self.y)

    @property
    def violation(self) -> np.ndarray:
        """For each row: 0 if it meets every limit, and infinite if the call failed."""
        return np.where(self.succeeded, self.excess(self.margins), np.inf)

    def excess(self, margins: np.ndarray) -> np.ndarray:
        """How far rows of margins are past their limits, each limit measured by its spread in the archive."""
        if not margins.shape[1] or not self.succeeded.any():
            return np.zeros(len(margins))
        spread = self.margins[self.succeeded].std(0)
        return (np.maximum(margins, 0) / np.where(spread > 0, spread, 1)).sum(1)

    def ranked(self, rows: ArrayLike) -> np.ndarray:
        """Best first: those that meet the limits by their value, then the rest by how near they come."""
        rows = np.asarray(rows, dtype=int)
        return rows[np.lexsort((self.y[rows], self.violation[rows]))]

    def best(self, rows: ArrayLike | None = None) -> int:
        """Of these rows, or of all."""
        return int(self.ranked(np.arange(len(self.y)) if rows is None else rows)[0])
