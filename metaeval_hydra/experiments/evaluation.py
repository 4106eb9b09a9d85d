"""One run: draw a design, cross-validate, fit, search, and score against the true optimum."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from metaeval_hydra.campaign import loop
from metaeval_hydra.core.call import Call
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.history import History
from metaeval_hydra.core.seeds import derive, stream
from metaeval_hydra.optimisers.optimiser import Optimiser, Search, Stepwise, low_at_full, training_data
from metaeval_hydra.problems import metrics
from metaeval_hydra.problems.benchmarks import Benchmark
from metaeval_hydra.problems.problem import Problem
from metaeval_hydra.problems.samplers import Sampler
from metaeval_hydra.problems.transforms import spread_points
from metaeval_hydra.surrogates import Exact, Surrogate
from metaeval_hydra.surrogates.validation import FOLDS, cross_validate, split
lazy from metaeval_hydra.engine import conclude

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
    known: Sequence[Call] = ()  # a warm start
    run: str | None = None  # names a run of a sweep, which learns from none of a simulator's other calls

    def surrogate(self, model: Any = None) -> Surrogate:
        """An unfitted surrogate, seeded where the user left that open."""
        model = clone(self.model if model is None else model)
        if isinstance(model, Exact):
            model.problem = self.problem.unrecorded()
        unseeded = [k for k, v in model.get_params().items() if k.endswith("random_state") and v is None]
        model.set_params(**dict.fromkeys(unseeded, derive("model", self.seed)))
        return Surrogate(model, co=self.optimiser.needs_low)

    def campaign(self, design: History | None = None) -> History | None:
        """The calls of the engine on a simulator. None for any other run."""
        campaign = getattr(self.problem, "campaign", None) if self.optimiser.is_engine else None
        return campaign and campaign(self.budget, self.seed, self.known, self.run, design)

    def training_data(self, history: History) -> tuple[np.ndarray, np.ndarray]:
        return training_data(history.full, low_at_full(history) if self.optimiser.needs_low else None)


@dataclass
class Result:
    """What `evaluate` returns.

    Attributes:
        metrics: by the names that a run logs.
        x_best: the point reported, in the problem's units.
        f_best: the value there.
        model: the fitted surrogate, which takes and gives the problem's units.
        history: every call.
        x_reported: x_best alone, or the point that each fold's model gave.
        notes: what the user should know of this run.
        tuning: the study and its trials, if the model was tuned.
    """

    metrics: dict[str, float]
    x_best: np.ndarray
    f_best: float
    model: Surrogate
    history: History
    x_reported: np.ndarray
    notes: list[str] = field(default_factory=list)
    tuning: Any = None


def run(setup: Setup, choose: Choose | None = None) -> Result:
    design, folds = designed(setup), []

    def model_for(X: np.ndarray, y: np.ndarray) -> Surrogate:
        return setup.surrogate(choose(X, y) if choose else None)

    def validate(X: np.ndarray, y: np.ndarray) -> dict[str, float]:
        if len(y) < FOLDS:
            return {}
        masks, keep = split(len(y), stream("folds", setup.seed, len(y))), setup.optimiser.per_fold
        validation = cross_validate(lambda X, y: model_for(X, y).fit(X, y), X, y, masks, keep)
        folds.extend(validation.folds)
        return validation.metrics

    samples = setup.training_data(design)
    measured, search = (
        validate(*samples),
        Search(design, setup.budget, model_for(*samples), setup.seed, folds),
    )
    started = time.perf_counter()
    history = optimise(setup, search)
    measured["optimise_seconds"] = time.perf_counter() - started - search.fit_seconds
    if search.surrogate is None:
        X, y = (values[-MAX_ARCHIVE_FIT:] for values in setup.training_data(history))
        search.surrogate = search.fit(X, y)
        if len(samples[1]) < FOLDS:
            measured |= validate(X, y)
    return _result(setup.problem, history, search, measured)


def designed(setup: Setup) -> History:
    """The warm start and the design's calls, at the low fidelity too if a co-surrogate needs them."""
    problem, known = setup.problem, History.of_calls(setup.problem.task, setup.known)[0]
    if not setup.n_samples:
        return known
    asked = History.asked(problem.task, problem.space.snap(_design_points(setup)))
    if (design := setup.campaign(asked)) is not None:
        return design[: len(known) + len(asked)]
    design = known + problem.observe(asked)
    if setup.optimiser.needs_low:
        design += problem.observe(History.asked(problem.task, design.U, 1))
    # A design of a few points says nothing yet: its optimiser looks further by itself.
    if setup.n_samples >= FOLDS and len(setup.training_data(design)[1]) < 2:
        raise _nothing_succeeded(design)
    return design


