"""A trust-region search of one basin."""

import numpy as np

from metaeval_hydra.optimisers.adaptive.domain import Domain
from metaeval_hydra.optimisers.adaptive.process import T, Kernel, Process
from metaeval_hydra.optimisers.adaptive.step import Step

MAX_WINDOW = 200  # a fit's time grows as the cube of this


class Search:
    """Starts from the best of the archive's `rows`, and models those and its own calls."""

    def __init__(
        self, domain: Domain, rows: list[int], radius: float, curvature: np.ndarray | None = None
    ) -> None:
        self.domain, self.objective, self.rows, self.radius = domain, domain.objective, list(rows), radius
        dims = domain.dims
        self.curvature = np.zeros((dims, dims)) if curvature is None else curvature
        self.kernel = Kernel(_whitening(self.curvature), T["ell"])
        self.window = min(
            int(T["win"] * ((dims + 1) * (dims + 2) // 2 + 4 * dims + 2)), max(MAX_WINDOW, 3 * dims)
        )
        self.best = int(domain.ranked(rows)[0])
        self.rho = 0.0

    @property
    def centre(self) -> np.ndarray:
        return self.objective.X[self.best]

    def run(self, tolerance: float, rival: int | None = None) -> None:
        """Go on until steps promise less than `tolerance`, or far too little to beat the row `rival`."""
        self._surround()
        y, idle, quiet = self.objective.y, 0, 0
        while quiet < 2 and idle < 12 + 4 * self.domain.dims:
            before = self.best
            gain = self._advance()
            if gain is None:
                return
            y, violation = self.objective.y, self.objective.violation
            enough = tolerance
            if rival is not None and violation[rival] == 0:
                enough = max(tolerance, 3e-3 * (y[self.best] - y[rival]))
            gained = y[before] - y[self.best] > enough or violation[self.best] < 0.999 * violation[before]
            idle = 0 if gained else idle + 1
            quiet = quiet + 1 if gain <= enough and not gained and violation[self.best] == 0 else 0

    def _surround(self) -> None:
        """One batch along the directions that the points so far do not span."""
        whiten = self.kernel.whiten / self.radius
        Z = (self.objective.X[self.rows] - self.centre) @ whiten
        _, sizes, axes = np.linalg.svd(Z[np.linalg.norm(Z, axis=1) < 3].T @ Z[np.linalg.norm(Z, axis=1) < 3])
        if len(self.rows) > 2 * len(Z.T) + 2 or not (sizes < 1e-2).any():
            return
        steps = axes[sizes < 1e-2] @ np.linalg.inv(whiten)
        outside = [np.maximum(np.abs(self.centre + way * steps) - 1, 0).sum(1) for way in (1, -1)]
        self._call(self.centre + np.where(outside[0] <= outside[1], 1, -1)[:, None] * steps)

    def _call(self, U: np.ndarray) -> None:
        rows = self.domain.call(U)
        self.rows += rows
        self.best = int(self.domain.ranked([self.best, *rows])[0])

    def _advance(self) -> float | None:
        """Make one call, and return the gain that it promised. None if there is nothing new to call."""
        process, before = self._fit(), self.best
        whiten = self.kernel.whiten
        step = Step(
            self.domain, process, whiten / self.radius, self.objective.margins[before], self._fences()
        )
        point, gain = step.choose()
        if point is None:
            return None
        length = float(np.linalg.norm((point - self.centre) @ whiten))
        self._call(point[None])
        if self.best != before:
            self.radius = (
                max(2 * length, 0.7 * self.radius)
                if self.objective.y[before] - self.objective.y[self.best] > 0.2 * gain or gain <= 0
                else max(length, 0.8 * self.radius)
            )
        else:
            self.radius = min(self.radius, max(2 * length, self.radius / 2)) * 0.5 ** (
                T["shrink"] / self.domain.dims
            )
        self.radius = min(self.radius, 2 * np.sqrt(self.domain.dims))
        return gain

    def _nearest(self, succeeded: bool) -> np.ndarray:
        rows = np.array(self.rows)
        rows = rows[self.objective.succeeded[rows] == succeeded]
        distances = np.linalg.norm((self.objective.X[rows] - self.centre) @ self.kernel.whiten, axis=1)
        return rows[np.argsort(distances, kind="stable")[: self.window]]

    def _fit(self) -> Process:
        objective, rows = self.objective, self._nearest(succeeded=True)
        outputs = np.column_stack([objective.y, objective.margins])
        data = self.centre, objective.X[rows], outputs[rows] - outputs[self.best], self.curvature
        process = Process(self.kernel, *data)
        if len(rows) > self.domain.dims + 2:
            for _ in range(T["steps"] - 1):
                process.learn()
                process = Process(self.kernel, *data)
            process.learn()
        self.rho = process.rho
        return process

    def _fences(self) -> np.ndarray:
        """Planes halfway to the failed calls."""
        offsets = self.objective.X[self._nearest(succeeded=False)] - self.centre
        Z = offsets @ self.kernel.whiten
        normals = Z @ self.kernel.whiten.T / (Z * Z).sum(1)[:, None]
        return np.column_stack([normals, np.full(len(Z), 0.5)])


def _whitening(curvature: np.ndarray) -> np.ndarray:
    values, axes = np.linalg.eigh(curvature)
    if not values.any():
        return axes
    sizes = np.sqrt(np.abs(values) / np.abs(values).max() + T["floor"])
    return axes * sizes / np.exp(np.log(sizes).mean())
