"""A run's picture: the true function beside its surrogate, with the samples and both optima."""

import json
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Self

import numpy as np
from matplotlib.figure import Figure

from metaeval_hydra.core.history import History
from metaeval_hydra.experiments.evaluation import Result, Setup, designed
from metaeval_hydra.problems.benchmarks import Benchmark
from metaeval_hydra.problems.problem import Problem
from metaeval_hydra.report import front_figures, style
from metaeval_hydra.report.item import Item
lazy from metaeval_hydra.report.curves import setup_of  # these import MLflow, which a worker does without
lazy from metaeval_hydra.report.runs import Runs


@dataclass
class Scene:
    problem: Problem
    model: Any
    name: str
    samples: np.ndarray
    found: np.ndarray

    @classmethod
    def stored(cls, runs: Runs, run_id: str) -> Self:
        run = runs.stored[run_id]
        result = json.loads(runs.store.read(run, "result.json"))
        setup = setup_of(result)
        if setup.optimiser.iterative:
            samples = runs.archive(run_id)[result["inputs"]].to_numpy()
        else:
            samples = setup.problem.from_unit(designed(setup).U)
        name, found = result["config"]["choices"]["model"], np.array(result["x_best"], dtype=float)
        return cls(setup.problem, runs.store.load_model(run), name, samples, found)

    @property
    def optimum(self) -> np.ndarray:
        """The true one that is nearest to `found`."""
        optima, to_unit = np.atleast_2d(np.asarray(self.problem.x_opt)), self.problem.to_unit
        optima = np.where(np.isnan(optima), self.found, optima)
        return optima[np.linalg.norm(to_unit(optima) - to_unit(self.found), axis=1).argmin()]

    def predicted(self, X: np.ndarray) -> np.ndarray:
        low = self.problem.low(X)[:, None] if self.model.co and self.problem.low else np.empty((len(X), 0))
        return self.model.predict(np.hstack([X, low]))


def drawable(runs: Runs) -> list[str]:
    """Runs on built-in benchmarks, since a picture calls the true function thousands of times."""
    frame = runs.finished
    ids = frame["run_id"][(frame["dims"] <= 2) & frame[["r2_test", "delta_x"]].notna().all(axis=1)]
    return [run for run in ids if "model_skipped" not in runs.stored[run].tags]


def picture(runs: Runs, run_id: str, name: str, title: str) -> Item:
    text = f"{runs.stored[run_id].name}. Δx is in [-1, 1] coordinates. The metric Δf is divided by the range."
    scene = cache(partial(Scene.stored, runs, run_id))
    return Item(name, title, text, draw=lambda narrow=False: _draw(scene(), narrow), reflows=True)


def of_result(setup: Setup, result: Result, model: str) -> Figure:
    """Only a benchmark may be called for a picture. Of another problem it shows the calls that were made."""
    if result.fronts:
        return front_figures.fronts({"": result.fronts})
    problem, full = setup.problem, result.history.full
    is_known = isinstance(problem, Benchmark) and problem.x_opt is not None
    scene = Scene(problem, result.model, model, problem.from_unit(full.U), result.x_best)
    if is_known and problem.dims <= 2:
        return _draw(scene)
    figure, panels = style.new_panels(1 + is_known, 2, (4.2, 2.9), narrow=False)
    _calls(panels[0], full, problem)
    if is_known:
        _cut(panels[1], scene)
    style.legend_above(figure)
    return figure


def _draw(scene: Scene, narrow: bool = False) -> Figure:
    if scene.problem.dims == 1:
        figure, (axes,) = style.new_panels(1, 1, (6, 3.2), narrow)
        axes.plot(scene.samples[:, 0], scene.problem(scene.samples), ".", color="#777777", label="samples")
        _section(axes, scene, scene.problem.from_unit(np.linspace(-1, 1, 600)[:, None]), lambda X: X[:, 0])
        axes.set_xlabel("x1")
    else:
        figure, panels = style.new_panels(3, 3, (3.2, 2.9), narrow)
        _maps(figure, panels[:2], scene)
        _cut(panels[2], scene)
    style.legend_above(figure)
    return figure


