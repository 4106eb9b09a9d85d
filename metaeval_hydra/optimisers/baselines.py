"""Random search, and pycma's own CMA-ES and lq-CMA-ES, restarted with a doubled population."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
lazy from cma import CMAEvolutionStrategy
lazy from cma.fitness_models import SurrogatePopulation

from metaeval_hydra.core.errors import number
from metaeval_hydra.core.history import History
from metaeval_hydra.optimisers.callback import Observe, steps_of
from metaeval_hydra.optimisers.optimiser import Optimiser, Search, Steps
lazy from metaeval_hydra.optimisers.strategy import quiet_options, usual_population


class RandomSearch(Optimiser):
    takes_several = True

    def design_size(self, dims: int) -> int:
        return 0

    def steps(self, search: Search) -> Steps:
        yield History.asked(search.task, search.task.space.draw(search.budget, search.rng))


@dataclass
class PlainCMA(Optimiser):
    sigma: float = 0.4

    def __post_init__(self) -> None:
        number("optimiser.sigma", self.sigma, 1e-9, 0.6)

    def steps(self, search: Search) -> Steps:
        fitness, dims = _fitness(search.design), search.task.space.dims
        for strategy in self._restarts(search):
            while not strategy.stop():
                X = strategy.ask()
                told = yield search.calls(np.array(X)[:, :dims])
                strategy.tell(X, fitness(told).tolist())

    def _restarts(self, search: Search) -> Iterator[CMAEvolutionStrategy]:
        # pycma does not support one dimension, so there it gets a second that has no effect.
        dims = max(2, search.task.space.dims)
        start = np.resize(search.design.U[search.design.best()], dims)
        for restarts in count():
            population = usual_population(dims) * 2 ** min(restarts, 8)
            options = {"bounds": [-1, 1], "popsize": population} | quiet_options(search.rng)
            yield CMAEvolutionStrategy(start, self.sigma, options)
            start = search.rng.uniform(-1, 1, dims)


class LinearQuadraticCMA(PlainCMA):
    def steps(self, search: Search) -> Steps:
        fitness, dims = _fitness(search.design), search.task.space.dims

        def minimise(observe: Observe) -> None:
            def value(x: np.ndarray) -> float:
                return float(fitness(observe(search.calls(np.asarray(x)[None, :dims])))[0])

            for strategy in self._restarts(search):
                screened = SurrogatePopulation(value)
                while not strategy.stop():
                    X = strategy.ask()
                    strategy.tell(X, screened(X))
                    strategy.inject([screened.model.xopt])

        return steps_of(minimise)


def _fitness(design: History) -> Callable[[History], np.ndarray]:
    """On the design's scale, since pycma's tolerances are absolute. It also needs finite values."""
    values = design.y[design.done]
    best, worst, scale = values.min(), values.max(), values.std() or 1.0

    def fitness(told: History) -> np.ndarray:
        violation = np.where(told.done, np.minimum(design.excess(told.margins), 10), 10)
        return (np.where(violation > 0, worst + scale * (1 + violation), told.y) - best) / scale

    return fitness
