"""Whether a coarse result helps to predict the fine one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from metaeval_hydra.advice.assessment import fitted, unseen
from metaeval_hydra.advice.dataset import Dataset
from metaeval_hydra.advice.ranking import chance_level, interval, resamples
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.problems import metrics
from metaeval_hydra.surrogates import CoarseTrend, Kriging, Surrogate
from metaeval_hydra.surrogates.validation import split_groups

LEAST_ROWS = 5
WORTHWHILE = 0.9  # the error with the coarse result, as a share of the error without it


@dataclass
class Coarse:
    name: str
    surrogate: Surrogate
    metrics: dict[str, float]
    verdict: str


def coarse_candidates(data: Dataset) -> dict[str, Any]:
    """Rows with a coarse result alone can guide a model that needs no coarse run at a new point."""
    if data.request.low is None:
        return {}
    if len(np.unique(data.groups[~np.isnan(data.low)])) < LEAST_ROWS:
        raise InputError(
            f"To judge '{data.request.low}', at least {LEAST_ROWS} independent rows need both it and "
            f"'{data.target.output}'. Add some, or leave out low."
        )
    is_enough = len(data.coarse_only) >= LEAST_ROWS
    return {"gp+coarse_rows": CoarseTrend(Kriging(), data.coarse_only)} if is_enough else {}


def judge_coarse(name: str, model: Any, data: Dataset, rng: np.random.Generator) -> Coarse:
    """The same model on the same folds, with and without each row's coarse result."""
    rows = ~np.isnan(data.low)
    X, y, groups = np.column_stack([data.done.U, data.low])[rows], data.done.y[rows], data.groups[rows]
    folds = split_groups(groups, rng)
    alone, helped = unseen(model, X[:, :-1], y, folds)[0], unseen(model, X, y, folds, co=True)[0]
    floor = 1e-6 * y.std() or 1.0  # a smaller error is rounding

    def share(draw: Any) -> float:
        return (metrics.rmse(y[draw], helped[draw]) + floor) / (metrics.rmse(y[draw], alone[draw]) + floor)

    low, high = interval(np.array([[share(draw)] for draw in resamples(groups, rng)]))[:, 0]
    ratio = share(slice(None))
    # The interval holds the fits fixed, so alone it can take a lucky fit for a gain.
    is_related = abs(metrics.spearman(y, X[:, -1])) > chance_level(len(y))
    change = f"given it, the error of {name} is {ratio:.0%} ({low:.0%} to {high:.0%}) of that without it"
    verdict = (
        f"The coarse result '{data.request.low}' helps: {change}, so try each suggestion coarsely first."
        if is_related and high < 1 and ratio < WORTHWHILE
        else f"The coarse result '{data.request.low}' does not clearly help: {change}."
    )
    measured = {"r2": metrics.r2(y, helped), "rmse": metrics.rmse(y, helped), "rmse_ratio": ratio}
    return Coarse(f"{name}+low", fitted(model, X, y, co=True), measured, verdict)
