"""pycma's own CMA-ES and lq-CMA-ES on the true function, restarted with a doubled population."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np

from metaeval_hydra.core.errors import number
from metaeval_hydra.optimisers.objective import Objective
from metaeval_hydra.optimisers.optimiser import Optimiser, Outcome
from metaeval_hydra.optimisers.pycma import CMAEvolutionStrategy, SurrogatePopulation, quiet_options
from metaeval_hydra.optimisers.strategy import usual_population
from metaeval_hydra.surrogates import Surrogate

type Fitness = Callable[[np.ndarray], np.ndarray]


@dataclass
class PlainCMA(Optimiser):
    sigma: float = 0.4

    def __post_init__(self) -> None:
        number("optimiser.sigma", self.sigma, 1e-9, 0.6)

    def run(self, objective: Objective, model: Surrogate, rng: np.random.Generator, outcome: Outcome) -> None:
        design = objective.y[objective.succeeded]
        best, worst, scale = design.min(), design.max(), design.std() or 1.0

        def fitness(X: np.ndarray) -> np.ndarray:
            # pycma's tolerances are absolute, and it needs finite values.
            values = objective.high(np.atleast_2d(X)[:, : objective.dims])
            violation = np.minimum(objective.violation[-len(values) :], 10)
            return (np.where(violation > 0, worst + scale * (1 + violation), values) - best) / scale

        # pycma does not support one dimension, so there it gets a second that has no effect.
        dims = max(2, objective.dims)
        start = np.resize(objective.X[objective.best()], dims)
        for restarts in count():
            population = usual_population(dims) * 2 ** min(restarts, 8)
            options = {"bounds": [-1, 1], "popsize": population} | quiet_options(rng)
            self._descend(CMAEvolutionStrategy(start, self.sigma, options), fitness)
            start = rng.uniform(-1, 1, dims)

    def _descend(self, strategy: CMAEvolutionStrategy, fitness: Fitness) -> None:
        while not strategy.stop():
            X = strategy.ask()
            strategy.tell(X, fitness(np.array(X)).tolist())


class LinearQuadraticCMA(PlainCMA):
    def _descend(self, strategy: CMAEvolutionStrategy, fitness: Fitness) -> None:
        screened = SurrogatePopulation(lambda x: float(fitness(np.asarray(x))[0]))
        while not strategy.stop():
            X = strategy.ask()
            strategy.tell(X, screened(X))
            strategy.inject([screened.model.xopt])
