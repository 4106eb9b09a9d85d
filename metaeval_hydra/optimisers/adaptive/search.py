"""A trust-region search of one basin."""

import time
from collections.abc import Sequence
from itertools import compress

import numpy as np

from metaeval_hydra.optimisers.adaptive.domain import Domain
from metaeval_hydra.optimisers.adaptive.fences import fences
from metaeval_hydra.optimisers.adaptive.kernel import Kernel
from metaeval_hydra.optimisers.adaptive.process import Process
from metaeval_hydra.optimisers.adaptive.step import Step
from metaeval_hydra.optimisers.optimiser import Outcome

MAX_WINDOW = 200  # a fit's time grows as the cube of this
HOPELESS = 3e-3  # a search gives up when its steps promise less than this share of its lag


class Search:
    """Starts from the best of the archive's `rows`, and models those and its own calls."""

    def __init__(self, domain: Domain, rows: list[int], radius: float, kernel: Kernel) -> None:
        self.domain, self.objective, self.dims = domain, domain.objective, domain.dims
        self.rows, self.radius, self.kernel = list(rows), radius, kernel
        self.best = self.objective.best(rows)
        # Enough points for a full quadratic, and a few layers more. Noise needs more to average out.
        window = (self.dims + 1) * (self.dims + 8) // 2 * (3 if kernel.noisy else 1)
        self.window = min(window, max(MAX_WINDOW, 3 * self.dims))

    @property
    def centre(self) -> np.ndarray:
        return self.objective.X[self.best]

    def run(self, outcome: Outcome, precision: float, rivals: Sequence[int] = ()) -> None:
        """Go on until steps promise less than `precision` times the spread of values.

        `rivals` are the rows where earlier searches ended. This one also stops if it is heading for one
        of them, or if it promises far too little to beat the best.
        """
        X = self.objective.X
        reach = np.minimum(
            0.2 * np.linalg.norm(X[list(rivals)] - self.centre, axis=1), 0.05 * np.sqrt(self.dims)
        )
        self._surround()
        tolerance, patience = precision * self.domain.spread(), 10 + 4 * self.dims
        # A search that starts on a known minimum has less reason to expect a gain.
        idle, quiet = patience // 2 if self.best in rivals else 0, 0
        while quiet < 3 and idle < patience and not self._follows(rivals, reach):
            before = self.best
            promise = self.advance(outcome)
            if promise is None:
                return
            y, violation = self.objective.y, self.objective.violation
            lag = max((y[self.best] - y[row] for row in rivals if violation[row] == 0), default=0.0)
            enough = max(tolerance, HOPELESS * lag)
            gained = y[before] - y[self.best] > enough or violation[self.best] < 0.999 * violation[before]
            idle = 0 if gained else idle + 1
            quiet = quiet + 1 if promise <= enough and not gained and violation[self.best] == 0 else 0

    def _follows(self, rivals: Sequence[int], reach: np.ndarray) -> bool:
        near = np.linalg.norm(self.objective.X[list(rivals)] - self.centre, axis=1) < reach
        return self.objective.best([self.best, *compress(rivals, near)]) != self.best

    def advance(self, outcome: Outcome) -> float | None:
        """Make one call, and return the gain that it promised. None if there is nothing new to call."""
        objective, before, started = self.objective, self.best, time.perf_counter()
        process = self._fit()
        outcome.fit_seconds += time.perf_counter() - started
        if self.kernel.curvature.any():
            outcome.metrics["rho"] = process.rho
        whiten = self.kernel.whiten / self.radius
        good, failed = (objective.X[self._nearest(ok)] - self.centre for ok in (True, False))
        walls = fences(good, failed, whiten)
        point, promise = Step(self.domain, process, whiten, objective.margins[before], walls).choose()
        if point is None:
            return None
        length = float(np.linalg.norm((point - self.centre) @ whiten))
        was_infeasible = objective.violation[before] > 0
        self._call(point[None])
        if self.best == before:
            # One miss says little in many dimensions, and it has taught the model something.
            self.radius *= np.clip(2 * length, 0.5, 1) * 0.5 ** (1 / self.dims)
        elif objective.y[before] - objective.y[self.best] > 0.2 * promise or promise <= 0 or was_infeasible:
            self.radius *= max(2 * length, 0.7)
        else:
            self.radius *= max(length, 0.8)
        self.radius = min(self.radius, 2 * np.sqrt(self.dims))
        return promise

    def _surround(self) -> None:
        """One batch along the directions that the points nearby do not span."""
        if len(self.rows) > 2 * self.dims + 2:
            return
        whiten = self.kernel.whiten / self.radius
        Z = (self.objective.X[self.rows] - self.centre) @ whiten
        Z = Z[np.linalg.norm(Z, axis=1) < 3]
        sizes, axes = np.linalg.eigh(Z.T @ Z)
        # Rounding noise would decide the axes of a null space, so they are turned at random.
        unseen = axes[:, sizes < 1e-2]
        turned = np.linalg.qr(unseen @ unseen.T @ self.domain.rng.normal(size=unseen.shape))[0]
        steps = turned.T @ np.linalg.inv(whiten)
        ahead, behind = (np.maximum(np.abs(self.centre + way * steps) - 1, 0).sum(1) for way in (1, -1))
        way = np.where(ahead <= behind, 1, -1)
        self._call(self.centre + way[:, None] * steps)

    def _call(self, U: np.ndarray) -> None:
        rows = self.domain.call(U)
        self.rows += rows
        self.best = self.objective.best([self.best, *rows])

    def _nearest(self, succeeded: bool) -> np.ndarray:
        rows = np.array(self.rows)
        rows = rows[self.objective.succeeded[rows] == succeeded]
        distances = np.linalg.norm((self.objective.X[rows] - self.centre) @ self.kernel.whiten, axis=1)
        return rows[np.argsort(distances, kind="stable")[: self.window]]

    def _fit(self) -> Process:
        objective, rows = self.objective, self._nearest(succeeded=True)
        outputs = np.column_stack([objective.y, objective.margins])
        data = self.kernel, self.centre, objective.X[rows], outputs[rows] - outputs[self.best]
        process = Process(*data)
        if len(rows) > self.dims + 2:
            process.learn()
            process = Process(*data)
            process.learn()
        return process
