"""What the arena's problems are made of, and the long search that finds their optima."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.optimize import differential_evolution, minimize
lazy import ioh
lazy from pymoo.problems import get_problem

from metaeval_hydra.core.inputs import Input
from metaeval_hydra.core.seeds import stream

OPTIMA = Path(__file__).with_name("arena_optima.json")
TOLERANCE = 1e-6  # of a limit: local solvers reach it from the wrong side


def real(low, high):
    return Input("", low, high)


def log(low, high):
    return Input("", low, high, log=True)


def whole(low, high):
    return Input("", low, high, integer=True)


def choice(count):
    """The function gets a level's index. Entrants see text, in an order that changes with the seed."""
    return Input("", 0, count - 1, integer=True, step=1)


def is_choice(each):
    return each.step is not None


@dataclass(frozen=True)
class Model:
    """`function(*x)` gives the targets, all minimised, then an output for each upper bound in `limits`.

    A name is a family's, with a suffix after a dash for each further member.
    """

    name: str
    function: Callable
    inputs: tuple[Input, ...]
    limits: tuple[float, ...] = ()
    targets: int = 1

    def outputs(self, x, seed=0):
        return np.hstack([self.function(*x)]).ravel().astype(float)

    def optimum(self, seed):
        return np.array(stored_optima()[self.name])

    def margins(self, outputs):
        """Each as a share of its limit, and met at 0 or less."""
        limits = np.array(self.limits, dtype=float)
        return (outputs[..., self.targets :] - limits) / np.where(limits == 0, 1, np.abs(limits))

    def is_feasible(self, outputs):
        return np.isfinite(outputs).all(-1) & (self.margins(outputs) <= TOLERANCE).all(-1)


class Bbob(Model):
    """Each seed has its own shift and rotation. `function` gives the seed's instance."""

    def outputs(self, x, seed=0):
        instance = self.function(seed)
        return np.array([instance(list(x)) - instance.optimum.y])

    def optimum(self, seed):
        return np.array(self.function(seed).optimum.x)


class Bent(Model):
    """For a front that lies in the middle of the unit box: each seed moves it, and keeps its values."""

    def outputs(self, x, seed=0):
        return super().outputs(bent(np.asarray(x), signs(len(x), self.name, seed) * 0.17))


def bbob(name, number, dims):
    instance = cache(lambda seed: ioh.get_problem(number, seed + 1, dims))
    return Bbob(name, instance, (real(-5, 5),) * dims)


def pymoo(name, kind=Model, **settings):
    problem = get_problem(name.replace("-", ""), **settings)

    def function(*x):
        return np.hstack(problem.evaluate(np.array(x), return_values_of=["F", "G"]))

    inputs = tuple(map(real, problem.xl.tolist(), problem.xu.tolist(), strict=True))
    return kind(name, function, inputs, (0.0,) * problem.n_ieq_constr, problem.n_obj)


def coarsened(model, kinds):
    """The model with some real inputs, by index, held to a grid: `whole(0, n)` or `choice(n)`."""

    def function(*x):
        x = list(x)
        for k, kind in kinds.items():
            x[k] = model.inputs[k].quantile(np.array([(x[k] + 0.5) / kind.count]))[0]
        return model.function(*x)

    inputs = tuple(kinds.get(k, each) for k, each in enumerate(model.inputs))
    return replace(model, name=f"{model.name}-mixed", function=function, inputs=inputs)


def bent(shares, shifts):
    """A smooth map of [0, 1] onto itself that moves the middle by `shifts`, each within ±1/4."""
    return shares + 4 * shifts * shares * (1 - shares)


@cache
def signs(count, *names):
    return stream("arena signs", *names).choice([-1.0, 1.0], count)


@cache
def stored_optima():
    return json.loads(OPTIMA.read_text()) if OPTIMA.exists() else {}


def search(model):
    """The best point of two differential evolutions and of descents from them and from 20 random points."""
    low, high = np.array([each.span for each in model.inputs], dtype=float).T
    is_log, is_whole = np.array([(each.log, each.integer) for each in model.inputs]).T
    ratio, rng = np.where(is_log, high / np.where(is_log, low, 1), 1), stream("arena search", model.name)

    def point(shares):
        x = np.where(is_log, low * ratio**shares, low + shares * (high - low + is_whole))
        return np.clip(np.where(is_whole, np.floor(x), x), low, high)

    def outputs(shares):
        return model.outputs(point(shares))

    def rank(shares, tolerance=0.0):
        y = outputs(shares)
        excess = np.maximum(model.margins(y) - tolerance, 0).sum()
        return 1e9 * (1 + excess) if excess else y[0]

    box = [(0, 1)] * len(low)
    settings = {"popsize": 12, "maxiter": 150, "tol": 1e-5, "polish": False, "rng": rng}
    found = [differential_evolution(rank, box, **settings).x for _ in range(2)]
    size = abs(outputs(found[0])[0]) + 1e-9
    limits = [{"type": "ineq", "fun": lambda shares: -model.margins(outputs(shares))}] * bool(model.limits)
    settings = {"bounds": box, "constraints": limits, "options": {"ftol": 1e-12, "maxiter": 150}}
    for start in [*found, *rng.random((20, len(low)))]:
        with suppress(ValueError):
            found.append(minimize(lambda u: outputs(u)[0] / size, start, method="SLSQP", **settings).x)
    return point(min(found, key=lambda shares: rank(shares, TOLERANCE / 10)))


def store_optimum(model):
    """Search, unless the optimum is known or there is a front in its place."""
    optima = stored_optima()
    if model.targets == 1 and not isinstance(model, Bbob) and model.name not in optima:
        optima[model.name] = search(model).tolist()
        lines = (f"{json.dumps(name)}: {json.dumps(x)}" for name, x in sorted(optima.items()))
        OPTIMA.write_text("{\n" + ",\n".join(lines) + "\n}\n")


@dataclass(frozen=True)
class Problem:
    """A model on a track. `idle` inputs are added and have no effect. With `crashes`, a third of the box fails."""

    track: str
    model: Model
    budget: int
    idle: int = 0
    crashes: bool = False

    @property
    def name(self):
        return f"{self.track}/{self.model.name}"

    @property
    def batch(self):
        return 4 if self.track == "batch" else 1
