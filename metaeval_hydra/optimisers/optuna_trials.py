"""An Optuna study as a task and a history.

Optuna learns a trial's parameters one at a time, as the objective asks for them. The engine chooses them all at
once, so its choice is stored with the trial as a *plan*. Values here are in Optuna's internal form: a number, which
for a categorical parameter is the index of its choice.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from metaeval_hydra.core.call import Call, State
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.history import History
from metaeval_hydra.core.parsing import MAX_TARGETS, parse_task
from metaeval_hydra.core.task import FAILURE_SIZE, Task, usable

PLAN = "metaeval:plan"

type Distributions = dict[str, BaseDistribution]
type Plan = dict[str, list[float]]  # for each parameter, its value and a hash of its distribution


def plan_of(trial: FrozenTrial) -> Plan:
    return trial.system_attrs.get(PLAN, {})


def values_of(trial: FrozenTrial, space: Distributions) -> dict[str, float]:
    """What the trial used, or else what it is about to use. A parameter that it skipped has its planned value."""
    values = {name: value for name, (value, _) in plan_of(trial).items() if name in space}
    enqueued = {} if trial.state.is_finished() else trial.system_attrs.get("fixed_params", {})
    for name, value in (enqueued | trial.params).items():
        with suppress(KeyError, ValueError):  # a parameter or a choice that the space does not have
            values[name] = space[name].to_internal_repr(value)
    return values


def search_space(trials: Sequence[FrozenTrial]) -> Distributions:
    """Every parameter of any trial, with the latest range that left a choice."""
    space: Distributions = {}
    for trial in trials:
        for name, distribution in trial.distributions.items():
            if name not in space or space[name].single() or not distribution.single():
                space[name] = distribution
    return dict(sorted(space.items()))


def held_values(trials: Sequence[FrozenTrial], space: Distributions) -> dict[str, float]:
    """The parameters that the user holds still: their last two trials had one value, which we did not choose."""
    held = {}
    for name, distribution in space.items():
        last = [trial for trial in trials if name in trial.params][-2:]
        values = [values_of(trial, {name: distribution}).get(name) for trial in last]
        planned = [plan_of(trial).get(name, [None])[0] for trial in last]
        is_held = len(last) == 2 and values[0] == values[1] and values[0] not in planned
        if (is_held or distribution.single()) and values and values[-1] is not None:
            held[name] = values[-1]
    return held


def task_of(
    space: Distributions, directions: Sequence[StudyDirection], trials: Sequence[FrozenTrial]
) -> Task:
    if len(directions) > MAX_TARGETS:
        raise InputError(
            f"OptunaSampler takes at most {MAX_TARGETS} directions, and this study has {len(directions)}. "
            "Turn some into constraints with trial.set_constraint."
        )
    targets = [f"objective #{k}" for k in range(len(directions))]
    maximised = [
        name for name, way in zip(targets, directions, strict=True) if way == StudyDirection.MAXIMIZE
    ]
    keys = {key for trial in trials if trial.state == TrialState.COMPLETE for key in trial.constraints}
    limits = {f"constraint #{key}": {"max": 0} for key in sorted(keys)}
    return parse_task(
        {name: _entry(each) for name, each in space.items()}, targets, maximised, limits, None, None
    )


def _entry(distribution: BaseDistribution) -> dict[str, Any]:
    if isinstance(distribution, CategoricalDistribution):
        return {"levels": [str(k) for k in range(len(distribution.choices))]}  # text, which has no order
    entry = {"low": distribution.low, "high": distribution.high, "log": distribution.log}
    if not isinstance(distribution, IntDistribution):
        return entry | {"step": distribution.step}
    if max(-distribution.low, distribution.high) > 1e15:  # a seed, say, whose bounds no float holds exactly
        low, high = distribution.low, distribution.high
        return entry | {"low": math.nextafter(low, high), "high": math.nextafter(high, low)}
    return entry | {"integer": True, "step": None if distribution.step == 1 else distribution.step}


def history_of(task: Task, trials: Sequence[FrozenTrial], points: Sequence[dict[str, float]]) -> History:
    """A call for each trial, at its point. A parameter that is newer than the trial counts as in mid-range."""
    middle = {each.name: each.quantile(np.array([0.5])).tolist()[0] for each in task.space.inputs}
    texts, calls = {each.name for each in task.space.inputs if each.is_text}, []
    for trial, point, outputs in zip(trials, points, _outputs(task, trials).tolist(), strict=True):
        inputs = {name: str(int(value)) if name in texts else value for name, value in point.items()}
        state: State = "done" if trial.state.is_finished() else "pending"
        calls.append(
            Call(middle | inputs, state=state, outputs=dict(zip(task.outputs, outputs, strict=True)))
        )
    return History.of_calls(task, calls)[0]


def _outputs(task: Task, trials: Sequence[FrozenTrial]) -> np.ndarray:
    """NaN for a trial that failed or was pruned, so that the engine learns to avoid its like.

    An infinitely bad output fails too, and an infinitely good one counts as the best finite one. A constraint that a
    trial did not set is met, as it is for Optuna.
    """
    keys = [limit.output.removeprefix("constraint #") for limit in task.limits]
    signs = np.array([target.sign for target in task.targets] + [1.0] * len(keys))
    table = np.full((len(trials), len(signs)), np.nan)
    for row, trial in enumerate(trials):
        if trial.state == TrialState.COMPLETE:
            constraints = trial.constraints
            table[row] = signs * [*trial.values, *(constraints.get(key, -np.inf) for key in keys)]
    lowest = np.where(usable(table), table, np.inf).min(0, initial=np.inf)
    lowest[len(task.targets) :] = np.minimum(lowest[len(task.targets) :], 0)
    return signs * np.where(table <= -FAILURE_SIZE, lowest, table)
