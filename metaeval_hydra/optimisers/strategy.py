"""pycma's CMA-ES, asked and told a whole population at a time, on [-1, 1]^d."""

import math
from typing import Any

import numpy as np
from cma import CMAEvolutionStrategy


def quiet_options(rng: np.random.Generator) -> dict[str, Any]:
    """Keep pycma from reseeding NumPy, printing, and reading or writing files."""
    return {"seed": np.nan, "randn": lambda *shape: rng.standard_normal(shape), "verbose": -10, "verb_log": 0}


def usual_population(dims: int) -> int:
    """λ = 4 + ⌊3 ln d⌋."""
    return 4 + int(3 * np.log(dims))


class Strategy(CMAEvolutionStrategy):
    """The papers' algorithm: no active update, and no mirrored samples.

    pycma's sampler, weights and step-size control do the work. Its own ask and tell spend most of their
    time on records of single points, which we do not need.
    """

    mean: np.ndarray
    pc: np.ndarray

    def __init__(self, start: np.ndarray, sigma: float, population: int, rng: np.random.Generator) -> None:
        options = {"popsize": population, "CMA_active": False, "CMA_mirrors": 0} | quiet_options(rng)
        super().__init__(start, sigma, options)
        self._weights = np.asarray(self.sp.weights.positive_weights)
        self._rates = self.sm.parameters(mueff=self.sp.weights.mueff, lam=population)

    def sample(self, count: int) -> np.ndarray:
        return self.mean + self.sigma * self.sm.sample(count)

    def select(self, X: np.ndarray, fitness: np.ndarray) -> None:
        """Equations 42 to 47 of Hansen's tutorial (2016)."""
        parents = X[fitness.argsort(kind="stable")[: len(self._weights)]]
        self.countiter += 1
        self.mean_old, self.mean = self.mean, self._weights @ parents
        steps = (parents - self.mean_old) / self.sigma
        cc, c1, cmu = self.sp.cc, self._rates["c1"], self._rates["cmu"]
        h = float(self.adapt_sigma.hsig(self))
        gain = h * math.sqrt(cc * (2 - cc) * self.sp.weights.mueff)
        self.pc = (1 - cc) * self.pc + gain * self._weights @ steps
        stalled_c1 = c1 * (1 - (1 - h) * cc * (2 - cc))
        vectors = np.concatenate([math.sqrt(c1 / stalled_c1) * self.pc[None], steps])
        self.sm.update(vectors, np.concatenate([[stalled_c1], cmu * self._weights]))
        self.sigma *= self.adapt_sigma.update2(self)
        self.sigma /= max(1.0, self.reach / 2)  # wider than the box, a search learns nothing

    @property
    def reach(self) -> float:
        """The standard deviation along the longest axis."""
        return float(self.sigma * max(self.sm.D.tolist()))

    def has_collapsed(self, tolerance: float) -> bool:
        axes = self.sm.D.tolist()
        return self.sigma * max(axes) < tolerance or max(axes) > 1e6 * min(axes)

    def repaired_fitness(self, X: np.ndarray, values: np.ndarray) -> np.ndarray:
        """`values` belong to the nearest points of the box. Outside it they are flat, so a penalty on the
        population's own scale keeps the mean within a few steps of the wall."""
        if np.abs(X).max() <= 1:
            return values
        excess = X - X.clip(-1, 1)
        ordered = np.sort(values[np.isfinite(values)])
        spread = ordered[len(ordered) // 2] - ordered[0] if len(ordered) else 0.0
        distance = (excess**2 / self.sm.variances).mean(1) / self.sigma**2
        return values + (spread or 1e-12 * np.abs(ordered[:1]).sum() or 1.0) * 0.2 * distance
