"""The data behind the report's figures."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metaeval_hydra.advice.assessment import Assessment, fitted
from metaeval_hydra.advice.dataset import Dataset
from metaeval_hydra.advice.forecast import Forecast
from metaeval_hydra.advice.region import Region
from metaeval_hydra.core.inputs import Input
from metaeval_hydra.core.space import to_unit
from metaeval_hydra.problems import metrics
from metaeval_hydra.surrogates.validation import Folds

SHARES = (0.125, 0.25, 0.5)  # of each fold's training rows
STEPS = 60


@dataclass
class Slice:
    input: Input
    values: np.ndarray
    at: Any  # the best bet's value
    mean: np.ndarray
    std: np.ndarray
    is_safe: np.ndarray


def importance(assessment: Assessment, data: Dataset, rng: np.random.Generator) -> pd.Series:
    """The share of the prediction's variance that each input has a part in, by Jansen's estimator."""
    base, donors = data.U[rng.integers(len(data.U), size=(2, 1000))]
    predicted, shares, start = assessment.surrogate.predict(base), {}, 0
    for each in (each for each in data.space.inputs if each.columns):
        columns = slice(start, start + len(each.columns))
        mixed, start = base.copy(), columns.stop
        mixed[:, columns] = donors[:, columns]
        change = assessment.surrogate.predict(mixed) - predicted
        shares[each.name] = np.mean(change**2) / (2 * predicted.var() or 1.0)
    return pd.Series(shares).sort_values(ascending=False)


def learning_curve(
    assessment: Assessment, data: Dataset, folds: Folds, rng: np.random.Generator
) -> pd.Series:
    """The error on unseen rows, by the number of rows fitted. Rows are added a group at a time."""
    order = np.argsort(rng.permutation(data.groups.max() + 1)[data.groups], kind="stable")
    full = min(int((~test).sum()) for test in folds)
    errors = {}
    for size in (size for share in SHARES if (size := int(share * full)) >= 3):
        predicted = np.empty(len(data.y))
        try:
            for test in folds:
                rows = order[~test[order]][:size]
                fit = fitted(assessment.surrogate.model, data.U[rows], data.y[rows])
                predicted[test] = fit.predict(data.U[test])
        except Exception:  # a user's regressor may need more rows
            continue
        errors[size] = metrics.rmse(data.y, predicted)
    return pd.Series(errors | {full: metrics.rmse(data.y, assessment.predicted[0])})


def slice_through(point: np.ndarray, along: Input, region: Region, forecast: Forecast) -> Slice:
    space, values = region.data.space, _steps(along)
    table = region.values(np.tile(point, (len(values), 1)))
    U = to_unit(space.encode(table | {along.name: values}), space.bounds)
    mean, std = forecast(U)
    return Slice(along, values, table[along.name][0], region.data.request.sign * mean, std, region.is_safe(U))


def _steps(along: Input) -> np.ndarray:
    if along.levels:
        return np.array(sorted(along.levels))
    values = np.linspace(along.low, along.high, STEPS)
    return np.unique(np.rint(values)) if along.integer else values
