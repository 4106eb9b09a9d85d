"""Newton's method within bounds, which needs a few factorisations where L-BFGS needs dozens."""

import numpy as np

from metaeval_hydra.surrogates.likelihood import Likelihood

MAX_STEP = 3.0  # in a logarithm

type Secant = tuple[np.ndarray, np.ndarray]  # a step, and the change in the gradient


def maximise(now: Likelihood, free: np.ndarray, steps: int, tolerance: float = 0.1) -> Likelihood:
    """Moves the `free` hyperparameters until a step promises to lower the cost by less than `tolerance`."""
    secants: list[Secant] = []
    before = None
    for _ in range(steps):
        gradient, information = now.derivatives
        if before is not None:
            secants.append((now.p - before[0], (gradient - before[1]) * free))
        low = np.maximum(now.covariance.low - now.p, -MAX_STEP) * free
        high = np.minimum(now.covariance.high - now.p, MAX_STEP) * free
        step = _bounded_step(_corrected(information, secants[-4:]), gradient, low, high)
        better = _backtrack(now, step) if -gradient @ step / 2 > tolerance else None
        if better is None:
            break
        before, now = (now.p, gradient), better
    return now


def _corrected(information: np.ndarray, secants: list[Secant]) -> np.ndarray:
    """BFGS updates, since the information understates the curvature where the data are very smooth."""
    H = information + 0.05 * np.eye(len(information))
    for step, change in secants:
        expected = H @ step
        if step @ change > 0.3 * (step @ expected) > 0:
            H += np.outer(change, change / (step @ change)) - np.outer(expected, expected / (step @ expected))
    return H


def _bounded_step(H: np.ndarray, gradient: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Heads for the quadratic's minimum. A coordinate that meets a bound stays there, and the rest go on."""
    step, moving = np.zeros(len(H)), np.where(gradient > 0, low < 0, high > 0)
    while len(index := np.flatnonzero(moving)):
        way = -np.linalg.solve(H[index][:, index], (gradient + H @ step)[index])
        room = np.abs(np.where(way > 0, high[index], low[index]) - step[index]) / (np.abs(way) + 1e-100)
        step[index] += min(1, room.min()) * way
        if room.min() >= 1:
            break
        moving[index[room.argmin()]] = False
    return step


def _backtrack(now: Likelihood, step: np.ndarray) -> Likelihood | None:
    for _ in range(4):
        trial, slope = now.at(now.p + step), now.derivatives[0] @ step
        if trial.cost < now.cost:
            return trial
        step = step * max(0.1, slope / (now.cost + slope - trial.cost) / 2)  # the minimum of a parabola
    return None
