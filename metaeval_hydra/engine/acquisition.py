"""What a call at a point is worth: its expected improvement, if it meets the limits and does not fail."""

from typing import NamedTuple

import numpy as np
from moocore import is_nondominated
from scipy.special import log_ndtr

from metaeval_hydra.engine.improvement import Hypervolume, log_expected_improvement
from metaeval_hydra.engine.models import Models

CAUTION = 0.7  # standard deviations by which a search stays inside a limit
NOISY_CAUTION = 1.7
CRASH_CAUTION = 0.7
FAR = 6
AEI = 0


class Worth(NamedTuple):
    """A row for each point. `room` is positive inside a limit or the region that does not fail."""

    gain: np.ndarray  # the logarithm of the expected improvement
    room: np.ndarray
    std: np.ndarray  # of the room

    @property
    def chance(self) -> np.ndarray:
        """The logarithm of the probability that there is room everywhere."""
        return log_ndtr(self.room / self.std).sum(1)

    @property
    def total(self) -> np.ndarray:
        return self.gain + self.chance


class Acquisition:
    """Improvement is over the `feasible` points, and over the `expected` ones that are predicted to be feasible.

    `exploration` multiplies the standard deviation of the targets.
    """

    def __init__(
        self, models: Models, feasible: np.ndarray, seen: np.ndarray, expected: np.ndarray, exploration: float
    ) -> None:
        self.models, samples, self.exploration = models, models.samples, exploration
        self.targets = models.outputs[: samples.targets]
        limits = zip(samples.columns, samples.bounds, samples.sides, strict=True)
        self.limits = [
            (column, float(models.outputs[column].warp.extended(bound)), side)
            for column, bound, side in limits
            if not models.outputs[column].is_constant
        ]
        caution = [
            NOISY_CAUTION if samples.noise[column] == "some" else CAUTION for column, *_ in self.limits
        ]
        self.caution = np.array(caution + [CRASH_CAUTION] * bool(models.failures))
        self.best, self.hypervolume = None, None
        if len(expected):
            feasible = np.vstack([feasible, expected[(self(expected).room > 0).all(1)]])
        self.leaders = feasible
        if len(feasible) and samples.targets == 1:
            means = self.targets[0].predict(feasible)[0]
            self.best, self.leaders = means.min(), feasible[np.argsort(means)[:3]]
        elif len(feasible):
            values = models.predict(feasible)[0][:, : samples.targets]
            values[: len(seen)] = seen[:, : samples.targets]
            known = samples.Y[samples.full]
            far = np.minimum(known.max(0), known.min(0) + FAR * samples.spread)
            self.hypervolume = Hypervolume(values, far[: samples.targets])
            self.leaders = feasible[is_nondominated(values)]

    def __call__(self, U: np.ndarray) -> Worth:
        seen = [model.predict(U) for model in self.models.outputs]
        rooms = [(side * (bound - seen[column][0]), seen[column][1]) for column, bound, side in self.limits]
        if self.models.failures:
            rooms.append(self.models.failures.predict(U))
        room, std = np.array(rooms).reshape(-1, 2, len(U)).transpose(1, 2, 0)
        return Worth(
            self._gain([(mean, std * self.exploration) for mean, std in seen[: len(self.targets)]]), room, std
        )

    def _gain(self, seen: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        if self.best is not None:
            mean, std = seen[0]
            gain = log_expected_improvement(self.best, mean, std)
            if AEI and self.models.samples.noise[0] == "some" and self.exploration >= 1:
                noise, total = self.targets[0].noise, np.hypot(self.targets[0].noise, std / self.exploration)
                gain += AEI * np.log(std**2 / (total * (total + noise)))
            return gain
        if self.hypervolume is not None:
            both = np.array([model.unwarped(*each) for model, each in zip(self.targets, seen, strict=True)])
            return self.hypervolume.log_expected_gain(both[:, 0].T, both[:, 1].T)
        # Nothing is feasible yet, so any feasible point is a gain, and a good one is a little more.
        return -0.5 * np.mean([mean for mean, _ in seen], axis=0)
