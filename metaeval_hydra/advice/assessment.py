"""One model, put through the folds: what it predicts for unseen rows, and where it puts the optimum."""

import time
import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from metaeval_hydra.advice.region import QUICK, THOROUGH, Region
from metaeval_hydra.core.seeds import stream
from metaeval_hydra.surrogates import Surrogate
from metaeval_hydra.surrogates.validation import Folds, out_of_fold, split_groups

CONTROLS = ("linear", "mean")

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


def assess(name: str, model: Any, region: Region, repeats: Repeats, seed: int) -> Assessment:
    data, started = region.data, time.perf_counter()
    first, fits = unseen(model, data.U, data.y, repeats[0])
    fold_optima = [
        region.minimise(fit.predict, region.ranked(~test)[0], QUICK, stream(seed, "fold search", k))
        for k, (fit, test) in enumerate(zip(fits, repeats[0], strict=True))
    ]
    predicted = [first, *(unseen(model, data.U, data.y, folds)[0] for folds in repeats[1:])]
    surrogate = fitted(model, data.U, data.y)
    optimum = region.minimise(surrogate.predict, region.ranked()[0], THOROUGH, stream(seed, "search"))
    probes = stream(seed, "probes").uniform(-1, 1, (200, data.U.shape[1]))
    is_flat = bool(np.ptp(surrogate.predict(probes)) <= 1e-6 * np.ptp(data.y))
    seconds = time.perf_counter() - started
    return Assessment(name, surrogate, np.array(predicted), optimum, np.array(fold_optima), is_flat, seconds)
