"""The next call: from the first design, a check for noise, a local step or a global one."""

import numpy as np

from metaeval_hydra.core.history import History
from metaeval_hydra.engine.acquisition import Acquisition
from metaeval_hydra.engine.basins import Basins
from metaeval_hydra.engine.design import design_size, is_fresh, next_point, untried_levels
from metaeval_hydra.engine.fidelities import Fidelities
from metaeval_hydra.engine.models import MOST_ROWS, Models
from metaeval_hydra.engine.samples import TWIN, Samples
from metaeval_hydra.engine.search import Region, Search

LOCAL_EXPLORATION = 1.0
GLOBAL_EXPLORATION = 1.0
FRONT_EXPLORATION = 1.0
PATTERN = "LG"
NOISY_PATTERN = "G"
SUSPECT = 0.02
EARLY = 0


class Step:
    def __init__(self, history: History, rng: np.random.Generator, allowance: float) -> None:
        self.history, self.rng, self.space = history, rng, history.task.space
        self.samples = samples = Samples(history)
        self.fidelities = Fidelities(samples)
        self.is_affordable = history.task.costs + 1 <= allowance + 1e-9
        self.taken = history.U[samples.is_full]

    def call(self) -> tuple[np.ndarray | None, int]:
        """A point and its fidelity. The point is None if the space is used up."""
        samples, fidelities = self.samples, self.fidelities
        if (pair := fidelities.unpaired()) and self.is_affordable[pair[1]]:
            return pair
        level = fidelities.due()
        level *= bool(self.is_affordable[level])
        if (point := self._designed(level)) is None and len(samples.full) > 1:
            point = self._modelled(level)
        if point is None and level:
            level, point = 0, self._modelled(0)
        return (next_point(self.space, self.taken, self.rng), 0) if point is None else (point, level)

    def _designed(self, level: int) -> np.ndarray | None:
        samples, history = self.samples, self.history
        is_informed = np.isin(history.fidelity, [0, *self.fidelities.trusted])
        counts = np.bincount(history.fidelity[is_informed & ~history.failed], minlength=1)
        taken, size = history.U[is_informed], design_size(self.space)
        # With many calls running and few results, a model would only heap them up.
        is_early = counts.max() < size or samples.done.sum() < min(size, history.pending.sum() + 1)
        if not is_early and np.ptp(samples.Y[samples.full], axis=0).any() if len(samples.full) else False:
            if not samples.is_text.any() or len(taken) > 2 * self.space.dims:
                return None
            point = next_point(self.space, taken, self.rng)
            return point if point is not None and untried_levels(self.space, point[None], taken)[0] else None
        return next_point(self.space, taken, self.rng)

    def _modelled(self, level: int) -> np.ndarray | None:
        samples, history, guiding = self.samples, self.history, self.fidelities.guiding
        rows = samples.full[history.allowed[samples.full]]
        if not len(rows):
            return self._searched(Models.everywhere(samples, guiding), rows, level)
        Y = samples.Y[rows]
        if samples.is_noisy:
            Y = self._cautious(Models.everywhere(samples, guiding), rows)
        seen = basins = Basins(samples, rows, Y)
        if samples.targets > 1:
            return self._searched(Models.everywhere(samples, guiding), seen.feasible, level)
        if self.fidelities.trusted:
            cheap = np.flatnonzero(
                samples.done & history.allowed & np.isin(history.fidelity, self.fidelities.trusted)
            )
            cheap = cheap[is_fresh(samples.U[cheap], samples.U[rows])][-500:]
            if len(cheap):
                believed = Models.everywhere(samples, guiding).predict(samples.U[cheap])[0]
                basins = Basins(samples, np.append(rows, cheap), np.vstack([Y, believed]))
        if self._is_local(basins, level) and (centre := basins.centre) is not None:
            models = Models.near(samples, guiding, samples.U[centre])
            metric = models.outputs[0].metric
            metric = (
                metric if not len(samples.columns) else _blended([model.metric for model in models.outputs])
            )
            region = Region(samples.U[centre], metric / basins.radius(centre, metric))
            feasible = seen.feasible[:1] if centre == basins.best else np.intersect1d(basins.feasible, centre)
            if (point := self._searched(models, feasible, level, region)) is not None:
                return point
        models = Models.everywhere(samples, guiding)
        if not level and (twin := self._twin(models, seen)) is not None:
            return twin
        return self._searched(models, seen.feasible[:MOST_ROWS], level)

    def _is_local(self, basins: Basins, level: int) -> bool:
        turn = basins.idle(1e-7) + int(self.history.pending.sum())
        pattern = NOISY_PATTERN if self.samples.is_noisy else PATTERN
        if len(basins.ended) < EARLY * self.space.dims:
            return False
        return pattern[turn % len(pattern)] == "L"

    def _cautious(self, models: Models, rows: np.ndarray) -> np.ndarray:
        """The models' values in place of noisy ones, moved towards breaking each limit."""
        samples = self.samples
        mean, std = models.predict(samples.U[rows])
        mean[:, samples.columns] += (
            1.3 * samples.sides * std[:, samples.columns] * (samples.columns >= samples.targets)
        )
        return np.where(np.array(samples.noise) == "some", mean, samples.Y[rows])

    def _twin(self, models: Models, basins: Basins) -> np.ndarray | None:
        """Next to the best call, if the search has stalled and noise may be the reason."""
        samples, centre = self.samples, self.samples.U[basins.best]
        if (
            "unknown" not in samples.noise
            or basins.idle(0) < 3
            or max(m.noise for m in models.outputs) < SUSPECT
        ):
            return None
        if not is_fresh(self.history.U[self.history.pending], samples.U[samples.full], 10 * TWIN).all():
            return None
        twin = self.space.snap((centre - TWIN * np.where(centre > 0, 1, -1) * self.space.continuous)[None])
        return twin[0] if is_fresh(twin, self.taken)[0] else None

    def _searched(
        self, models: Models, feasible: np.ndarray, level: int, region: Region | None = None
    ) -> np.ndarray | None:
        samples, history = self.samples, self.history
        is_guiding = np.isin(history.fidelity, self.fidelities.trusted)
        is_expected = history.pending & samples.is_full | (is_guiding & ~history.failed if level else False)
        expected, failed = (np.flatnonzero(mask) for mask in (is_expected, history.failed & samples.is_full))
        if region:
            expected, failed = (
                samples.nearest(rows, region.centre, MOST_ROWS // 2) for rows in (expected, failed)
            )
            is_inside = np.linalg.norm((samples.U[expected] - region.centre) @ region.whiten, axis=1) < 2
        expected, failed = expected[-MOST_ROWS:], failed[-MOST_ROWS // 2 :]
        models = models.expecting(samples.U[np.append(expected, failed)])
        exploration = (
            LOCAL_EXPLORATION if region else GLOBAL_EXPLORATION if samples.targets == 1 else FRONT_EXPLORATION
        )
        acquisition = Acquisition(
            models, samples.U[feasible], samples.U[expected[is_inside] if region else expected], exploration
        )
        taken = history.U[samples.is_full | (history.fidelity == level)]
        hints = (
            samples.U[is_guiding & samples.done & history.allowed][-100:]
            if not level and not region
            else taken[:0]
        )
        return Search(acquisition, taken, self.rng, region).best(hints)


def _blended(metrics: list[np.ndarray]) -> np.ndarray:
    """A metric in which a step is long if it is long for any output."""
    values, axes = np.linalg.eigh(sum(each @ each.T / np.sum(each**2) for each in metrics))
    return axes * np.sqrt(np.maximum(values, 1e-12)) @ axes.T
