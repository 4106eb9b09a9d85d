"""What the engine gives. Each is a function of its arguments alone."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from metaeval_hydra.core.history import History
from metaeval_hydra.core.seeds import stream
from metaeval_hydra.engine.fidelities import Fidelities
from metaeval_hydra.engine.models import Models
from metaeval_hydra.engine.samples import Samples
from metaeval_hydra.engine.step import Step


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
    known = history.reordered(task := history.task.by_name())
    while len(known) < len(history) + count and allowance > 1 - 1e-9:
        point, level = Step(known, stream("engine", seed, len(known)), allowance).call()
        if point is None:
            break
        known += History.asked(task, point, level)
        allowance -= task.costs[level]
    return known[len(history) :].reordered(history.task)


def conclude(history: History) -> Conclusion | None:
    """None until a full call within the bounds and the rules has succeeded."""
    rows = np.flatnonzero(np.isfinite(history.violation))
    if not len(rows):
        return None
    samples = Samples(history)
    if not samples.is_noisy:
        row = history.best()
        outputs = history.outputs[row]
        return Conclusion(row, outputs, 0 * outputs, bool(history.violation[row] == 0), "the best value seen")
    mean, std = Models.everywhere(samples, Fidelities(samples).guiding).predict(history.U[rows])
    chance = np.exp(log_ndtr(-samples.margins(mean) / (std[:, samples.columns] + 1e-300)).sum(1))
    best = np.lexsort((mean[:, 0], -np.minimum(chance, 0.9)))[0]
    how = "the best value by the model, since the outputs are noisy"
    return Conclusion(int(rows[best]), mean[best] * samples.signs, std[best], bool(chance[best] >= 0.9), how)


def predict(history: History, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation of a full call, with a column for each of `task.outputs`."""
    samples = Samples(history)
    mean, std = Models.everywhere(samples, Fidelities(samples).guiding).predict(U)
    return mean * samples.signs, std
