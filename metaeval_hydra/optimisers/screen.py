"""Keeps a search on a surrogate within the limits, and away from where calls failed."""

import numpy as np
from scipy.spatial.distance import cdist

from metaeval_hydra.optimisers.objective import Objective
from metaeval_hydra.surrogates import Kriging


class Screen:
    def __init__(self, objective: Objective, among: np.ndarray | bool = True) -> None:
        """The limits are learnt from the rows in the mask `among`."""
        self.objective, good = objective, objective.succeeded
        self.good, self.failed = objective.X[good], objective.X[~good]
        rows = good & among
        self.limits = [Kriging().fit(objective.X[rows], margin) for margin in objective.margins[rows].T]

    def __call__(self, U: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The predicted values, but worse than any of them where a call is expected to be of no use."""
        if not self.limits and not len(self.failed):
            return np.where(np.isnan(values), np.inf, values)
        violation = np.zeros(len(U))
        if self.limits:
            # The optimum usually lies on a limit, where the mean alone would be wrong half of the time.
            predictions = (limit.predict(U, return_std=True) for limit in self.limits)
            violation += self.objective.excess(np.column_stack([mean + 2 * std for mean, std in predictions]))
        if len(self.failed):
            to_good, to_failed = cdist(U, self.good).min(1), cdist(U, self.failed).min(1)
            violation += np.maximum(to_good / (to_good + to_failed + 1e-300) - 0.4, 0)
        return feasible_first(self.objective, values, violation)


def feasible_first(objective: Objective, values: np.ndarray, violation: np.ndarray) -> np.ndarray:
    """One number that ranks by violation, and by value where there is none. A failure is infinite."""
    seen = objective.y[objective.succeeded]
    penalised = seen.max() + (np.ptp(seen) or 1.0) * (100 + violation)
    return np.where(np.isnan(values), np.inf, np.where(violation > 0, penalised, values))
