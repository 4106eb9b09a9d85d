"""One model, put through the folds: what it predicts for unseen rows, and where it puts the optimum."""

import time
import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from metaeval_hydra.advice.dataset import Dataset
from metaeval_hydra.core.seeds import stream
from metaeval_hydra.optimisers.screen import Screen
from metaeval_hydra.optimisers.search import SurrogateSearch
from metaeval_hydra.surrogates import Surrogate
from metaeval_hydra.surrogates.validation import Folds, out_of_fold, split_groups

CONTROLS = ("linear", "mean")
QUICK = SurrogateSearch(generations=30, population_per_dim=6, tolerance=1e-4)
THOROUGH = SurrogateSearch(generations=120, population_per_dim=12)

type Repeats = list[Folds]


@dataclass
class Assessment:
    name: str
    surrogate: Surrogate  # fitted on all rows
    predicted: np.ndarray  # (repeats, rows), each row by a fit that did not see it
    optimum: np.ndarray
    fold_optima: np.ndarray
    is_flat: bool
    seconds: float


def repeated_folds(groups: np.ndarray, seed: int) -> Repeats:
    """A small table depends more on how it is split, and is cheaper to split again."""
    return [split_groups(groups, stream(seed, "folds", k)) for k in range(3 if len(groups) < 100 else 2)]


def fitted(model: Any, X: np.ndarray, y: np.ndarray, co: bool = False) -> Surrogate:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the ranking shows the harm
        return Surrogate(model, co=co).fit(X, y)


def unseen(
    model: Any, X: np.ndarray, y: np.ndarray, folds: Folds, co: bool = False
) -> tuple[np.ndarray, list[Surrogate]]:
    """The out-of-fold predictions, and the fits that made them."""
    predicted, fits = out_of_fold(partial(fitted, model, co=co), X, y, folds, keep=True)
    if not np.isfinite(predicted).all():
        raise ValueError("it predicts NaN or infinity")
    return predicted, fits


def assess(name: str, model: Any, data: Dataset, screen: Screen, repeats: Repeats, seed: int) -> Assessment:
    done, started = data.done, time.perf_counter()
    is_varied = np.ptp(done.U, axis=0) > 0
    is_level = np.array([each.is_text for each in done.task.space.inputs for _ in each.columns])

    def optimum(
        fit: Surrogate, rows: np.ndarray | None, search: SurrogateSearch, *label: object
    ) -> np.ndarray:
        def snapped(U: np.ndarray) -> np.ndarray:  # no model can judge a change that no run has tried
            return done.task.space.snap(np.where(is_varied, U, done.U[0]))

        def score(U: np.ndarray) -> np.ndarray:
            points = snapped(U)  # mending a rule may lead to a level that was never tried
            is_untried = (points[:, is_level & ~is_varied] > done.U[0, is_level & ~is_varied]).any(1)
            return screen(points, np.where(is_untried, np.nan, fit.predict(points)))

        start = snapped(done.U[[done.best(rows)]])[0]
        return snapped(search.minimise(score, start, float(done.y.std()), stream(seed, *label)).x[None])[0]

    first, fits = unseen(model, done.U, done.y, repeats[0])
    fold_optima = [
        optimum(fit, np.flatnonzero(~test), QUICK, "fold search", k)
        for k, (fit, test) in enumerate(zip(fits, repeats[0], strict=True))
    ]
    predicted = [first, *(unseen(model, done.U, done.y, folds)[0] for folds in repeats[1:])]
    surrogate = fitted(model, done.U, done.y)
    found = optimum(surrogate, None, THOROUGH, "search")
    probes = stream(seed, "probes").uniform(done.U.min(0), done.U.max(0), (200, len(found)))
    is_flat = bool(np.ptp(surrogate.predict(probes)) <= 1e-6 * np.ptp(done.y))
    seconds = time.perf_counter() - started
    return Assessment(name, surrogate, np.array(predicted), found, np.array(fold_optima), is_flat, seconds)
