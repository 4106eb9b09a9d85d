"""What `recommend` returns."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from metaeval_hydra.advice.assessment import Assessment
from metaeval_hydra.advice.coarse import Coarse
from metaeval_hydra.advice.forecast import Forecast
from metaeval_hydra.advice.region import Region
from metaeval_hydra.surrogates import ByColumns
from metaeval_hydra.surrogates.validation import Folds


@dataclass
class Workings:
    """What the report and the tracked runs need beyond the advice itself."""

    region: Region
    assessments: list[Assessment]  # best first
    folds: Folds
    forecast: Forecast | None
    points: np.ndarray
    coarse: Coarse | None
    seed: int


@dataclass
class Advice:
    """`best` names the model to trust, if any. `models` are fitted, and take the table's own columns."""

    verdict: str
    best: str | None
    ranking: pd.DataFrame
    suggestions: pd.DataFrame
    notes: list[str]
    models: dict[str, ByColumns] = field(repr=False)
    workings: Workings = field(repr=False)
