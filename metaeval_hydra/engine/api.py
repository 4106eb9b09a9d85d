"""What the engine gives. Each is a function of its arguments alone."""

from dataclasses import dataclass, field

import numpy as np

from metaeval_hydra.core.history import History
from metaeval_hydra.engine.estimates import Estimates, predictions, with_evident_noise
from metaeval_hydra.engine.fidelities import Fidelities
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
    front: np.ndarray = field(
        default_factory=lambda: np.empty(0, int)
    )  # as `History.front`, allowing for noise


def suggest(history: History, seed: int, count: int = 1, allowance: float = np.inf) -> History:
    """The next calls to make.

    Args:
        history: the calls so far, with those that failed or are pending.
        seed: the same history and seed give the same calls.
        count: how many to give. Each is chosen with those before it pending.
        allowance: what they may cost together, in full calls.

    Returns:
        Pending calls. There are fewer than `count` if the allowance or the space is used up.

    Example:
        asked = suggest(history, seed=0, count=4)
        history += asked.told(simulate(history.task.space.values(asked.U)))
    """
    known = history.reordered(task := history.task.by_name())
    while len(known) < len(history) + count and allowance > 1 - 1e-9:
        point, level = Step(known, seed, allowance).call()
        if point is None:
            break
        known += History.asked(task, point, level)
        allowance -= task.costs[level]
    return known[len(history) :].reordered(history.task)


def conclude(history: History) -> Conclusion | None:
    """The call to recommend.

    Args:
        history: the calls so far.

    Returns:
        The best call, by the model where outputs are noisy. None until a full call within the bounds and
        the rules has succeeded.

    Example:
        history.task.space.values(history.U[[conclude(history).row]])
    """
    if not np.isfinite(history.violation).any():
        return None
    samples = with_evident_noise(Samples(history.reordered(history.task.by_name())))
    estimates = Estimates.of(samples, Fidelities(samples).guiding)
    best, order = estimates.best(), _order(samples, history)
    meets_limits = bool(estimates.excess[best] == 0)
    row = int(estimates.rows[best]) if meets_limits or samples.is_noisy else history.best()
    std = estimates.std[best, order]
    mean = np.where(std > 0, (estimates.mean[best] * samples.signs)[order], history.outputs[row])
    return Conclusion(row, mean, std, meets_limits, _how(estimates), estimates.rows[estimates.front])


def predict(history: History, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What full calls would give.

    Args:
        history: the calls to learn from.
        U: a row for each point, as `space.coordinates` gives them.

    Returns:
        The means and the standard deviations, noise included, with a column for each of `task.outputs`.
        They are NaN until a full call has succeeded.

    Example:
        mean, std = predict(history, history.task.space.coordinates({"span": [3.5]}))
    """
    task = history.task.by_name()
    samples = Samples(history.reordered(task))
    mean, std = predictions(samples, History.asked(history.task, U).reordered(task).U)
    return mean[:, _order(samples, history)], std[:, _order(samples, history)]


def _order(samples: Samples, history: History) -> list[int]:
    """The columns of the samples, in the order of the user's outputs."""
    return [samples.history.task.outputs.index(name) for name in history.task.outputs]


def _how(estimates: Estimates) -> str:
    is_noisy = estimates.samples.is_noisy
    if not len(estimates.front):
        return (
            "the call most likely to meet the limits"
            if is_noisy
            else "the call nearest to meeting the limits"
        )
    if estimates.samples.targets == 1:
        return (
            "the best value by the model, since the outputs are noisy" if is_noisy else "the best value seen"
        )
    how = "the call on the front whose worst target is nearest to its best, as a share of the front's extent"
    how = "the only call on the front" if len(estimates.front) == 1 else how
    return how + ", by the model, since the outputs are noisy" * is_noisy
