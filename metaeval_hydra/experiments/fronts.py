"""The fronts of one run with several objectives."""

import json
from dataclasses import dataclass
from typing import Self

import numpy as np

from metaeval_hydra.core.history import History
from metaeval_hydra.optimisers.optimiser import Search
from metaeval_hydra.problems.hypervolume import Hypervolume, nondominated
from metaeval_hydra.problems.problem import Problem

FILE = "fronts.json"
MAX_STORED = 400  # points of the true front, which a run keeps for pictures alone

_ARRAYS = ("signs", "true", "predicted", "found", "design")


@dataclass
class Fronts:
    """Each front has a row for each point and a column for each of `targets`, in the problem's units.

    Attributes:
        targets: the names of the objectives.
        signs: 1 for one that is minimised, and -1 for one that is maximised.
        true: the true front. It is empty if that is not known.
        predicted: what the models expected at the points found. It is empty unless they were searched.
        found: the true values at those of the points found that meet the limits. Some may be dominated.
        design: the front of the design.
        scale: the hypervolume of the true front, or else of the front of all the run's calls.
        has_design: False for an optimiser that began with none.
    """

    targets: list[str]
    signs: np.ndarray
    true: np.ndarray
    predicted: np.ndarray
    found: np.ndarray
    design: np.ndarray
    scale: Hypervolume | None = None
    has_design: bool = True

    @classmethod
    def of(cls, problem: Problem, true: History, design: History, search: Search) -> Self:
        """`true` has the full calls without their noise, and `design` the first of them as they were seen."""
        targets = [target.output for target in problem.task.targets]
        signs, rows = (
            np.array([target.sign for target in problem.task.targets]),
            np.array(search.reported, int),
        )
        none = np.empty((0, len(targets)))
        fronts = [
            none if problem.front is None else problem.front,
            none if search.predicted is None else search.predicted,
            true.objectives[rows[true.violation[rows] == 0]],
            true.objectives[design.front()] if len(search.design.full) else none,
        ]
        whole = true.objectives[true.front()] if problem.front is None else problem.front
        scale = Hypervolume.of(whole, true.objectives[true.done]) if len(whole) else None
        known, predicted, found, sampled = (signs * front for front in fronts)
        return cls(targets, signs, known, predicted, found, sampled, scale, bool(len(search.design)))

    def metrics(self) -> dict[str, float]:
        measured = {"front_size": float(len(nondominated(self.signs * self.found)))}
        if self.scale is None:
            return measured
        found, design = (self.scale.missed(self.signs * front) for front in (self.found, self.design))
        design = design if self.has_design else np.nan
        of_true = {"delta_hv": found, "delta_hv_best_sample": design} if len(self.true) else {}
        return measured | of_true | {"gain": design - found}

    def dumps(self) -> bytes:
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays["true"] = self.true[np.random.default_rng(0).permutation(len(self.true))[:MAX_STORED]]
        return json.dumps({"targets": self.targets} | {k: v.tolist() for k, v in arrays.items()}).encode()

    @classmethod
    def loads(cls, content: bytes) -> Self:
        stored = json.loads(content)
        true, predicted, found, design = (
            np.reshape(stored[name], (-1, len(stored["targets"]))) for name in _ARRAYS[1:]
        )
        return cls(stored["targets"], np.array(stored["signs"]), true, predicted, found, design)
