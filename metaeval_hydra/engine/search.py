"""The most valuable point of a region: the best of many candidates, refined by SLSQP."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import minimize

from metaeval_hydra.core.space import Space
from metaeval_hydra.engine.acquisition import Acquisition
from metaeval_hydra.engine.design import is_fresh

CANDIDATES = 150
ITERATIONS = 15
MOST_FREE = 32  # columns that one refinement moves
DIFFERENCE = 1e-4  # of the step that a refinement is expected to take
STARTS = 1


class Region(NamedTuple):
    """The points whose offset from `centre`, times `whiten`, is no longer than 1."""

    centre: np.ndarray
    whiten: np.ndarray


class Search:
    """Over the whole space unless there is a `region`. It offers no point that is `taken`."""

    def __init__(
        self,
        acquisition: Acquisition,
        taken: np.ndarray,
        rng: np.random.Generator,
        region: Region | None = None,
    ) -> None:
        self.acquisition, self.taken, self.rng, self.region = acquisition, taken, rng, region
        self.samples = acquisition.models.samples
        self.space: Space = self.samples.space

    def best(self, hints: np.ndarray) -> np.ndarray | None:
        """`hints` are candidates to add. None if no candidate is new."""
        space = self.space
        U = np.vstack([hints, space.snap(self._within(self.region) if self.region else self._anywhere())])
        if not len(U := self._ranked(U)):
            return None
        found, numeric = [U[0]], ~self.samples.is_text
        for start in self._starts(U):
            found.append(space.snap(self._refined(start, numeric)[None])[0])
            if (numeric & ~space.continuous).any():
                # Rounding undoes the balance between the inputs, so the continuous ones move again.
                for each in self._rounded(found[-1], start):
                    found.append(space.snap(self._refined(each, space.continuous)[None])[0])
        return self._ranked(np.array(found))[0]

    def _rounded(self, refined: np.ndarray, start: np.ndarray) -> list[np.ndarray]:
        discrete = ~self.space.continuous
        return [refined] if (refined[discrete] == start[discrete]).all() else [refined, start]

    def _starts(self, U: np.ndarray) -> list[np.ndarray]:
        """The best candidate, and the best with other levels or else from elsewhere."""
        is_text = self.samples.is_text
        if is_text.any():
            return [U[0], *U[(U[:, is_text] != U[0, is_text]).any(1)][:1]]
        return [U[0], *U[np.abs(U - U[0]).max(1) > 0.7][: 0 if self.region else STARTS - 1]]

    def _ranked(self, U: np.ndarray) -> np.ndarray:
        U = U[is_fresh(U, self.taken)]
        return U[np.argsort(-self.acquisition(U).total, kind="stable")] if len(U) else U

    def _within(self, region: Region) -> np.ndarray:
        count, centre = CANDIDATES // 2, region.centre
        Z = self.rng.normal(size=(count, len(centre)))
        Z *= (np.geomspace(0.03, 1, count) / np.linalg.norm(Z, axis=1))[:, None]
        U = centre + Z @ np.linalg.inv(region.whiten) * ~self.samples.is_text
        return U if self.space.continuous.all() else np.vstack([U, self._switched(U[::2])])

    def _anywhere(self) -> np.ndarray:
        rng, leaders = self.rng, self.acquisition.leaders
        drawn = self.space.draw(CANDIDATES, rng)
        if not len(leaders):
            samples = self.samples
            leaders = samples.U[samples.full[np.argsort(samples.excess(samples.Y[samples.full]))[:3]]]
        near = leaders[rng.integers(len(leaders), size=2 * CANDIDATES)]
        moves = rng.normal(size=near.shape) * np.geomspace(0.02, 1.5, len(near))[:, None]
        is_moved = rng.random(near.shape) < rng.uniform(0.1, 1, (len(near), 1))
        near = near + moves * (is_moved & ~self.samples.is_text)
        return np.vstack(
            [drawn, near] if self.space.continuous.all() else [drawn, near, self._switched(near[::2])]
        )

    def _switched(self, U: np.ndarray) -> np.ndarray:
        """With one discrete input at another level, or a step away."""
        U, rng = U.copy(), self.rng
        blocks = [(each, at) for each, at in self.space.blocks if each.is_discrete and each.columns]
        picks = rng.integers(len(blocks), size=len(U))
        for pick in np.unique(picks).tolist():
            (each, at), rows = blocks[pick], picks == pick
            if each.is_text:
                U[rows, at] = 2 * each.encode(each.quantile(rng.random(rows.sum()))) - 1
            else:
                U[rows, at] += rng.choice([-2, 2], (rows.sum(), 1)) / (each.count - 1)
        return U

    def _refined(self, start: np.ndarray, is_free: np.ndarray) -> np.ndarray:
        """Where the limits are likely met they are constraints, so that the point lands on the active ones."""
        free, acquisition, region, space = np.flatnonzero(is_free), self.acquisition, self.region, self.space
        if len(free) > MOST_FREE:
            relevance = np.linalg.norm(acquisition.targets[0].metric[free], axis=1)
            free = np.sort(free[np.argsort(-relevance * self.rng.uniform(0.3, 1, len(free)))[:MOST_FREE]])
        if not len(free):
            return start
        basis = np.zeros((len(free), len(start)))
        if region:
            left, sizes, _ = np.linalg.svd(region.whiten[free], full_matrices=False)
            basis[:, free] = (left / sizes).T
        else:
            basis[:, free] = np.eye(len(free))
        first = acquisition(start[None])
        is_constrained = first.chance[0] > -6
        offsets = np.vstack([0 * start, DIFFERENCE * basis, -DIFFERENCE * basis])
        is_equality = np.array([rule.is_equality for rule in space.rules], dtype=bool)

        def measured(U: np.ndarray) -> np.ndarray:
            worth = acquisition(U)
            gain = worth.gain if is_constrained else worth.total
            columns = [np.arcsinh((first.gain[0] - gain) / 10)[:, None] * 10]
            columns += [worth.room - acquisition.caution * worth.std] if is_constrained else []
            return np.hstack([*columns, -space.gaps(U)] if space.rules else columns)

        @lru_cache(1)
        def linearised(key: bytes) -> tuple[np.ndarray, np.ndarray]:
            values = np.nan_to_num(measured(start + np.frombuffer(key) @ basis + offsets))
            return values[0], (values[1 : len(free) + 1] - values[len(free) + 1 :]).T / (2 * DIFFERENCE)

        origin = np.zeros(len(free))
        slopes = np.linalg.norm(linearised(origin.tobytes())[1], axis=1)
        units = np.where(slopes > 0, slopes, 1.0)
        units[0] = max(1.0, slopes[0] / 3)
        equal = np.zeros(len(units), dtype=bool)
        equal[len(units) - len(is_equality) :] = is_equality
        unequal = ~equal & (slopes > 0) & (np.arange(len(units)) > 0)

        def rows(mask: np.ndarray | int) -> dict[str, Callable[[np.ndarray], np.ndarray]]:
            return {
                "fun": lambda v: (linearised(v.tobytes())[0] / units)[mask],
                "jac": lambda v: (linearised(v.tobytes())[1] / units[:, None])[mask],
            }

        kinds = ("ineq", unequal), ("eq", equal & (slopes > 0))
        constraints = [{"type": kind, **rows(mask)} for kind, mask in kinds if mask.any()]
        bounds = None if region else np.column_stack([-1 - start[free], 1 - start[free]])
        if region:
            constraints.append(_inside(region, start, basis, free))
        options = {"maxiter": ITERATIONS, "ftol": 1e-3 / units[0]}
        v = minimize(
            **rows(0), x0=origin, method="SLSQP", bounds=bounds, constraints=constraints, options=options
        ).x
        x = start + np.nan_to_num(v) @ basis
        if region:
            length, most = (np.linalg.norm((each - region.centre) @ region.whiten) for each in (x, start))
            x = x if length < 1.3 * max(1, most) else start
        return np.where(np.abs(x) > 1 - 1e-9, np.sign(x), x)


def _inside(region: Region, start: np.ndarray, basis: np.ndarray, free: np.ndarray) -> dict:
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
