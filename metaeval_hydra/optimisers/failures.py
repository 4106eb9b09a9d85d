"""Failed calls, for a library's optimiser that has no notion of them."""

import numpy as np

from metaeval_hydra.core.history import History


class WorstForFailures:
    """Replaces each NaN by the highest value of its column so far, so that the search turns away from there."""

    def __init__(self) -> None:
        self._worst = np.array(np.nan)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """NaN stays until some call has succeeded."""
        self._worst = np.fmax(self._worst, np.fmax.reduce(rows, initial=np.nan))
        return np.where(np.isnan(rows), self._worst, rows)


def objectives_and_margins(history: History) -> np.ndarray:
    """In every column, higher is worse. The libraries add margins up, so each is a share of its limit."""
    sizes = [abs(limit.bound) or 1.0 for limit in history.task.limits]
    return np.hstack([history.objectives, history.margins / sizes])
