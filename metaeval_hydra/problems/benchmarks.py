"""Built-in problems, made from the settings in conf/benchmark."""

from collections.abc import Callable
from functools import wraps
from importlib.util import find_spec
from typing import Any

import numpy as np
lazy import ioh

from metaeval_hydra.core.errors import CombinationError, InputError, flag, number, one_of, whole
from metaeval_hydra.core.parsing import MAX_TARGETS
from metaeval_hydra.core.seeds import stream
from metaeval_hydra.core.space import MAX_DIMS, from_unit
from metaeval_hydra.problems import formulas, pymoo_suite, transforms
from metaeval_hydra.problems.benchmark import Benchmark
from metaeval_hydra.problems.evolution import require_pymoo

DEFAULT_DIMS = 2


_KINDS: dict[str, Callable[..., Benchmark]] = {}


def rebuild(recipe: dict[str, Any]) -> Benchmark:
    settings = dict(recipe)
    kind, noise = settings.pop("kind"), settings.pop("noise", 0.0)
    return _KINDS[kind](**settings).with_noise(noise)


def _kind(build: Callable[..., Benchmark]) -> Callable[..., Benchmark]:
    """Logged models hold the function's name as their recipe's kind, so it cannot be renamed."""

    @wraps(build)
    def remembering(**settings: Any) -> Benchmark:
        benchmark = build(**settings)
        benchmark.recipe = {"kind": build.__name__, **settings}
        return benchmark

    _KINDS[build.__name__] = remembering
    return remembering


@_kind
def scalable(
    *,
    formula: str,
    box: list[float],
    optimum: float | None,
    f_range: float,
    dims: int | None = None,
    min_dims: int = 1,
    confine: bool = False,
    shift: bool = False,
    rotate: bool = False,
    instance: int = 0,
    low_quality: float = 1.0,
    low_cost: float = 0.01,
) -> Benchmark:
    """One of paper 1's. `optimum` is every coordinate of the optimum, or None for a linear formula."""
    dims = _dims(formula, dims, min_dims)
    f, bounds = _formula(formula), np.tile(np.array(box, dtype=float), (dims, 1))
    shift, rotate = flag("benchmark.shift", shift), flag("benchmark.rotate", rotate)
    names = formula, dims, whole("benchmark.instance", instance, 0)
    turn = transforms.rotation(dims, stream("rotation", *names)) if rotate else np.eye(dims)
    if optimum is None:
        # A shift would only add a constant. The optimum is a face, or a corner once rotated.
        f = transforms.moved(f, np.zeros(dims), np.zeros(dims), turn)
        slope = f(np.eye(dims))
        x_opt = np.select([slope > 0, slope < 0], list(bounds.T), np.nan)
    else:
        x_opt = old = np.full(dims, float(optimum))
        if shift:
            x_opt = from_unit(stream("shift", *names).uniform(-0.8, 0.8, dims), bounds)
        if shift or rotate:
            f = transforms.moved(transforms.confined(f, bounds, f_range) if confine else f, old, x_opt, turn)
    f_opt = float(f(np.nan_to_num(x_opt)[None])[0])
    low = transforms.synthetic_low(f, bounds, x_opt, f_opt, _quality(low_quality), stream("low", *names))
    return Benchmark(f, bounds, low, low_cost, x_opt, f_opt, f_range=f_range)


@_kind
def fixed(
    *,
    formula: str,
    bounds: list[list[float]],
    optima: list[list[float | None]],
    f_range: float,
    dims: int | None = None,
    shift: bool = False,
    rotate: bool = False,
    low_cost: float = 0.01,
) -> Benchmark:
    """One of paper 2's, with its published low fidelity."""
    if dims is not None and whole("dims", dims, 1, MAX_DIMS) != len(bounds):
        raise CombinationError(f"This benchmark has {len(bounds)} dimensions, not {dims}. Leave dims out.")
    if shift or rotate:
        raise CombinationError("A fixed-size benchmark cannot be shifted or rotated. Choose a scalable one.")
    f, x_opt = _formula(formula), np.array(optima, dtype=float)
    f_opt = float(f(np.nan_to_num(x_opt)).min())
    return Benchmark(f, bounds, _formula(f"{formula}_low"), low_cost, x_opt, f_opt, f_range=f_range)


@_kind
def bbob(
    *,
    function: int,
    dims: int | None = None,
    instance: int = 0,
    low_quality: float = 1.0,
    low_cost: float = 0.01,
) -> Benchmark:
    """A function of the BBOB suite. Its range is its largest regret on a fixed set of points."""
    if not find_spec("ioh"):
        raise InputError("BBOB needs the ioh package: pip install ioh")
    function, dims = whole("benchmark.function", function, 1, 24), _dims("BBOB", dims, 2)
    source = ioh.get_problem(function, whole("benchmark.instance", instance, 0, 2**31 - 1), dims)
    bounds, x_opt, f_opt = np.tile([-5.0, 5.0], (dims, 1)), np.array(source.optimum.x), source.optimum.y

    def f(X: np.ndarray) -> np.ndarray:
        return np.array(source(X.tolist()) if len(X) else [], dtype=float)

    rng = stream("low", function, dims, instance)
    low = transforms.synthetic_low(f, bounds, x_opt, f_opt, _quality(low_quality), rng)
    f_range = f(from_unit(transforms.spread_points(dims), bounds)).max() - f_opt
    return Benchmark(f, bounds, low, low_cost, x_opt, f_opt, f_range=f_range)


@_kind
def pymoo(
    *, function: str, dims: int | None = None, objectives: int | None = None, difficulty: int | None = None
) -> Benchmark:
    """One of pymoo's problems, by the name that its `get_problem` takes."""
    require_pymoo("benchmark=suite/pymoo")
    return pymoo_suite.benchmark(
        str(function).lower(),
        None if dims is None else whole("dims", dims, 1, MAX_DIMS),
        None if objectives is None else whole("benchmark.objectives", objectives, 1, MAX_TARGETS),
        None if difficulty is None else whole("benchmark.difficulty", difficulty, 1, 16),
    )


def _formula(name: str) -> transforms.Formula:
    one_of("formula", name, vars(formulas))
    return getattr(formulas, name)


def _dims(name: str, dims: int | None, least: int) -> int:
    dims = DEFAULT_DIMS if dims is None else whole("dims", dims, 1, MAX_DIMS)
    if dims < least:
        raise CombinationError(f"{name} needs at least {least} dimensions. Use dims={least} or more.")
    return dims


def _quality(value: float) -> float:
    return number("benchmark.low_quality", value, -1, 1)
