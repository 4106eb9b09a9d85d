"""Optuna's samplers on their default settings, asked and told through a study."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np
lazy import optuna

from metaeval_hydra.core.errors import InputError, whole
from metaeval_hydra.core.history import History
from metaeval_hydra.core.inputs import Input
from metaeval_hydra.core.space import Space
from metaeval_hydra.optimisers.failures import WorstForFailures, objectives_and_margins
from metaeval_hydra.optimisers.optimiser import Optimiser, Search, Steps


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Optuna announces each study. The user's own studies keep their verbosity."""
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(before)


@dataclass
class OptunaTPE(Optimiser):
    """`batch` trials are asked for before any is told. A design takes the place of Optuna's random first trials."""

    batch: int = 1

    def __post_init__(self) -> None:
        whole("optimiser.batch", self.batch, 1, 1000)

    def design_size(self, dims: int) -> int:
        return 0

    def sampler(self, seed: int) -> Any:
        return optuna.samplers.TPESampler(seed=seed)

    def steps(self, search: Search) -> Steps:
        space, targets, worst = search.task.space, len(search.task.targets), WorstForFailures()
        distributions = {each.name: _distribution(each) for each in space.inputs}
        with quiet():
            study = optuna.create_study(sampler=self.sampler(search.seed), directions=["minimize"] * targets)

        def tell(trials: list[Any], told: History) -> None:
            for trial, row in zip(trials, objectives_and_margins(told), strict=True):
                if np.isnan(row := worst(row[None])[0]).any():
                    study.tell(trial, state=optuna.trial.TrialState.FAIL)
                    continue
                for number, margin in enumerate(row[targets:].tolist()):
                    trial.set_constraint(f"g{number}", margin)
                study.tell(trial, row[:targets].tolist())

        design = search.design[search.design.allowed]
        worst(objectives_and_margins(design))
        for params in _params(space, design.U):
            study.enqueue_trial(params)
        tell([study.ask(distributions) for _ in design.U], design)
        while True:
            trials = [study.ask(distributions) for _ in range(self.batch)]
            tell(trials, (yield search.calls(_points(space, [trial.params for trial in trials]))))


class OptunaGP(OptunaTPE):
    def sizes(self, dims: int, n_samples: int | None, budget: int | None) -> tuple[int, int]:
        if not find_spec("torch"):
            raise InputError("optimiser=optuna_gp needs PyTorch: pip install torch greenlet")
        return super().sizes(dims, n_samples, budget)

    def sampler(self, seed: int) -> Any:
        return optuna.samplers.GPSampler(seed=seed)


def _distribution(each: Input) -> Any:
    """Optuna has no steps on a log scale, so there the point is snapped."""
    kinds, step = optuna.distributions, None if each.log else each.step
    if each.is_text:
        return kinds.CategoricalDistribution(each.levels)
    if each.levels:  # numbers, whose order a category would lose
        return kinds.IntDistribution(0, len(each.levels) - 1)
    if each.integer:
        return kinds.IntDistribution(int(each.low), int(each.high), each.log, int(step or 1))
    return kinds.FloatDistribution(each.low, each.high, each.log, step)


def _numeric_levels(space: Space) -> dict[str, list[float]]:
    return {each.name: sorted(each.levels) for each in space.inputs if each.levels and not each.is_text}


def _points(space: Space, params: list[dict[str, Any]]) -> np.ndarray:
    table = {name: [each[name] for each in params] for name in space.names}
    for name, levels in _numeric_levels(space).items():
        table[name] = [levels[index] for index in table[name]]
    return space.coordinates(table)


def _params(space: Space, U: np.ndarray) -> list[dict[str, Any]]:
    table = {name: column.tolist() for name, column in space.values(U).items()}
    for name, levels in _numeric_levels(space).items():
        table[name] = list(map(levels.index, table[name]))
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
