"""Cross-validation, in which each fold learns everything from its own training part."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metaeval_hydra import metrics
from metaeval_hydra.optimisers.optimiser import FOLDS
from metaeval_hydra.surrogates import Surrogate

Fit = Callable[[np.ndarray, np.ndarray], Surrogate]


@dataclass
class Validation:
    metrics: dict[str, float]
    folds: list[tuple[Surrogate, np.ndarray]]


def split(n: int, rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """Training and test rows of each fold."""
    fold = rng.permutation(n) % FOLDS
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(min(n, FOLDS))]


def cross_validate(
    fit: Fit, X: np.ndarray, y: np.ndarray, rng: np.random.Generator, keep: bool
) -> Validation:
    """With `keep`, the folds' models are returned too."""
    predicted, scores, folds = np.empty(len(y)), [], []
    for train, test in split(len(y), rng):
        model = fit(X[train], y[train])
        predicted[test] = model.predict(X[test])
        scores.append(metrics.r2(y[test], predicted[test]))
        if keep:
            folds.append((model, train))
    measured = {
        "r2": metrics.r2(y, predicted),
        "r2_fold_mean": float(np.mean(scores)),
        "rmse": metrics.rmse(y, predicted),
        "spearman": metrics.spearman(y, predicted),
    }
    return Validation(measured, folds)
