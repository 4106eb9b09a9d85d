"""`tune=r2` and `tune=delta_f`. Neither lets a trial see the data on which the run's metrics are measured."""

import sys
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from metaeval_hydra.core.errors import CombinationError, InputError, number, one_of, whole
from metaeval_hydra.core.history import History
from metaeval_hydra.core.seeds import derive, stream
from metaeval_hydra.experiments import evaluation
from metaeval_hydra.experiments.evaluation import Result, Setup
from metaeval_hydra.experiments.tuning.capped import Capped
from metaeval_hydra.experiments.tuning.study import Study, distributions, search
from metaeval_hydra.optimisers.optimiser import Search
from metaeval_hydra.problems.problem import Problem
from metaeval_hydra.simulators.workers import WorkerPool
from metaeval_hydra.surrogates import Surrogate
from metaeval_hydra.surrogates.validation import FOLDS, split


@dataclass
class Tuner:
    space: dict[str, Any] | None
    trials: int = 30
    fit_timeout: float = 30.0

    takes_several = False  # objectives

    def __post_init__(self) -> None:
        whole("tune.trials", self.trials, 1, 10_000)
        number("tune.fit_timeout", self.fit_timeout, 0.001, 1e8)
        if not self.space:
            raise CombinationError(
                "This model has nothing to tune. Give its YAML a search_space, or use tune=none."
            )
        self._distributions = distributions(self.space)

    def check(self, setup: Setup) -> None:
        for name in self._distributions:
            one_of("hyperparameter in search_space:", name, setup.model.get_params())

    def most_calls(self, setup: Setup) -> tuple[int, int]:
        """The true calls that tuning may make, and the number of searches that they are spent on."""
        return 0, 0

    def run(self, setup: Setup) -> Result:
        self._workers, self._seconds = WorkerPool(Capped.__module__), 0.0
        try:
            # The chosen trial may be one that stopped at its limit of iterations, and is tagged so.
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                result = self._run(setup)
        finally:
            self._workers.close()
        result.metrics["tuning_seconds"] = self._seconds
        return result

    def _run(self, setup: Setup) -> Result:
        raise NotImplementedError

    def _capped(self, setup: Setup, model: Any) -> Surrogate:
        surrogate = setup.surrogate(model)
        return surrogate.set_params(model=Capped(surrogate.model, self._workers, self.fit_timeout))

    def _search(self, setup: Setup, losses: Any, steps: int, name: str, more: Any) -> tuple[Any, Study]:
        started = time.perf_counter()
        study = search(
            setup.model, self._distributions, losses, steps, name, derive("trials", setup.seed), more
        )
        self._seconds += time.perf_counter() - started
        return clone(setup.model).set_params(**study.best.settings), study


class ByAccuracy(Tuner):
    """A study inside each fold, on that fold's training part, and one on the whole design, for each output."""

    takes_several = True

    def _run(self, setup: Setup) -> Result:
        studies: dict[int, Study] = {}

        def choose(X: np.ndarray, y: np.ndarray) -> Any:
            if len(y) < FOLDS - 1:
                return setup.model
            folds = split(len(y), stream("inner folds", setup.seed, len(y)))

            def losses(model: Any) -> Iterator[float]:
                for test in folds:
                    errors = self._capped(setup, model).fit(X[~test], y[~test]).predict(X[test]) - y[test]
                    yield float(np.mean(errors**2) / (y.var() or 1.0))

            model, study = self._search(setup, losses, len(folds), "1 − R²", lambda done: done < self.trials)
            studies.setdefault(len(y), study)
            return model

        result = evaluation.run(setup, choose)
        result.tuning, result.metrics["tuning_evals"] = studies[max(studies)], 0
        if setup.problem.has_several:
            first = setup.problem.task.outputs[0]
            result.notes.append(
                f"Each output's model is tuned by itself. The study that is logged is for {first}."
            )
        return result

    def check(self, setup: Setup) -> None:
        super().check(setup)
        if setup.n_samples < FOLDS:
            raise CombinationError(
                f"tune=r2 needs a design to cross-validate. Give n_samples={FOLDS} or more."
            )


@dataclass
class ByOptimum(Tuner):
    """Trials share `designs` designs of their own, each on its own shift of the benchmark."""

    designs: int = 5
    budget: int | None = None

    def check(self, setup: Setup) -> None:
        super().check(setup)
        whole("tune.designs", self.designs, 1, 100)
        if not setup.optimiser.uses_model:
            raise CombinationError(
                "The model does not guide this optimiser, so tune=delta_f has nothing to gain."
            )
        least = self.designs * (setup.n_samples + self._calls_to_search(setup))
        if self.budget is None and setup.problem.is_expensive:
            raise InputError(
                f"Tuning calls the simulator. Cap those calls with tune.budget, of {least} or more."
            )
        if self.budget is not None and whole("tune.budget", self.budget, 1) < least:
            raise CombinationError(
                f"tune.budget={self.budget} does not pay for one trial on {self.designs} designs. "
                f"Raise it to {least} or more, or lower tune.designs."
            )

    def most_calls(self, setup: Setup) -> tuple[int, int]:
        each, designs = self._calls_to_search(setup), self.designs * setup.n_samples
        calls = min(designs + self.designs * self.trials * each, self.budget or sys.maxsize)
        return calls, (calls - designs) // each

    def _calls_to_search(self, setup: Setup) -> int:
        return setup.budget - setup.n_samples if setup.optimiser.iterative else 1

    def _run(self, setup: Setup) -> Result:
        designs = [_own_design(setup, index) for index in range(self.designs)]
        spent = sum(len(design.full) for _, design in designs)

        def losses(model: Any) -> Iterator[float]:
            nonlocal spent
            for own, design in designs:
                trial = Search(design, own.budget, self._capped(own, model), own.seed)
                try:
                    evaluation.optimise(own, trial)
                finally:
                    spent += len(trial.history.full) - len(design.full)
                yield _loss(own.problem, trial.history.full[trial.reported[:1]])

        def more(done: int) -> bool:
            is_affordable = (
                self.budget is None or spent + self.designs * self._calls_to_search(setup) <= self.budget
            )
            return done < self.trials and is_affordable

        name = "mean value at the optimum found" if setup.problem.f_opt is None else "mean log₁₀ Δf"
        model, study = self._search(setup, losses, self.designs, name, more)
        result = evaluation.run(replace(setup, model=model))
        result.tuning, result.metrics["tuning_evals"] = study, spent
        return result


def _own_design(setup: Setup, index: int) -> tuple[Setup, History]:
    seed = derive("tuning", setup.seed, index) // 2
    own = replace(setup, problem=setup.problem.with_instance(seed), seed=seed, grows=False)
    return own, evaluation.designed(own)


def _loss(problem: Problem, reported: History) -> float:
    y = problem.without_noise(reported).y[0]
    if problem.f_opt is None:
        return float(y)
    # The logarithm keeps one hopeless design from deciding.
    return float(np.log10(max(float(problem.regret(y)), 0) / problem.f_range + 1e-12))
