"""One run: a problem as one seed presents it, with a record of the calls that an entrant makes."""

from dataclasses import replace
from string import ascii_lowercase

import numpy as np
from arena_models import Bbob, bent, is_choice, real, signs
from moocore import filter_dominated

from metaeval_hydra.core.parsing import parse_task
from metaeval_hydra.core.seeds import stream

NOISE = 0.05  # of the gap between the median and the best of 300 random points
CHEAPER = {  # the levels that a run on the fidelity track may have, with their costs
    "none": {},
    "one": {"medium": 0.1},
    "two": {"medium": 0.1, "coarse": 0.03},
    "useless": {"useless": 0.1},
    "misleading": {"misleading": 0.1},
}
# How far a level moves the middle of each input's range, and its bias as a share of the output's spread.
DISTORTION = {"medium": (0.02, 0.05), "coarse": (0.05, 0.15), "misleading": (0.25, 0.15)}


class Run:
    """An entrant may read `task`, `budget`, `batch` and `seed`, and use `call`, `margins` and `recommend`."""

    def __init__(self, problem, seed, cheaper="none"):
        self.problem, self.model, self.seed = problem, problem.model, seed
        self.budget, self.batch, self.margins = problem.budget, problem.batch, problem.model.margins
        self.is_noisy = problem.track == "noise"
        self.true_outputs, self.costs, self.recommended, self.interval = [], [], [], None
        rng = stream("arena", self.model.name, seed)
        self.optimum = self.model.optimum(seed) if self.model.targets == 1 else None
        self.task = self._task(rng, cheaper)
        self._noise = stream("arena noise", problem.name, seed)
        if self.optimum is not None:
            self._measure(self.task.space.draw(300, rng), rng)

    def _task(self, rng, cheaper):
        """The seed shuffles the inputs and their levels, and trims the box around the optimum."""
        model, entries = self.model, {}
        inputs = [*model.inputs, *[real(0, 1)] * self.problem.idle]
        self.names, self.levels = [f"x{k + 1}" for k in rng.permutation(len(inputs))], {}
        if self.optimum is not None and not isinstance(model, Bbob):
            inputs[: len(model.inputs)] = (
                trimmed(each, x, rng) for each, x in zip(model.inputs, self.optimum.tolist(), strict=True)
            )
        for name, each in zip(self.names, inputs, strict=True):
            entries[name] = {"low": each.low, "high": each.high, "integer": each.integer, "log": each.log}
            if is_choice(each):
                self.levels[name] = [ascii_lowercase[k] for k in rng.permutation(each.count)]
                entries[name] = {"levels": sorted(self.levels[name])}
        entries = {f"x{k + 1}": entries[f"x{k + 1}"] for k in range(len(inputs))}
        limits = {f"g{k + 1}": {"max": bound} for k, bound in enumerate(model.limits)}
        targets = [f"f{k + 1}" for k in range(model.targets)]
        return parse_task(entries, targets, False, limits, None, CHEAPER[cheaper])

    def _measure(self, U, rng):
        """The scales of the outputs, and the region that crashes, which never holds the optimum."""
        sample = np.array([self.truth(point) for point in self.points(U)])
        self.best_value = self.model.outputs(self.optimum, self.seed)[0]
        self.median = np.median(sample, axis=0)
        self.spread = self.median - sample.min(0)
        self.worst_regret = sample[:, 0].max() - self.best_value
        space = self.task.space
        self.slant = rng.normal(size=space.dims) * ["=" not in column for column in space.columns]
        if self._height(self.best_point()) > np.quantile(U @ self.slant, 2 / 3):
            self.slant = -self.slant
        self.edge = np.quantile(U @ self.slant, 2 / 3)
        self.waves = rng.normal(size=(2, len(self.spread), 3, space.dims)) / np.sqrt(space.dims)
        self.phases = rng.uniform(0, 2 * np.pi, self.waves.shape[:-1])

    def points(self, U):
        values = {name: column.tolist() for name, column in self.task.space.values(np.atleast_2d(U)).items()}
        return [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]

    def best_point(self):
        values = [*self.optimum.tolist(), *[0.5] * self.problem.idle]
        pairs = zip(self.names, values, strict=True)
        return {name: self.levels[name][int(x)] if name in self.levels else x for name, x in pairs}

    def _unit(self, point):
        return self.task.space.coordinates({name: [value] for name, value in point.items()})[0]

    def _height(self, point):
        return self._unit(point) @ self.slant

    def truth(self, point):
        names = self.names[: len(self.model.inputs)]
        x = [self.levels[name].index(point[name]) if name in self.levels else point[name] for name in names]
        return self.model.outputs(x, self.seed)

    def cheaper(self, point, level):
        """The true function with its inputs bent, scaled and with a smooth bias. `useless` is the bias alone."""
        u = self._unit(point)
        pick = int(level == "coarse")
        wave = np.sin(2 * self.waves[pick] @ u + self.phases[pick]).sum(-1) / np.sqrt(1.5)
        if level == "useless":
            return self.median + self.spread * wave / 2
        shift, bias = DISTORTION[level]
        shares = bent((u + 1) / 2, shift * signs(len(u), self.model.name, self.seed, level))
        if level == "misleading":
            shares[::3] = 1 - shares[::3]
        return 0.9 * self.truth(self.points(2 * shares - 1)[0]) + bias * self.spread * wave

    def call(self, point, fidelity=0):
        """The outputs that the entrant sees, which are NaN after a crash."""
        outputs = self.truth(point)
        if self.problem.crashes and self._height(point) > self.edge:
            outputs = outputs * np.nan
        self.costs.append(self.task.costs[fidelity])
        self.true_outputs.append(outputs * np.nan if fidelity else outputs)
        if fidelity:
            return self.cheaper(point, self.task.fidelities[fidelity])
        return outputs + self._noise.normal(0, NOISE * self.spread) if self.is_noisy else outputs

    @property
    def is_recommendation_due(self):
        return self.is_noisy and len(self.costs) in (self.budget // 2, self.budget)

    def recommend(self, point, mean=None, std=None):
        """With noise, at half the budget and at its end. `point` is None if the entrant has none."""
        outputs = np.full(len(self.task.outputs), np.nan) if point is None else self.truth(point)
        self.recommended.append(outputs[None])
        self.interval = None if mean is None else bool(abs(outputs[0] - mean) <= 1.645 * std)

    def result(self):
        """At half the budget and at its end: the regrets, or with several targets the fronts."""
        outputs, spent = np.array(self.true_outputs), np.cumsum(self.costs)
        parts = [outputs[spent <= self.budget * share + 1e-6] for share in (0.5, 1)]
        parts = self.recommended if self.is_noisy else parts
        half, end = (part[self.model.is_feasible(part), : self.model.targets] for part in parts)
        if self.optimum is None:
            return {"fronts": [rounded(filter_dominated(Y) if len(Y) else Y) for Y in (half, end)]}
        regrets = [(y - self.best_value).min(initial=self.worst_regret) for y in (half, end)]
        return {"regrets": rounded(regrets)} | ({} if self.interval is None else {"covered": self.interval})


def trimmed(each, optimum, rng):
    """Each bound of a real input moves up to a quarter of the way to the optimum, which so stays the optimum."""
    if each.integer:
        return each
    low, high = (
        bound * (optimum / bound) ** share if each.log else bound + share * (optimum - bound)
        for bound, share in zip(each.span, rng.uniform(0, 0.25, 2).tolist(), strict=True)
    )
    return replace(each, low=low, high=high)


def rounded(values):
    return [rounded(value) if np.ndim(value) else float(f"{value:.6g}") for value in values]
