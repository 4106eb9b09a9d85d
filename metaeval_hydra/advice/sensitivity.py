"""Sobol's indices of a surrogate, over the bounds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from metaeval_hydra.core.seeds import stream
from metaeval_hydra.core.space import Space

LEAST_R2 = 0.7  # on unseen rows
ROUGH_R2 = 0.9
MOST_POINTS = 40_000


@dataclass
class Sensitivity:
    table: pd.DataFrame  # input, first_order and total. The indices are blank where they would mislead.
    remark: str


def sensitivity(
    space: Space, predict: Callable[[np.ndarray], np.ndarray], r2: float, seed: int
) -> Sensitivity:
    """`r2` is the surrogate's on unseen rows, or NaN if it is not trusted at all."""
    table = pd.DataFrame({"input": space.names, "first_order": np.nan, "total": np.nan})
    if ties := [rule.text for rule in space.rules if len(rule.names) > 1]:
        rules = "; ".join(dict.fromkeys(ties))
        reason = (
            f"Rules tie the inputs ({rules}). Sobol indices need inputs that vary freely, so none are given."
        )
        return Sensitivity(table, reason)
    if not r2 >= LEAST_R2:
        measured = "" if np.isnan(r2) else f" (R² {r2:.2f} on unseen rows, and they need {LEAST_R2})"
        return Sensitivity(
            table, f"The model is too poor for Sobol indices{measured}. More results may help."
        )

    def function(shares: np.ndarray) -> np.ndarray:
        U = space.snap(space.from_cube(shares[:-1].T))
        return np.concatenate([predict(part) for part in np.array_split(U, len(U) // 8192 + 1)])

    count = len(space.inputs) + 1  # SciPy needs two or more, so one is added that has no effect
    n = 2 ** int(np.log2(max(MOST_POINTS / (count + 2), 1024)))
    found = stats.sobol_indices(
        func=function, n=n, dists=[stats.uniform()] * count, rng=stream(seed, "sobol")
    )
    table["total"] = found.total_order[:-1].clip(0, 1).round(4)
    table["first_order"] = found.first_order[:-1].clip(0, table["total"].to_numpy()).round(4)
    caution = ", so take them as rough" if r2 < ROUGH_R2 else ""
    return Sensitivity(
        table, f"The indices are those of the model, whose R² on unseen rows is {r2:.2f}{caution}."
    )


def stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """One target's table as it is, or those of several with a first column that names the target."""
    table = pd.concat(tables, names=["target"]).reset_index(level=0).reset_index(drop=True)
    return table if len(tables) > 1 else table.drop(columns="target")
