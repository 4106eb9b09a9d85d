"""The optimisers in the arena. Each runs on its defaults, with the same information."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np
from arena_run import NOISE, Run
from scipy.optimize import NonlinearConstraint, minimize
lazy import optuna
lazy from ax.api.client import Client
lazy from ax.api.configs import ChoiceParameterConfig, RangeParameterConfig
lazy from pybads import BADS

from metaeval_hydra.core.history import History
from metaeval_hydra.core.seeds import stream
lazy from metaeval_hydra.engine import conclude, suggest

TRACKS = ("box", "batch", "noise", "limits", "mixed", "wide", "front", "three")


def engine(run):
    history = History.asked(run.task)
    while len(asked := suggest(history, run.seed, run.batch, run.budget - history.cost)):
        history += asked.told(list(map(run.call, run.points(asked.U), asked.fidelity, strict=True)))
        if run.is_recommendation_due:
            best = conclude(history)
            run.recommend(run.points(history.U[best.row])[0], best.mean[0], best.std[0])


def random(run):
    points, seen = run.points(run.task.space.draw(run.budget, stream("arena random", run.seed))), []
    for point in points:
        outputs = run.call(point)
        seen.append((np.maximum(run.margins(outputs), 0).sum(), outputs[0]))
        if run.is_recommendation_due:
            run.recommend(points[seen.index(min(seen))])


def worst_for_failures(run):
    """Optuna and Ax learn nothing from a failed trial, so their users report the worst outputs seen."""
    seen = []

    def call(point):
        if np.isnan(outputs := run.call(point)).any():
            return np.max(seen, axis=0) if seen else None
        seen.append(outputs)
        return outputs

    return call


def study(run, sampler):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    kinds, targets, call = optuna.distributions, len(run.task.targets), worst_for_failures(run)
    space = {
        each.name: kinds.CategoricalDistribution(each.levels)
        if each.levels
        else (kinds.IntDistribution if each.integer else kinds.FloatDistribution)(*each.span, log=each.log)
        for each in run.task.space.inputs
    }
    study = optuna.create_study(sampler=sampler, directions=["minimize"] * targets)
    for _ in range(run.budget // run.batch):
        for trial in [study.ask(space) for _ in range(run.batch)]:
            if (outputs := call(trial.params)) is None:
                study.tell(trial, state=optuna.trial.TrialState.FAIL)
                continue
            for k, margin in enumerate(run.margins(outputs).tolist()):
                trial.set_constraint(f"g{k}", margin)
            study.tell(trial, outputs[:targets].tolist())
        if run.is_recommendation_due:
            run.recommend(next((trial.params for trial in study.best_trials), None))


def optuna_gp(run):
    study(run, optuna.samplers.GPSampler(seed=run.seed))


def optuna_tpe(run):
    study(run, optuna.samplers.TPESampler(seed=run.seed))


def ax(run):
    """BoTorch 0.18 batches its searches only with SciPy below 1.18, so the table leaves out the time of Ax."""
    client, task, call = Client(random_seed=run.seed), run.task, worst_for_failures(run)
    logging.getLogger("ax").setLevel(logging.ERROR)
    logging.getLogger("ax.api.client").setLevel(logging.ERROR)
    client.configure_experiment(
        [
            ChoiceParameterConfig(each.name, list(each.levels), "str", is_ordered=False)
            if each.levels
            else RangeParameterConfig(
                each.name, each.span, "int" if each.integer else "float", scaling="log" if each.log else None
            )
            for each in task.space.inputs
        ]
    )
    objective = ", ".join(f"-{target.output}" for target in task.targets)
    client.configure_optimization(objective, [f"{each.output} <= {each.bound}" for each in task.limits])
    while (left := run.budget - len(run.costs)) > 0:
        for index, point in client.get_next_trials(min(run.batch, left)).items():
            if (outputs := call(point)) is None:
                client.mark_trial_abandoned(index)  # one marked as failed may be suggested again
            else:
                client.complete_trial(index, dict(zip(task.outputs, outputs.tolist(), strict=True)))
        if run.is_recommendation_due:
            run.recommend(client.get_best_parameterization()[0])


class Spent(Exception):
    """The budget is used up."""


def cobyqa(run):
    """From the centre, and then from random points."""
    dims, rng = run.task.space.dims, stream("arena cobyqa", run.seed)

    @cache  # the target and the limits at one point are one call
    def call(*u):
        if len(run.costs) == run.budget:
            raise Spent
        return run.call(run.points(np.array(u))[0])

    limits = [NonlinearConstraint(lambda u: run.margins(call(*u)), -np.inf, 0)] * bool(run.task.limits)
    settings = {"bounds": [(-1, 1)] * dims, "constraints": limits, "options": {"initial_tr_radius": 0.5}}
    with suppress(Spent):
        for start in [np.zeros(dims), *rng.uniform(-1, 1, (run.budget, dims))]:
            minimize(lambda u: call(*u)[0], start, method="COBYQA", **settings)


def bads(run):
    """It is told the size of the noise. It recommends only when it ends, so half the budget is a run of its own."""

    def solve(run, budget):
        options = {"max_fun_evals": budget, "random_seed": run.seed, "uncertainty_handling": run.is_noisy}
        options |= {"display": "off", "show_tips": False}
        if run.is_noisy:  # its final samples only estimate the value, and are better spent on the search
            options |= {"noise_size": NOISE * run.spread[0], "noise_final_samples": 0}
        wall = np.ones(run.task.space.dims)
        solver = BADS(
            lambda u: run.call(run.points(u)[0])[0], 0 * wall, -wall, wall, -wall, wall, options=options
        )
        return run.points(solver.optimize()["x"])[0]

    if run.is_noisy:
        run.recommend(solve(Run(run.problem, run.seed), run.budget // 2))
    best = solve(run, run.budget)
    if run.is_noisy:
        run.recommend(best)


@dataclass(frozen=True)
class Entrant:
    optimise: Callable
    libraries: tuple[str, ...]
    tracks: tuple[str, ...] = TRACKS
    takes_limits: bool = True

    def enters(self, problem):
        return problem.track in self.tracks and (self.takes_limits or not problem.model.limits)


ENGINE = Entrant(engine, ("numpy", "scipy"), (*TRACKS, "fidelity"))
PEERS = {
    "gp": Entrant(optuna_gp, ("optuna", "torch")),
    "ax": Entrant(ax, ("ax-platform", "botorch", "torch", "scipy")),
    "tpe": Entrant(optuna_tpe, ("optuna",)),
    "bads": Entrant(bads, ("pybads",), ("box", "noise"), takes_limits=False),
    "cobyqa": Entrant(cobyqa, ("scipy",), ("box", "limits", "wide")),
    "random": Entrant(random, ("numpy",), ENGINE.tracks),
}