def _design_points(setup: Setup) -> np.ndarray:
    problem, sampler, centre = setup.problem, setup.sampler, None
    if sampler.needs_optimum and problem.x_opt is not None:
        centre = np.nan_to_num(problem.to_unit(np.atleast_2d(problem.x_opt)[0])).clip(-1, 1)
    name = f"{sampler.stream}-{setup.seed}"
    U = sampler.draw(setup.n_samples, problem.dims, stream(name, setup.n_samples, problem.dims), centre)
    return problem.continued_design(name, U) if setup.grows else U


def optimise(setup: Setup, search: Search) -> History:
    """Every call of the run. `search.reported` is left with rows of the full calls that succeeded."""
    if (history := setup.campaign()) is None:
        stepwise = Stepwise(setup.optimiser, search)
        try:
            loop.run(stepwise, setup.problem.observe)
        finally:
            search.history = history = stepwise.close()
    full = history.full
    if not np.isfinite(violation := full.violation).any():
        raise _nothing_succeeded(history)
    best = full.best()
    if setup.optimiser.is_engine and (found := conclude(history)):
        best = int((history.fidelity[: found.row] == 0).sum())
        if found.std[0] > 0:
            search.metrics |= {"f_best": found.mean[0], "f_best_std": found.std[0]}
            search.notes.append("The results are noisy, so x_best and f_best are the model's best estimates.")
    if any(violation[row] > 0 for row in search.reported):
        search.notes.append("The model's optimum failed or broke a limit, so the best call is reported.")
    if violation[best] > 0:
        search.notes.append("No call met the limits. x_best is the one that came nearest.")
    search.reported = [row if violation[row] == 0 else best for row in search.reported] or [best]
    return history


def _nothing_succeeded(history: History) -> InputError:
    first = next(
        (error for error in history.errors[history.failed]), "they lie outside the bounds or the rules"
    )
    return InputError(
        f"Too few of the {len(history.full)} calls succeeded to fit a model. The first error: {first}"
    )


def _result(problem: Problem, history: History, search: Search, measured: dict[str, float]) -> Result:
    assert search.surrogate is not None
    full, rows = history.full, search.reported
    y, failed = full.y, full.failed & ~full.free
    best = rows[int(y[rows].argmin())]
    best_sample = full[: max(1, len(search.design.full))].best_so_far()[-1]  # of those that met the limits
    measured |= {
        "f_best": problem.sign * y[best],
        "f_best_sample": problem.sign * best_sample,
    } | search.metrics
    measured |= {
        "gain": best_sample - problem.sign * measured["f_best"],
        "high_evals": (~full.free).sum(),
        "low_evals": ((history.fidelity > 0) & ~history.free).sum(),
        "cost": history.cost,
        "fit_seconds": search.fit_seconds,
    }
    if problem.task.limits:
        measured["violation"] = full.violation[best]
    if failed.any():
        measured["failed_evals"] = failed.sum()
        search.notes.append(f"{failed.sum()} calls failed. The first: {full.errors[failed][0]}")
    if search.surrogate.co:
        measured["rho"] = search.surrogate.rho_
    if problem.f_opt is not None:
        measured["delta_f_raw"] = float(problem.regret(y[rows]).mean())
        measured["delta_f"] = measured["delta_f_raw"] / problem.f_range
        measured["delta_f_best_sample"] = float(problem.regret(best_sample)) / problem.f_range
    if problem.x_opt is not None:
        optima = problem.to_unit(problem.x_opt)
        measured["delta_x"] = float(np.mean([metrics.distance_to_optimum(u, optima) for u in full.U[rows]]))
    model = search.surrogate.in_units(problem.space, problem.maximise)
    if isinstance(problem, Benchmark):
        measured["r2_test"] = _r2_test(problem, model)
    defined = {name: float(value) for name, value in measured.items() if np.isfinite(value)}
    points = problem.space.encode(problem.space.values(full.U[[best, *rows]]))
    return Result(defined, points[0], defined["f_best"], model, history, points[1:], search.notes)


def _r2_test(benchmark: Benchmark, model: Surrogate) -> float:
    X = benchmark.from_unit(spread_points(benchmark.dims))
    inputs = np.column_stack([X, benchmark.low(X)]) if model.co and benchmark.low else X
    return metrics.r2(benchmark(X), model.predict(inputs))
