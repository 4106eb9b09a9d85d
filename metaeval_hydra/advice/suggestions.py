"""The next points to simulate, under the user's column names and in their units."""

import numpy as np
import pandas as pd

from metaeval_hydra.advice.assessment import unseen
from metaeval_hydra.advice.batch import REPEAT, Batch
from metaeval_hydra.advice.forecast import Forecast
from metaeval_hydra.advice.region import Region
from metaeval_hydra.core.inputs import Input
from metaeval_hydra.problems import metrics
from metaeval_hydra.surrogates import Kriging
from metaeval_hydra.surrogates.validation import Folds

DIGITS = 6  # of an input's range


def suggestion_table(batch: Batch, purposes: list[str], forecast: Forecast | None) -> pd.DataFrame:
    """With no model to trust, the prediction is the table's mean and the uncertainty its spread."""
    region, data, U = batch.region, batch.region.data, batch.points
    if not len(U):
        return pd.DataFrame(columns=[*data.space.names, "prediction", "uncertainty", "purpose"])
    values = region.values(U)
    table = pd.DataFrame({each.name: _tidy(each, values[each.name]) for each in data.allowed.inputs})
    mean, std = forecast(U) if forecast else (data.y.mean(), data.y.std())
    added = {"prediction": data.request.sign * mean, "uncertainty": std}
    for limit, model in zip(data.request.limits, region.limits, strict=True):
        added[f"predicted {limit.output}"] = limit.value(model.predict(U))
    doubts = np.where(batch.risky, " (risky)", "")
    added["purpose"] = [f"{purpose}{doubt}" for purpose, doubt in zip(purposes, doubts, strict=True)]
    for name, column in added.items():
        table[f"{name} (advice)" if name in table else name] = column
    return table


def _tidy(allowed: Input, values: np.ndarray) -> list[object]:
    if allowed.levels or allowed.integer or allowed.is_constant:
        return values.tolist()
    decimals = DIGITS - int(np.floor(np.log10(allowed.high - allowed.low)))
    return [min(max(round(value, decimals), allowed.low), allowed.high) for value in values.tolist()]


def suggestion_notes(batch: Batch, forecast: Forecast | None, count: int) -> list[str]:
    data, notes = batch.region.data, []
    if data.feasible.any():
        best = np.flatnonzero(data.feasible)[data.y[data.feasible].argmin()]
        within = " within the limits" if data.request.limits else ""
        value = data.request.sign * data.y[best]
        notes.append(f"The best result so far{within} is {value:.10g}, in row {data.rows[best]}.")
        if forecast and len(batch.points):
            is_beside = batch.distance(batch.points[:1], data.U[[best]])[0] < 3 * REPEAT
            if is_beside or forecast.model.predict(batch.points[:1])[0] >= data.y[best]:
                notes.append("The best bet is expected to gain little or nothing on that row.")
    else:
        notes.append("No row meets the limits yet.")
    if any(batch.risky):
        notes.append("A point marked risky may fail or break a limit. No safer one was found.")
    if len(batch.points) < count:
        notes.append(f"{len(batch.points)} of {count} suggestions: no other point within the bounds is new.")
    return notes


def limit_notes(region: Region, folds: Folds) -> list[str]:
    data, notes = region.data, []
    for limit, margin in zip(data.request.limits, data.margins.T, strict=True):
        r2 = metrics.r2(margin, unseen(Kriging(), data.U, margin, folds)[0])
        accuracy = "" if np.isnan(r2) else f" (R² {r2:.2f} on unseen rows)"
        notes.append(
            f"{limit} is met by {(margin <= 0).sum()} of {len(margin)} rows. Kriging predicts it{accuracy}, "
            "and suggestions keep two standard deviations inside it where they can."
        )
        if r2 < 0.5:
            notes.append(
                f"{limit.output} is predicted poorly, so suggestions may break its limit. "
                "If you set it yourself, give it bounds and not a limit."
            )
    return notes
