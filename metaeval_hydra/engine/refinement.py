"""From a candidate to the most valuable point near it, by SLSQP with slopes from central differences."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.optimize import minimize

from metaeval_hydra.engine.acquisition import Acquisition

ITERATIONS = 15
DIFFERENCE = 1e-4  # of the trust radius, or of half the box
UNLIKELY = -6  # the log probability of being feasible below which the limits are no constraints


class Region(NamedTuple):
    """A trust region: the points whose offset from `centre`, times `whiten`, is no longer than 1."""

    centre: np.ndarray
    whiten: np.ndarray

    def lengths(self, U: np.ndarray) -> np.ndarray:
        return np.linalg.norm((U - self.centre) @ self.whiten, axis=-1)


def refined(
    acquisition: Acquisition, start: np.ndarray, free: np.ndarray, region: Region | None
) -> np.ndarray:
    """Moves the `free` columns. The limits and the rules are constraints, so it lands on the active ones."""
    space, basis = acquisition.models.samples.space, _basis(len(start), free, region)
    first, offsets = acquisition(start[None]), np.vstack([0 * start, DIFFERENCE * basis, -DIFFERENCE * basis])
    is_constrained = first.chance[0] > UNLIKELY

    @lru_cache(1)
    def linearised(key: bytes) -> tuple[np.ndarray, np.ndarray]:
        """The cost and then the constraints, with their Jacobian."""
        U = start + np.frombuffer(key) @ basis + offsets
        worth = acquisition(U)
        loss = first.gain[0] - (worth.gain if is_constrained else worth.total)
        columns = [10 * np.arcsinh(loss / 10)[:, None]]  # far from any gain, the logarithm is far too steep
        columns += [worth.room - acquisition.caution * worth.std] if is_constrained else []
        values = np.nan_to_num(np.hstack([*columns, -space.gaps(U)] if space.rules else columns)).clip(
            -1e99, 1e99
        )
        return values[0], (values[1 : len(free) + 1] - values[len(free) + 1 :]).T / (2 * DIFFERENCE)

    origin = np.zeros(len(free))
    slopes = np.linalg.norm(linearised(origin.tobytes())[1], axis=1)
    units = np.append(max(1.0, slopes[0] / 3), np.where(slopes[1:] > 0, slopes[1:], 1.0))

    def functions(rows: np.ndarray | int) -> dict[str, Callable[[np.ndarray], np.ndarray]]:
        return {
            "fun": lambda v: (linearised(v.tobytes())[0] / units)[rows],
            "jac": lambda v: (linearised(v.tobytes())[1] / units[:, None])[rows],
        }

    is_movable, is_equality = np.append(False, slopes[1:] > 0), np.zeros(len(units), dtype=bool)
    is_equality[len(units) - len(space.rules) :] = [rule.is_equality for rule in space.rules]
    kinds = ("ineq", is_movable & ~is_equality), ("eq", is_movable & is_equality)
    constraints = [{"type": kind, **functions(rows)} for kind, rows in kinds if rows.any()]
    found = minimize(
        **functions(0),
        x0=origin,
        method="SLSQP",
        bounds=None if region else np.column_stack([-1 - start[free], 1 - start[free]]),
        constraints=[*constraints, _inside(region, start, basis, free)] if region else constraints,
        options={"maxiter": ITERATIONS, "ftol": 1e-3 / units[0]},
    )
    x = start + np.nan_to_num(found.x) @ basis
    if region and not region.lengths(x) < 1.3 * max(1, region.lengths(start)):
        return start
    return np.where(np.abs(x) > 1 - 1e-9, np.sign(x), x)


def _basis(dims: int, free: np.ndarray, region: Region | None) -> np.ndarray:
    """Directions in the free columns, in which a region is a ball."""
    if not region:
        return np.eye(dims)[free]
    left, sizes, _ = np.linalg.svd(region.whiten[free], full_matrices=False)
    return (left / sizes).T @ np.eye(dims)[free]


def _inside(region: Region, start: np.ndarray, basis: np.ndarray, free: np.ndarray) -> dict[str, Any]:
    """The constraint that keeps start + v basis in the region and within the walls."""
    to_ball, first = basis @ region.whiten, (start - region.centre) @ region.whiten
    fixed = first - (first @ to_ball.T) @ to_ball  # a switched level must not use up the region
    reach = max(1 + fixed @ fixed, first @ first)
    walls, room = np.vstack([basis.T[free], -basis.T[free]]), np.append(1 - start[free], 1 + start[free])
    norms = np.linalg.norm(walls, axis=1)
    is_near = room <= 2 * np.sqrt(reach) * norms
    walls, room = walls[is_near] / norms[is_near, None], room[is_near] / norms[is_near]
    return {
        "type": "ineq",
        "fun": lambda v: np.append(reach - np.sum((first + v @ to_ball) ** 2), room - walls @ v),
        "jac": lambda v: np.vstack([-2 * to_ball @ (first + v @ to_ball), -walls]),
    }
