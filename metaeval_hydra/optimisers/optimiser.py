"""What every optimiser provides."""

import time
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from sklearn.base import clone

from metaeval_hydra.optimisers.objective import Objective
from metaeval_hydra.surrogates import Surrogate


@dataclass
class Outcome:
    """Filled in as the optimiser goes, since BudgetSpent may end it anywhere."""

    folds: list[tuple[Surrogate, np.ndarray]] = field(default_factory=list)  # each with its training rows
    surrogate: Surrogate | None = None  # the final one; left None, the run fits one to the archive
    reported: list[int] = field(default_factory=list)  # rows of the archive; left empty, the best one
    fit_seconds: float = 0.0
    metrics: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def fit(self, model: Surrogate, X: np.ndarray, y: np.ndarray) -> Surrogate:
        """Fit a copy of the model, and count the time."""
        started = time.perf_counter()
        fitted = clone(model).fit(X, y)
        self.fit_seconds += time.perf_counter() - started
        return fitted


class Optimiser:
    uses_model = False  # the run's model guides it
    needs_low = False  # it uses a co-surrogate
    per_fold = False  # it searches the folds' models
    iterative: ClassVar[bool] = True  # it goes on calling the true function, so it has a convergence curve

    def sizes(self, dims: int, n_samples: int | None, budget: int | None) -> tuple[int, int]:
        """The design's size and the budget, with those that the user left out filled in."""
        if budget is None:
            budget = max(32 * dims + 1, 2 * (n_samples or 0))
        return n_samples or self.design_size(dims), budget

    @property
    def least_calls(self) -> int:
        """Calls that it needs beyond the design."""
        return 1

    def design_size(self, dims: int) -> int:
        return 20

    def most_low_calls(self, dims: int, n_samples: int, budget: int, low_cost: float) -> int:
        """The budget does not cap the low fidelity, so a simulator's user is told this before a run."""
        return 0

    def run(self, objective: Objective, model: Surrogate, rng: np.random.Generator, outcome: Outcome) -> None:
        """Go on from the design in `objective`'s archive. `model` is unfitted, and is not changed."""
        raise NotImplementedError
