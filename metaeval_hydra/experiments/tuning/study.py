"""One Optuna study over a model's hyperparameters."""

import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from metaeval_hydra.core.errors import InputError, flag, number, one_of
from metaeval_hydra.optimisers.optuna_baselines import quiet

type Losses = Callable[[Any], Iterator[float]]  # a regressor's loss on one design or fold after another


class Overlong(Exception):
    """A fit passed its time limit."""


@dataclass
class Trial:
    settings: dict[str, Any]
    state: str = "complete"  # or pruned, failed, overlong
    score: float = np.nan  # the mean loss so far
    capped: bool = False  # a solver stopped at its limit of iterations
    error: str = ""
    started: float = field(default_factory=time.time)
    seconds: float = 0.0


@dataclass
class Study:
    score_name: str
    trials: list[Trial]
    source: optuna.Study
    space: dict[str, BaseDistribution]

    @property
    def best(self) -> Trial:
        return min(
            (trial for trial in self.trials if trial.state == "complete"), key=lambda trial: trial.score
        )

    def importances(self) -> dict[str, float]:
        """Empty where too few trials differ."""
        with warnings.catch_warnings(action="ignore"), quiet():
            try:
                evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.3)
                return optuna.importance.get_param_importances(
                    self.source, evaluator=evaluator, params=list(self.space)
                )
            except ValueError, RuntimeError:
                return {}


def distributions(space: Mapping[str, Any]) -> dict[str, BaseDistribution]:
    return {name: _distribution(name, entry) for name, entry in space.items()}


def _distribution(name: str, entry: Any) -> BaseDistribution:
    if isinstance(entry, list) and entry:
        with warnings.catch_warnings(action="ignore"):  # that lists would not suit a database
            return CategoricalDistribution(entry)
    if not isinstance(entry, dict) or not {"low", "high"} <= set(entry):
        raise InputError(
            f"Write the search space of {name} as a list, or as {{low: 1, high: 30, log: true}}."
        )
    for key in entry:
        one_of(f"setting in the search space of {name}:", key, ("low", "high", "log"))
    log = flag(f"`log` of {name}", entry.get("log", False))
    low = number(f"`low` of {name}", entry["low"], 1e-300 if log else -1e300)
    high = number(f"`high` of {name}", entry["high"], low)
    if isinstance(entry["low"], int) and isinstance(entry["high"], int):
        return IntDistribution(int(low), int(high), log=log)
    return FloatDistribution(low, high, log=log)


@quiet()
def search(
    model: Any,
    space: dict[str, BaseDistribution],
    losses: Losses,
    steps: int,
    name: str,
    seed: int,
    more: Callable[[int], bool],
) -> Study:
    """Trials go on while `more(trials so far)`. The first has the model's own settings."""
    source = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=8),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=5, n_warmup_steps=1),
    )
    defaults = {key: model.get_params()[key] for key in space}
    inside = {key: space[key] for key, value in defaults.items() if _holds(space[key], value)}
    source.enqueue_trial({key: defaults[key] for key in inside})
    trials: list[Trial] = []
    while more(len(trials)):
        asked = source.ask(space if trials else inside)
        trial = Trial(defaults | asked.params)
        _try(trial, asked, losses(clone(model).set_params(**trial.settings)), steps)
        state = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED}.get(
            trial.state, TrialState.FAIL
        )
        source.tell(asked, trial.score if state == TrialState.COMPLETE else None, state)
        trials.append(trial)
    if not any(trial.state == "complete" for trial in trials):
        raise InputError(f"Every trial failed. The first: {trials[0].error}")
    return Study(name, trials, source, space)


def _try(trial: Trial, asked: optuna.Trial, losses: Iterator[float], steps: int) -> None:
    seen: list[float] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        try:
            for step, loss in enumerate(losses):
                if not np.isfinite(loss):
                    raise ValueError("its predictions are not finite")
                seen.append(loss)
                trial.score = float(np.mean(seen))
                asked.report(trial.score, step)
                if step < steps - 1 and asked.should_prune():
                    trial.state = "pruned"
                    break
        except Overlong as error:
            trial.state, trial.error = "overlong", str(error)
        except Exception as error:
            trial.state, trial.error = "failed", f"{type(error).__name__}: {error}"
    trial.capped = any(issubclass(each.category, ConvergenceWarning) for each in caught)
    trial.seconds = time.time() - trial.started


def _holds(distribution: Any, value: Any) -> bool:
    if isinstance(distribution, CategoricalDistribution):
        return value in distribution.choices
    kind = int if isinstance(distribution, IntDistribution) else int | float
    return isinstance(value, kind) and distribution.low <= value <= distribution.high
