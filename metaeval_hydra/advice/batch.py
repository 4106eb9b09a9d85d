"""Chooses the next points: a best bet, then points that explore."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from metaeval_hydra.advice.assessment import CONTROLS, Assessment
from metaeval_hydra.advice.forecast import Forecast
from metaeval_hydra.advice.region import QUICK, THOROUGH, Region, Score
from metaeval_hydra.optimisers.search import SurrogateSearch

# Distances are in widths of the bounds.
REPEAT = 0.001  # nearer than this to a finished run, a point is the same run
APART = 0.1
RIVALS = 2
DARING = (0.0, 1.0, 2.0)  # standard deviations of optimism, for each explorer in turn
POOL = 1000


class Batch:
    """Points chosen one by one, each away from those before it and from the table's rows."""

    def __init__(self, region: Region, rng: np.random.Generator) -> None:
        self.region, self.rng, data = region, rng, region.data
        self.points = np.empty((0, data.U.shape[1]))
        self.run = np.vstack([data.U, data.failed, data.pending])
        self.pool = region.points(self._scattered())
        self.is_safe = region.is_safe(self.pool)
        self.apart = APART
        self.risky: list[bool] = []  # for each point, whether it may fail or break a limit

    def add_best(self, score: Score, search: SurrogateSearch, hints: np.ndarray) -> bool:
        """False if no new point is left."""
        pool = np.vstack([hints, self.pool])
        is_free = self._free(pool, np.append(self.region.is_safe(hints), self.is_safe))
        if not is_free.any():
            return False
        start = pool[is_free][self._ranked(pool[is_free], score).argmin()]
        spread = 10 * np.ptp(self.region.data.y)
        polished = self.region.minimise(
            lambda U: score(U) + spread * self._crowding(U), start, search, self.rng
        )
        point = start if self._crowding(polished[None])[0] else polished
        # From a safe start the search stays safe, though rounding may say otherwise on a limit's edge.
        self._add(point, self.region.is_safe(np.array([start, point])).any())
        return True

    def add_farthest(self) -> bool:
        is_free = self._free(self.pool, self.is_safe)
        is_safe = (is_free & self.is_safe).any()
        pool = self.pool[is_free & self.is_safe if is_safe else is_free]
        if len(pool):
            self._add(pool[self.distance(pool, np.vstack([self.run, self.points])).argmax()], is_safe)
        return bool(len(pool))

    def distance(self, U: np.ndarray, others: np.ndarray) -> np.ndarray:
        """To the nearest of the others."""
        scale = self.region.scale
        return cdist(U * scale, others * scale).min(1, initial=np.inf)

    def _add(self, point: np.ndarray, is_safe: bool | np.bool_) -> None:
        self.risky.append(not is_safe)
        self.points = np.vstack([self.points, point])

    def _ranked(self, U: np.ndarray, score: Score) -> np.ndarray:
        return self.region.screened(U, score(U))

    def _free(self, pool: np.ndarray, is_safe: np.ndarray) -> np.ndarray:
        """Where the safe part of the space is too small for the batch, its points may lie closer."""
        wanted = is_safe if is_safe.any() else True
        while not ((is_free := self._crowding(pool) == 0) & wanted).any() and self.apart > 2 * REPEAT:
            self.apart /= 2
        return is_free

    def _crowding(self, U: np.ndarray) -> np.ndarray:
        """0 for a point that may be added, and from 1 to 2 for one that is too near another."""
        to_batch = self.distance(U, self.points) / self.apart
        to_pending = self.distance(U, self.region.data.pending) / (self.apart / 2)
        to_run = self.distance(U, self.run) / (max(self.apart / 5, REPEAT) if len(self.points) else REPEAT)
        room = np.minimum.reduce([to_batch, to_pending, to_run])
        return np.where(room < 1, 2 - room, 0)

    def _scattered(self) -> np.ndarray:
        """Half over the whole box, and half round the best rows, where safe points are likeliest."""
        data, shape = self.region.data, (POOL, self.region.dims)
        leaders = self.region.ranked()[: max(5, len(data.y) // 10)]
        centres = self.region.coordinates(self.rng.choice(leaders, POOL))
        steps = self.rng.standard_normal(shape) * self.rng.choice([0.03, 0.1, 0.3], (POOL, 1))
        return np.vstack([self.rng.uniform(-1, 1, shape), centres + steps]).clip(-1, 1)


def search_points(batch: Batch, forecast: Forecast, trusted: list[Assessment], count: int) -> list[str]:
    """Returns the purpose of each point. Models err in different ways, so the runners-up get a point too."""
    optima = np.array([each.optimum for each in trusted])
    rivals = [each for each in trusted[1:] if each.name not in CONTROLS][: min(RIVALS, (count - 1) // 2)]
    plan: list[tuple[str, Score, np.ndarray]] = [("best bet", forecast.best_bet, optima[:1])]
    for rival in rivals:
        opinion = replace(forecast, model=rival.surrogate).best_bet
        plan.append((f"explore with {rival.name}", opinion, rival.optimum[None]))
    for place in range(count - len(plan)):
        daring = DARING[min(place, len(DARING) - 1)]
        plan.append(("explore", partial(forecast.optimistic, daring=daring), optima))
    for place, (_, score, hints) in enumerate(plan):
        if not batch.add_best(score, QUICK if place else THOROUGH, hints):
            break
    return [purpose for purpose, *_ in plan[: len(batch.points)]]


def fill_space(batch: Batch, count: int) -> list[str]:
    while len(batch.points) < count and batch.add_farthest():
        pass
    return ["fill the space"] * len(batch.points)
