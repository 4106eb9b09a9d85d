"""Moves points onto the rules that they break, by Gauss and Newton's method within the box."""

from collections.abc import Callable

import numpy as np

STEPS = 30
DIFFERENCE = 1e-6
CLEARANCE = 1e-9  # inside an inequality, so that rounding cannot break it

type Gaps = Callable[[np.ndarray], np.ndarray]  # from points in [-1, 1] to a column for each rule


def projected(U: np.ndarray, gaps: Gaps, is_equality: np.ndarray, free: list[int]) -> np.ndarray:
    """Only the `free` columns move. Each moves in proportion to its room, so a mixture keeps its ratios."""
    U, rows = U.copy(), np.arange(len(U))
    is_active = np.tile(is_equality, (len(U), 1))
    for _ in range(STEPS if free else 0):
        gap, slopes = _linearised(U[rows], gaps, free)
        is_open = np.where(is_equality, np.abs(gap) > 1e-14, gap > -CLEARANCE / 2) & slopes.any(2)
        is_active[rows] |= is_open
        rows, gap, slopes = (each[is_open.any(1)] for each in (rows, gap, slopes))
        if not len(rows):
            break
        gap = np.where(is_equality, gap, gap + CLEARANCE) * is_active[rows]
        slopes *= is_active[rows, :, None]
        here = U[np.ix_(rows, free)]
        room = 1 - np.sign(_least_step(slopes, gap, np.ones_like(here))) * here
        U[np.ix_(rows, free)] = moved = np.clip(here + _least_step(slopes, gap, room), -1, 1)
        rows = rows[np.abs(moved - here).max(1) > 1e-15]
        if not len(rows):
            break
    return U


def _linearised(U: np.ndarray, gaps: Gaps, free: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The gaps as distances, and the unit normals of the rules: (points, rules) and (points, rules, free)."""
    steps = np.where(U[:, free] > 0, -DIFFERENCE, DIFFERENCE)
    shifted = np.tile(U, (len(free) + 1, 1, 1))
    shifted[np.arange(1, len(free) + 1), :, free] += steps.T
    found = gaps(shifted.reshape(-1, U.shape[1])).reshape(len(free) + 1, len(U), -1)
    found = np.nan_to_num(found).clip(-1e100, 1e100)
    slopes = np.moveaxis((found[1:] - found[0]) / steps.T[:, :, None], 0, 2)
    lengths = np.linalg.norm(slopes, axis=2)
    lengths[lengths == 0] = np.inf
    return found[0] / lengths, slopes / lengths[:, :, None]


def _least_step(slopes: np.ndarray, gap: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """−W Jᵀ (J W Jᵀ)⁻¹ gap, for each point."""
    weighted = slopes * weights[:, None]
    system = weighted @ slopes.transpose(0, 2, 1) + 1e-12 * np.eye(gap.shape[1])
    return -(np.linalg.solve(system, gap[:, :, None]) * weighted).sum(1)