def _calls(axes: Any, full: History, problem: Problem) -> None:
    number, values, meets = np.arange(1, len(full) + 1), problem.sign * full.y, full.violation == 0
    for rows, marker, label in ((meets, ".", "calls"), (full.done & ~meets, "x", "broke a limit")):
        if rows.any():
            axes.plot(number[rows], values[rows], marker, color="#888888", label=label)
    axes.step(number, problem.sign * full.best_so_far(), where="post", color=style.RED, label="best so far")
    shown = values[full.done]
    if shown.max() > 100 * shown.min() > 0:
        style.log_scale(axes, "y")
    axes.set(xlabel="call", ylabel=problem.task.targets[0].output)
    axes.locator_params("x", integer=True)


def _maps(figure: Figure, pair: Any, scene: Scene) -> None:
    a, b = np.meshgrid(*(np.linspace(low, high, 120) for low, high in scene.problem.bounds))
    X = np.column_stack([a.ravel(), b.ravel()])
    true = scene.problem(X)
    levels = np.unique(np.quantile(true, np.linspace(0, 1, 13)))  # equal areas, so that a narrow valley shows
    for axes, values, title in zip(
        pair, (true, scene.predicted(X)), ("true function", f"{scene.name} surrogate"), strict=True
    ):
        shades = style.greys(len(levels) + 1)
        filled = axes.contourf(a, b, values.reshape(a.shape), levels, colors=shades, extend="both")
        axes.plot(*scene.samples.T, ".", color="black", markersize=2, label="samples")
        _mark(axes, scene, scene.optimum, scene.found)
        axes.set(title=title, xlabel="x1", ylabel="x2")
        axes.grid(False)
    figure.colorbar(filled, ax=pair[1], format="%.3g")


def _cut(axes: Any, scene: Scene) -> None:
    start = scene.problem.to_unit(scene.optimum)
    step = scene.problem.to_unit(scene.found) - start
    length = float(np.linalg.norm(step))
    direction = step / length if length else np.eye(len(start))[0]
    U = start + np.linspace(-1, 2, 400)[:, None] * max(length, 0.05) * direction
    X = scene.problem.from_unit(U[(np.abs(U) <= 1 + 1e-12).all(1)])
    _section(axes, scene, X, lambda X: (scene.problem.to_unit(X) - start) @ direction)
    axes.set(title="along the line through both optima", xlabel="distance from the true optimum")


def _section(axes: Any, scene: Scene, X: np.ndarray, position: Any) -> None:
    axes.plot(position(X), scene.problem(X), color="black", label="true function")
    axes.plot(position(X), scene.predicted(X), "--", color=style.colour(scene.name), label="surrogate")
    both = np.array([scene.optimum, scene.found])
    (x0, x1), (f0, f1) = position(both), scene.problem(both)
    axes.plot([x0, x1, x1], [f0, f0, f1], ":", color=style.RED)
    axes.annotate(
        "Δx", ((x0 + x1) / 2, f0), (0, -10), textcoords="offset points", ha="center", color=style.RED
    )
    axes.annotate("Δf", (x1, (f0 + f1) / 2), (5, 0), textcoords="offset points", va="center", color=style.RED)
    _mark(axes, scene, (x0, f0), (x1, f1))
    axes.margins(y=0.1)
    axes.set_ylabel("f")


def _mark(axes: Any, scene: Scene, optimum: Any, found: Any) -> None:
    edge = {"markeredgecolor": "black", "markeredgewidth": 0.6, "clip_on": False}
    axes.plot(*optimum, "*", color="white", markersize=12, label="true optimum", **edge)
    axes.plot(*found, "o", color=style.colour(scene.name), markersize=6, label="optimum found", **edge)
