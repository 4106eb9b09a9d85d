"""pymoo's test problems as benchmarks. Nothing here lets pymoo download a front."""

import inspect
import re
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
lazy from pymoo.problems import get_problem
lazy from pymoo.util.reference_direction import das_dennis

from metaeval_hydra.core.errors import CombinationError, InputError
from metaeval_hydra.core.history import History
from metaeval_hydra.core.seeds import stream
from metaeval_hydra.core.space import Space, from_unit
from metaeval_hydra.problems.benchmark import Benchmark
from metaeval_hydra.problems.evolution import evolve
from metaeval_hydra.problems.hypervolume import nondominated
from metaeval_hydra.problems.transforms import spread_points

POPULATION, GENERATIONS = 100, 400  # of the search that stands in for a formula
FRONT_POINTS = 1000

# pymoo has the whole front of these as a formula. It would fetch the others, or draw them without a seed.
_BY_FORMULA = re.compile(r"zdt\d|(convex_|s|d?c\d)?dtlz[1-4](\^-1)?|bnh|mw([1-468]|12)|df(\d|1[0-3])")
_PARTITIONS = {2: 999, 3: 43, 4: 16}  # by objectives: about FRONT_POINTS directions
_NEEDS = {"knp": "a knapsack's weights and profits", "modact": "the modact package and a function of it"}


class Pymoo(Benchmark):
    """`settings` are the arguments of pymoo's class."""

    def __init__(self, name: str, settings: frozendict[str, int]) -> None:
        self._identity, self._source = (name, settings), _source(name, settings)
        source = self._source
        bounds = np.column_stack(source.bounds())
        counts = {"inequalities": source.n_ieq_constr, "equalities": source.n_eq_constr}
        optimum = self._optimum(bounds) if source.n_obj == 1 else {}
        super().__init__(self._evaluated, bounds, objectives=source.n_obj, **counts, **optimum)
        if name == "zdt5":  # its inputs are bits, though pymoo calls them real
            space = Space(tuple(replace(each, integer=True) for each in self.space.inputs))
            self._describe(replace(self.task, space=space), None, None, 1.0)

    def _evaluated(self, X: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):  # some divide by 0 on a wall, which is a failed call
            return np.hstack(self._source.evaluate(X, return_values_of=["F", "G", "H"]))

    def _optimum(self, bounds: np.ndarray) -> dict[str, Any]:
        try:
            x_opt, f_opt = self._source.pareto_set(), self._source.pareto_front().item()
        except Exception:  # it is known for another number of inputs
            return {}
        values = self._evaluated(from_unit(spread_points(len(bounds)), bounds))[:, 0]
        f_range = np.abs(values[np.isfinite(values)] - f_opt).max()
        return {"x_opt": np.clip(x_opt, *bounds.T), "f_opt": f_opt, "f_range": f_range}

    @cached_property
    def front(self) -> np.ndarray | None:  # type: ignore[override]
        return _front(*self._identity) if self.has_several else None

    @property
    def front_note(self) -> str:  # type: ignore[override]
        if _BY_FORMULA.fullmatch(self._identity[0]):
            return ""
        opening = "pymoo has no formula for this front"
        search = f"a seeded search of {POPULATION * GENERATIONS:,} calls"
        if self.front is None:
            return f"{opening}, and {search} met the limits nowhere. So there is no delta_hv."
        return f"{opening}, so delta_hv is measured against the front of {search}."


def benchmark(name: str, dims: int | None, objectives: int | None, difficulty: int | None) -> Pymoo:
    """A size that is left out is pymoo's own."""
    if name in _NEEDS:
        raise InputError(f"pymoo's {name} needs {_NEEDS[name]}. Make it a benchmark of your own.")
    settings = {"n_var": 10, "n_obj": 2} if name.startswith("wfg") else {}
    if re.fullmatch(r"dascmop\d", name):
        settings = {"difficulty": difficulty or 1}
    elif difficulty is not None:
        raise CombinationError("Only dascmop1 to dascmop9 have a difficulty. Leave benchmark.difficulty out.")
    try:
        usual = _source(name, frozendict(settings))
    except Exception as error:
        raise InputError(
            f"pymoo cannot make the problem '{name}': {error} Use a name that its get_problem takes, such as "
            "zdt1, dtlz2, welded_beam or g6."
        ) from None
    sizes = {"n_var": dims or usual.n_var, "n_obj": objectives or usual.n_obj}
    settings |= {key: size for key, size in sizes.items() if size != getattr(usual, key)}
    if not _has_sizes(name, frozendict(settings), sizes):
        raise CombinationError(
            f"pymoo's {name} has {usual.n_var} dimensions and {usual.n_obj} objective{'s' * (usual.n_obj > 1)}, "
            f"and cannot have {sizes['n_var']} and {sizes['n_obj']}. Leave dims and benchmark.objectives out."
        )
    return Pymoo(name, frozendict(settings))


def _source(name: str, settings: frozendict[str, int]) -> Any:
    if "difficulty" in settings:  # its keyword differs from one problem to the next
        rest = {key: value for key, value in settings.items() if key != "difficulty"}
        return get_problem(name, settings["difficulty"], **rest)
    return get_problem(name, **settings)


def _has_sizes(name: str, settings: frozendict[str, int], sizes: dict[str, int]) -> bool:
    """pymoo refuses a size in many ways, or takes it and fails later."""
    try:
        source = _source(name, settings)
        with np.errstate(all="ignore"):
            values = source.evaluate(0.6 * source.xl + 0.4 * source.xu, return_values_of=["F"])
    except Exception:
        return False
    is_sized = all(getattr(source, key) == size for key, size in sizes.items())
    return is_sized and source.n_var >= source.n_obj and bool(np.isfinite(values).all())


@cache  # for all the runs of a process
def _front(name: str, settings: frozendict[str, int]) -> np.ndarray | None:
    if _BY_FORMULA.fullmatch(name):
        points = _by_formula(_source(name, settings), 31 if name == "zdt5" else FRONT_POINTS)
    else:
        points = _by_search(Pymoo(name, settings), stream("front", name))
    points = points[np.isfinite(points).all(1)]
    return points[nondominated(points)] if len(points) else None


def _by_formula(source: Any, count: int) -> np.ndarray:
    """Denser than pymoo's usual hundred points, whose hypervolume falls short of the front's."""
    taken = inspect.signature(source._calc_pareto_front).parameters
    with np.errstate(all="ignore"):
        for key in taken.keys() & {"n_points", "n_pareto_points"}:
            return source.pareto_front(**{key: count})
        return source.pareto_front(das_dennis(_PARTITIONS[source.n_obj], source.n_obj))


def _by_search(problem: Pymoo, rng: np.random.Generator) -> np.ndarray:
    """Every call of the search that met the limits."""
    met = []

    def score(U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        told = problem.observe(History.asked(problem.task, U))
        met.append(told.objectives[told.violation == 0])
        return told.objectives, np.maximum(told.margins, 0).sum(1)

    evolve(score, problem.space.draw(POPULATION, rng), GENERATIONS, rng)
    return np.vstack(met)
