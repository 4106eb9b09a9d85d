"""What the engine gives. Each is a function of its arguments alone."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from metaeval_hydra.core.history import History
from metaeval_hydra.core.seeds import stream
from metaeval_hydra.surrogates import Kriging


@dataclass(frozen=True)
class Conclusion:
    """The best call. `mean` and `std` describe its true outputs, a value for each of `task.outputs`."""

    row: int
    mean: np.ndarray
    std: np.ndarray  # 0 for an output that shows no noise
    meets_limits: bool
    how: str  # how it was chosen, as a phrase for the user


def suggest(history: History, seed: int, count: int = 1, allowance: float = np.inf) -> History:
    """Up to `count` pending calls that cost at most `allowance` together. Fewer if the space is used up."""
    task, start = history.task, len(history)
    for _ in range(int(min(count, allowance + 1e-9))):
        U, done = task.space.draw(500, stream("engine", seed, len(history))), history[history.done]
        gaps = cdist(U, history.U).min(1, initial=np.inf)
        if gaps.max() < 1e-9:
            break
        score = -gaps
        if len(done) > task.space.dims + 2:
            mean, std = Kriging().fit(done.U, done.y).predict(U, return_std=True)
            score = np.where(gaps < 1e-9, np.inf, mean - std)
        history += History.asked(task, U[score.argmin()])
    return history[start:]


def conclude(history: History) -> Conclusion | None:
    """None until a full call within the bounds and the rules has succeeded."""
    if not np.isfinite(history.violation).any():
        return None
    row = history.best()
    outputs = history.outputs[row]
    return Conclusion(row, outputs, 0 * outputs, bool(history.violation[row] == 0), "the best value seen")


def predict(history: History, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation of a full call, with a column for each of `task.outputs`."""
    done = history[history.done & (history.fidelity == 0)]
    both = np.array([Kriging().fit(done.U, y).predict(U, return_std=True) for y in done.outputs.T])
    return both[:, 0].T, both[:, 1].T
