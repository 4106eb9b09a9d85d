"""The next point of a local search: the model's most promising one in the trust region."""

from functools import lru_cache

import numpy as np
from scipy.optimize import minimize

from metaeval_hydra.optimisers.adaptive.domain import Domain
from metaeval_hydra.optimisers.adaptive.process import Process

CANDIDATES = 40
HOPE, CAUTION = 1.0, 0.5  # standard deviations taken off the target, and added to each limit
PENALTY = 1e3  # of a broken limit against the target, each in units of its range over the region


class Step:
    """Minimise the target's lower confidence bound, subject to the limits' upper ones and to `fences`.

    The process models changes from the centre, where the limits have the `margins`. A fence is a row
    (normal, height), and keeps the offset from the centre to normal · offset ≤ height.
    """

    def __init__(
        self, domain: Domain, process: Process, whiten: np.ndarray, margins: np.ndarray, fences: np.ndarray
    ) -> None:
        self.domain, self.process, self.centre = domain, process, process.centre
        self.whiten = whiten  # maps the trust region to the unit ball
        self.base = np.append(0.0, margins)
        self.caution = np.append(-HOPE, np.full(len(margins), CAUTION))
        self.normals, self.heights = fences[:, :-1], fences[:, -1]

    def choose(self) -> tuple[np.ndarray | None, float]:
        """The point, or None if the region holds no new one, and the most that it is likely to gain."""
        snap, continuous = self.domain.objective.snap, self.domain.continuous
        X = snap(self._scatter())
        bounds = self._bounds(X)
        self.units = np.abs(bounds - self.base).mean(0)
        self.units[self.units == 0] = 1.0
        start = X[self._order(X, bounds)[0]]
        found = [snap(self._descend(start, np.ones_like(continuous))[None])[0]]
        if continuous.any() and not continuous.all():
            # Rounding undoes the balance between the inputs, so the continuous ones move again.
            found += [self._descend(x, continuous) for x in (found[0], self.centre)]
        X = np.vstack([snap(np.array(found)), X])
        bounds = self._bounds(X)
        order = self._order(X, bounds)
        promise = self.process.predict(self.centre[None])[0][0, 0] - bounds[order[0], 0]
        return self.domain.first_fresh(X[order]), float(promise)

    def _scatter(self) -> np.ndarray:
        rng = self.domain.rng
        Z = rng.normal(size=(CANDIDATES, len(self.centre)))
        Z *= (np.geomspace(0.03, 1, CANDIDATES) / np.linalg.norm(Z, axis=1))[:, None]
        return self.centre + Z @ np.linalg.inv(self.whiten)

    def _bounds(self, X: np.ndarray) -> np.ndarray:
        mean, spread = self.process.predict(X)
        return self.base + mean + self.caution * spread

    def _order(self, X: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        scaled = bounds / self.units
        fenced = ((X - self.centre) @ self.normals.T > self.heights + 1e-6).any(1)
        return np.lexsort((scaled[:, 0] + PENALTY * scaled[:, 1:].max(1, initial=0), fenced))

    def _descend(self, start: np.ndarray, free: np.ndarray) -> np.ndarray:
        """SLSQP on the free inputs, in whitened coordinates. The last variable is the limits' slack."""
        left, sizes, _ = np.linalg.svd(self.whiten[free], full_matrices=False)
        basis = np.zeros((len(start), free.sum() + 1))
        basis[free, :-1] = left / sizes
        slack = np.eye(basis.shape[1])[-1]
        to_ball, ball_start = self.whiten.T @ basis, (start - self.centre) @ self.whiten
        reach = max(1.0, ball_start @ ball_start)
        walls = np.vstack([basis[free], -basis[free], self.normals @ basis, -slack])
        room = np.concatenate(
            [1 - start[free], 1 + start[free], self.heights - self.normals @ (start - self.centre), [0]]
        )
        norms = np.linalg.norm(walls, axis=1)
        near = (room <= 2 * np.sqrt(reach) * norms) & (norms > 0)
        walls, room = walls[near] / norms[near, None], room[near] / norms[near]

        @lru_cache(1)
        def model(key: bytes) -> tuple[np.ndarray, np.ndarray]:
            values, jacobian = self.process.bound(start + basis @ np.frombuffer(key), self.caution)
            return (self.base + values) / self.units, jacobian @ basis / self.units[:, None]

        def cost(v: np.ndarray) -> float:
            return model(v.tobytes())[0][0] + v[-1]

        def spare(v: np.ndarray) -> np.ndarray:
            z = ball_start + to_ball @ v
            limits = v[-1] / PENALTY - model(v.tobytes())[0][1:]
            return np.concatenate([[reach - z @ z], room - walls @ v, limits])

        def spare_jacobian(v: np.ndarray) -> np.ndarray:
            limits = slack / PENALTY - model(v.tobytes())[1][1:]
            return np.vstack([-2 * (ball_start + to_ball @ v) @ to_ball, -walls, limits])

        first = slack * PENALTY * model((0 * slack).tobytes())[0][1:].max(initial=0)
        v = minimize(
            cost,
            first,
            jac=lambda v: model(v.tobytes())[1][0] + slack,
            method="SLSQP",
            constraints={"type": "ineq", "fun": spare, "jac": spare_jacobian},
            options={"maxiter": 30, "ftol": 1e-6},
        ).x
        z = ball_start + to_ball @ v
        if not z @ z < 1.5 * reach:
            return start
        x = start + basis @ v
        return np.where(np.abs(x) > 1 - 1e-9, np.sign(x), x)
