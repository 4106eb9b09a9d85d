"""What every optimiser provides."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from metaeval_hydra.optimisers.objective import Objective
from metaeval_hydra.surrogates import Surrogate


@dataclass
class Outcome:
    """Filled in as the optimiser goes, since BudgetSpent may end it anywhere."""

    surrogate: Surrogate | None = None  # the final one; left None, the run fits one to the archive
    reported: list[int] = field(default_factory=list)  # rows of the archive; left empty, the best one
    fit_seconds: float = 0.0
    metrics: dict[str, float] = field(default_factory=dict)


class Optimiser:
    needs_low: ClassVar[bool] = False

    def sizes(self, dims: int, n_samples: int | None, budget: int | None) -> tuple[int, int]:
        """The design's size and the budget, with those that the user left out filled in."""
        if budget is None:
            budget = max(32 * dims + 1, 2 * (n_samples or 0))
        return n_samples or self.design_size(dims), budget

    def design_size(self, dims: int) -> int:
        return 20

    def run(self, objective: Objective, model: Surrogate, rng: np.random.Generator, outcome: Outcome) -> None:
        """Go on from the design in `objective`'s archive. `model` is unfitted, and is not changed."""
        raise NotImplementedError
