"""pymoo's NSGA-II on a function of [-1, 1]^d."""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np
lazy from pymoo.algorithms.moo.nsga2 import NSGA2
lazy from pymoo.core.problem import Problem
lazy from pymoo.core.termination import NoTermination

from metaeval_hydra.core.errors import InputError

type Score = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # objectives and violations, of rows of U


def require_pymoo(feature: str) -> None:
    if find_spec("pymoo") is None:
        raise InputError(f"{feature} needs the pymoo package: pip install pymoo")


def evolve(score: Score, start: np.ndarray, generations: int, rng: np.random.Generator) -> np.ndarray:
    """The last population, where the first is `start`. A point with a NaN loses to all others."""
    problem = Problem(start.shape[1], score(start[:1])[0].shape[1], n_ieq_constr=1, xl=-1.0, xu=1.0)
    algorithm = NSGA2(len(start), start)
    algorithm.setup(problem, termination=NoTermination(), seed=int(rng.integers(2**32)))
    for _ in range(generations):
        if (offspring := algorithm.ask()) is None:  # it can breed no point that is new
            break
        objectives, violation = score(offspring.get("X"))
        is_defined = np.isfinite(objectives).all(1) & np.isfinite(violation)
        offspring.set("F", np.nan_to_num(objectives), "G", np.where(is_defined, violation, 1e300)[:, None])
        algorithm.tell(offspring)
    return algorithm.pop.get("X")
