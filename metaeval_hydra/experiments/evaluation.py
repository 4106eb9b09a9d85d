"""One run: draw a design, cross-validate, fit, search, and score against the true optimum."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.seeds import derive, stream
from metaeval_hydra.optimisers.objective import BudgetSpent, Objective
from metaeval_hydra.optimisers.optimiser import Optimiser, Outcome
from metaeval_hydra.problems import metrics
from metaeval_hydra.problems.benchmarks import Benchmark
from metaeval_hydra.problems.problem import Observations, Problem
from metaeval_hydra.problems.samplers import Sampler
from metaeval_hydra.problems.transforms import spread_points
from metaeval_hydra.surrogates import Exact, Surrogate
from metaeval_hydra.surrogates.validation import FOLDS, cross_validate, split

MAX_ARCHIVE_FIT = 4096  # rows; past that, the final model of an archive takes the latest

type Choose = Callable[[np.ndarray, np.ndarray], Any]  # picks the regressor for some training data


@dataclass(frozen=True)
class Setup:
    problem: Problem
    model: Any
    sampler: Sampler
    optimiser: Optimiser
    n_samples: int
    budget: int
    seed: int
    grows: bool = False  # the design's size follows the budget, so it keeps a simulator's earlier designs
    known: tuple[np.ndarray, Observations] | None = None  # earlier results, in the problem's units

    def surrogate(self, model: Any = None) -> Surrogate:
        """An unfitted surrogate, seeded where the user left that open."""
        model = clone(self.model if model is None else model)
        if isinstance(model, Exact):
            model.problem = self.problem.unrecorded()
        unseeded = [k for k, v in model.get_params().items() if k.endswith("random_state") and v is None]
        model.set_params(**dict.fromkeys(unseeded, derive("model", self.seed)))
        return Surrogate(model, co=self.optimiser.needs_low)


@dataclass
class Result:
    metrics: dict[str, float]
    x_best: np.ndarray
    f_best: float
    model: Surrogate
    archive: Objective  # every call, in [-1, 1] coordinates and turned so that lower is better
    x_reported: np.ndarray  # x_best alone, or the point that each fold's model gave
    notes: list[str] = field(default_factory=list)
    tuning: Any = None


def run(setup: Setup, choose: Choose | None = None) -> Result:
    objective, outcome = designed(setup), Outcome()
    design_rows, co = len(objective.y), setup.optimiser.needs_low

    def model_for(X: np.ndarray, y: np.ndarray) -> Surrogate:
        return setup.surrogate(choose(X, y) if choose else None)

    def validate(X: np.ndarray, y: np.ndarray) -> dict[str, float]:
        if len(y) < FOLDS:
            return {}
        folds, keep = split(len(y), stream("folds", setup.seed, len(y))), setup.optimiser.per_fold
        validation = cross_validate(lambda X, y: model_for(X, y).fit(X, y), X, y, folds, keep)
        outcome.folds = validation.folds
        return validation.metrics

    design = objective.training_data(co)
    measured, model = validate(*design), model_for(*design)
    started = time.perf_counter()
    optimise(setup, objective, model, outcome)
    measured["optimise_seconds"] = time.perf_counter() - started - outcome.fit_seconds
    if outcome.surrogate is None:
        X, y = (values[-MAX_ARCHIVE_FIT:] for values in objective.training_data(co))
        outcome.surrogate = outcome.fit(model, X, y)
        if len(design[1]) < FOLDS:
            measured |= validate(X, y)
    return _result(setup.problem, objective, outcome, measured, design_rows)


def designed(setup: Setup) -> Objective:
    """An objective whose archive holds the evaluated design."""
    problem, sampler = setup.problem, setup.sampler
    centre = None
    if sampler.needs_optimum and problem.x_opt is not None:
        centre = np.nan_to_num(problem.to_unit(np.atleast_2d(problem.x_opt)[0])).clip(-1, 1)
    name = f"{type(sampler).__name__}-{setup.seed}"
    U = sampler.draw(setup.n_samples, problem.dims, stream(name, setup.n_samples, problem.dims), centre)
    objective = Objective(problem, setup.budget)
    if setup.known:
        objective.remember(problem.to_unit(setup.known[0]), setup.known[1])
    objective.high(problem.continued_design(name, U) if setup.grows else U)
    # A design of a few points says nothing yet: its optimiser looks further by itself.
    if setup.n_samples >= FOLDS and len(objective.training_data(setup.optimiser.needs_low)[1]) < 2:
        raise _nothing_succeeded(objective)
    return objective


def optimise(setup: Setup, objective: Objective, model: Surrogate, outcome: Outcome) -> None:
    """Run the optimiser, and leave in `outcome.reported` rows that succeeded."""
    with contextlib.suppress(BudgetSpent):
        setup.optimiser.run(objective, model, stream("search", setup.seed), outcome)
    if not objective.succeeded.any():
        raise _nothing_succeeded(objective)
    violation, best = objective.violation, objective.best()
    if any(violation[row] > 0 for row in outcome.reported):
        outcome.notes.append("The model's optimum failed or broke a limit, so the best call is reported.")
    if violation[best] > 0:
        outcome.notes.append("No call met the limits. x_best is the one that came nearest.")
    outcome.reported = [row if violation[row] == 0 else best for row in outcome.reported] or [best]


def _nothing_succeeded(objective: Objective) -> InputError:
    first = next(iter(objective.errors.values()), "its low fidelity failed")
    return InputError(
        f"Too few of the {objective.high_evals} calls succeeded to fit a model. The first error: {first}"
    )


def _result(
    problem: Problem, objective: Objective, outcome: Outcome, measured: dict[str, float], design_rows: int
) -> Result:
    assert outcome.surrogate is not None
    rows, y = outcome.reported, objective.y
    best, best_sample = rows[int(y[rows].argmin())], y[objective.best(np.arange(design_rows))]
    measured |= outcome.metrics | {
        "f_best": problem.sign * y[best],
        "f_best_sample": problem.sign * best_sample,
        "gain": best_sample - y[best],
        "high_evals": objective.high_evals,
        "low_evals": objective.low_evals,
        "fit_seconds": outcome.fit_seconds,
    }
    if objective.errors:
        measured["failed_evals"] = len(objective.errors)
        outcome.notes.append(
            f"{len(objective.errors)} calls failed. The first: {next(iter(objective.errors.values()))}"
        )
    if outcome.surrogate.co:
        measured["rho"] = outcome.surrogate.rho_
    if problem.f_opt is not None:
        measured["delta_f_raw"] = float(problem.regret(y[rows]).mean())
        measured["delta_f"] = measured["delta_f_raw"] / problem.f_range
        measured["delta_f_best_sample"] = float(problem.regret(best_sample)) / problem.f_range
    if problem.x_opt is not None:
        optima = problem.to_unit(problem.x_opt)
        measured["delta_x"] = float(
            np.mean([metrics.distance_to_optimum(x, optima) for x in objective.X[rows]])
        )
    model = outcome.surrogate.in_units(problem.space, problem.maximise)
    if isinstance(problem, Benchmark):
        measured["r2_test"] = _r2_test(problem, model)
    defined = {name: float(value) for name, value in measured.items() if np.isfinite(value)}
    points = problem.called_at(objective.X[[best, *rows]])
    return Result(defined, points[0], defined["f_best"], model, objective, points[1:], outcome.notes)


def _r2_test(benchmark: Benchmark, model: Surrogate) -> float:
    X = benchmark.from_unit(spread_points(benchmark.dims))
    inputs = np.column_stack([X, benchmark.observe(X, "low").values]) if model.co else X
    return metrics.r2(benchmark(X), model.predict(inputs))
