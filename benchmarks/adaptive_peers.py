"""The optimisers that benchmarks/adaptive.py compares, all stopped and charged by one meter."""

import warnings
from contextlib import suppress

import cma
import numpy as np
from scipy.optimize import minimize

from metaeval_hydra import Problem, evaluate
from metaeval_hydra.core.history import History
from metaeval_hydra.core.space import Space
from metaeval_hydra.core.task import Target, Task
from metaeval_hydra.engine import suggest
from metaeval_hydra.optimisers.strategy import quiet_options
from metaeval_hydra.problems.transforms import median_regret

TARGET = 1e-5  # of the box's median regret
BUDGET = 80  # high-fidelity calls for each dimension
SMT_ITERATIONS = 30  # each takes about a second, so its runs are cut short


class Stop(BaseException):
    """Not an Exception, which a run would take for a failed call."""


class Meter:
    """A benchmark that counts its calls, and stops the run at the target or at the budget."""

    def __init__(self, benchmark):
        self.benchmark, self.dims, self.budget = benchmark, benchmark.dims, BUDGET * benchmark.dims
        self.target = benchmark.f_opt + TARGET * median_regret(benchmark, benchmark.bounds, benchmark.f_opt)
        self.high_calls = self.low_calls = 0
        self.best = np.inf

    def high(self, x):
        self.high_calls += 1
        value = self.benchmark(x)
        self.best = min(self.best, value)
        if value <= self.target or self.high_calls >= self.budget:
            raise Stop
        return value

    def unit_high(self, u):
        return self.high(self.benchmark.from_unit(np.clip(u, -1, 1)))

    def low(self, X):
        self.low_calls += len(np.atleast_2d(X))
        return self.benchmark.low(X)


def low_minimiser(meter, rng):
    """The best of up to five descents from a sample. Only calls until its value was first seen are charged."""
    benchmark, points, values = meter.benchmark, [], []

    def low(U):
        points.extend(U)
        values.extend(benchmark.low(benchmark.from_unit(U)))
        return np.array(values[-len(U) :])

    def value_and_gradient(u):
        steps = np.where(u > 0, -1e-6, 1e-6)
        y = low(np.vstack([u, u + np.diag(steps)])) / spread
        return y[0], (y[1:] - y[0]) / steps

    sample = rng.uniform(-1, 1, (10 * meter.dims, meter.dims))
    sampled = low(sample)
    spread = np.median(sampled) - sampled.min()
    for start in sample[np.argsort(sampled)[:5]]:
        minimize(value_and_gradient, start, jac=True, bounds=[(-1, 1)] * meter.dims, options={"maxiter": 50})
    first = int(np.argmax(np.array(values) <= min(values) + TARGET * spread))
    meter.low_calls += first + 1
    return points[np.argmin(values)]


def starts(meter, rng, warm):
    """A start and a step size for each restart: the low fidelity's minimiser if `warm`, then random points."""
    if warm:
        start = low_minimiser(meter, rng)
        meter.unit_high(start)  # CMA-ES never calls its start, and COBYQA may move it off a wall
        meter.high_calls -= 1  # free unless it reaches the target, so that no peer pays for it twice
        yield start, 0.1
    while True:
        yield rng.uniform(-1, 1, meter.dims), 0.5


def cobyqa(meter, seed, warm):
    for start, size in starts(meter, np.random.default_rng(seed), warm):
        options = {"initial_tr_radius": size, "final_tr_radius": 1e-5}
        minimize(meter.unit_high, start, method="COBYQA", bounds=[(-1, 1)] * meter.dims, options=options)


def lq_cma(meter, seed, warm):
    rng = np.random.default_rng(seed)
    options = {"bounds": [-1, 1]} | quiet_options(rng)
    for restart, (start, size) in enumerate(starts(meter, rng, warm)):
        population = (4 + int(3 * np.log(meter.dims))) * 2**restart
        cma.fmin_lq_surr2(meter.unit_high, start, 0.8 * size, options | {"popsize": population})


def smt_optim(meter, seed):
    """Its multi-fidelity method on its own defaults, with a low fidelity that costs 0.01."""
    from smt_optim import minimize as smt_minimize

    functions = [lambda x: meter.low(np.ravel(x)), lambda x: meter.high(np.ravel(x))]
    settings = {"seed": seed, "results_dir": None}
    smt_minimize(
        functions,
        meter.benchmark.bounds,
        costs=[0.01, 1],
        max_iter=SMT_ITERATIONS,
        driver_kwargs=settings,
        verbose=False,
    )


def csa_cma(meter, seed):
    problem = Problem(meter.high, meter.benchmark.bounds, meter.low, 0.01)
    evaluate(problem, budget=meter.budget, seed=seed, optimiser="csa_cma", model="rbf")


def adaptive(meter, seed, low_cost):
    """With no low fidelity if `low_cost` is None."""
    low = frozendict() if low_cost is None else frozendict(low=low_cost)
    history = History.asked(Task(Space.box(meter.benchmark.bounds), (Target("f"),), low=low))
    while True:
        asked = suggest(history, seed)
        call = meter.low if asked.fidelity[0] else meter.high
        history += asked.told(call(history.task.space.from_unit(asked.U[0])))


PEERS = {
    "lq_cma": lambda meter, seed: lq_cma(meter, seed, warm=False),
    "lq_cma from f_l": lambda meter, seed: lq_cma(meter, seed, warm=True),
    "COBYQA": lambda meter, seed: cobyqa(meter, seed, warm=False),
    "COBYQA from f_l": lambda meter, seed: cobyqa(meter, seed, warm=True),
    "csa_cma": csa_cma,
    "smt-optim": smt_optim,
}


def measure(method, benchmark, seed, low_cost):
    """The best regret over the target's, and the calls of each fidelity. Only `adaptive` reads `low_cost`."""
    meter = Meter(benchmark)
    with suppress(Stop), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if method == "adaptive":
            adaptive(meter, seed, low_cost)
        else:
            PEERS[method](meter, seed)
    regret = (meter.best - benchmark.f_opt) / (meter.target - benchmark.f_opt)
    return float(regret), meter.high_calls, meter.low_calls
