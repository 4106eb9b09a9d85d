"""Keeps a search on a surrogate within the limits, and away from where calls failed."""

import numpy as np
from scipy.spatial.distance import cdist

from metaeval_hydra.core.history import History
from metaeval_hydra.surrogates import Kriging


class Screen:
    def __init__(self, history: History, among: np.ndarray | bool = True) -> None:
        """The limits are learnt from the rows in the mask `among`."""
        self.history, good = history, history.done
        self.good, self.failed = history.U[good], history.U[~good]
        rows = good & among
        self.limits = [Kriging().fit(history.U[rows], margin) for margin in history.margins[rows].T]

    def __call__(self, U: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The predicted values, but worse than any of them where a call is expected to be of no use."""
        if not self.limits and not len(self.failed):
            return np.where(np.isnan(values), np.inf, values)
        violation = np.zeros(len(U))
        if self.limits:
            # The optimum usually lies on a limit, where the mean alone would be wrong half of the time.
            predictions = (limit.predict(U, return_std=True) for limit in self.limits)
            violation += self.history.excess(np.column_stack([mean + 2 * std for mean, std in predictions]))
        if len(self.failed):
            to_good, to_failed = cdist(U, self.good).min(1), cdist(U, self.failed).min(1)
            violation += np.maximum(to_good / (to_good + to_failed + 1e-300) - 0.4, 0)
        return feasible_first(self.history, values, violation)


def feasible_first(history: History, values: np.ndarray, violation: np.ndarray) -> np.ndarray:
    """One number that ranks by violation, and by value where there is none. A failure is infinite."""
    seen = history.y[history.done]
    penalised = seen.max() + (np.ptp(seen) or 1.0) * (100 + violation)
    return np.where(np.isnan(values), np.inf, np.where(violation > 0, penalised, values))
