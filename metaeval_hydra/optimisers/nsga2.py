"""Paper 1's search for a front: NSGA-II on fitted surrogates, and a true call at each point that it finds."""

from dataclasses import dataclass

import numpy as np
lazy from moocore import pareto_rank

from metaeval_hydra.core.errors import whole
from metaeval_hydra.core.history import History
from metaeval_hydra.optimisers.optimiser import Optimiser, Search, Steps, signs, training_data
from metaeval_hydra.optimisers.screen import nearness_to_failures
from metaeval_hydra.problems.evolution import evolve, require_pymoo
from metaeval_hydra.problems.hypervolume import most_valuable, nondominated


@dataclass
class FrontSearch(Optimiser):
    generations: int = 200
    population: int = 100
    points: int = 50

    iterative = False
    uses_model = True
    takes_one, takes_several = False, True

    def __post_init__(self) -> None:
        require_pymoo("optimiser=nsga2")
        whole("optimiser.generations", self.generations, 1, 100_000)
        whole("optimiser.population", self.population, 4, 2000)
        whole("optimiser.points", self.points, 1, 2000)

    def sizes(self, dims: int, n_samples: int | None, budget: int | None) -> tuple[int, int]:
        if n_samples is None:
            n_samples = 32 * dims if budget is None else budget - min(self.points, max(1, budget // 3))
        return n_samples, n_samples + self.points if budget is None else budget

    def most_calls(self, n_samples: int, budget: int) -> int:
        return min(budget, n_samples + self.points)

    def steps(self, search: Search) -> Steps:
        design, task = search.design.full, search.task
        search.surrogate = surrogate = search.fit(*training_data(design))
        by_name = np.argsort(
            [target.output for target in task.targets]
        )  # so that their order changes nothing

        def score(U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            asked = search.calls(U)
            columns = [model.predict(asked.U) for model in surrogate.models_.values()]
            predicted = asked.told(np.column_stack(columns) * signs(task))
            violation = design.excess(predicted.margins) + nearness_to_failures(design, asked.U)
            return predicted.objectives[:, by_name], np.where(predicted.done, violation, np.inf)

        start = self._start(design, search.rng)
        U = task.space.snap(evolve(score, start, self.generations, search.rng))
        objectives, violation = score(U)
        if not len(rows := np.flatnonzero(violation == 0)):
            search.notes.append(
                "The models expect no point to meet the limits, so only the nearest is called."
            )
            rows = violation.argmin(keepdims=True)
        rows = rows[nondominated(objectives[rows])]
        count = min(self.points, search.budget - int((~design.free).sum()))
        rows = rows[most_valuable(objectives[rows], count)]
        search.predicted = objectives[rows][:, by_name.argsort()]

        # A sample stands for any point of which the models expect just the same, and needs no second call.
        expected, excess = score(design.U)
        sampled = {expected[row].tobytes(): int(row) for row in design.ranked()[::-1] if excess[row] == 0}
        places = {u.tobytes(): row for row, u in enumerate(design.U)}
        known = [places.get(U[row].tobytes(), sampled.get(objectives[row].tobytes())) for row in rows]
        new = U[rows[[row is None for row in known]]]
        search.reported = [row for row in known if row is not None] + [
            len(design) + k for k in range(len(new))
        ]
        if len(new):
            yield search.calls(new)

    def _start(self, design: History, rng: np.random.Generator) -> np.ndarray:
        """The best samples, and random points where there are too few."""
        usable = design[np.isfinite(design.violation)]
        ranks = pareto_rank(usable.objectives) if len(usable) > 1 else np.zeros(len(usable))
        best = usable.U[np.lexsort((ranks, usable.violation))]
        return np.vstack([best, design.task.space.draw(self.population, rng)])[: self.population]
