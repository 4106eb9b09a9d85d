"""What is expected at a new point, and how surely."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np

from metaeval_hydra.advice.assessment import Assessment, fitted
from metaeval_hydra.advice.dataset import Dataset
from metaeval_hydra.advice.ranking import top_rows
from metaeval_hydra.problems import metrics
from metaeval_hydra.surrogates import Kriging, Surrogate


@dataclass
class Forecast:
    model: Any  # the one that is trusted
    guide: Any  # the best one that knows its own uncertainty
    error: float  # the model's, on the best of the unseen rows

    def __call__(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The prediction and its standard deviation. The guide's alone is too small near an optimum."""
        mean, (other, std) = self.model.predict(U), self.guide.predict(U, return_std=True)
        return mean, np.sqrt(std**2 + (mean - other) ** 2 + self.error**2)

    def best_bet(self, U: np.ndarray) -> np.ndarray:
        """The guide breaks ties, as on a tree's plateau."""
        mean = self.model.predict(U)
        return mean if self.guide is self.model else mean + 1e-3 * (self.guide.predict(U) - mean)

    def optimistic(self, U: np.ndarray, daring: float) -> np.ndarray:
        mean, std = self.guide.predict(U, return_std=True)
        return mean - daring * std


def make_forecast(trusted: list[Assessment], data: Dataset) -> Forecast:
    """`trusted` is in order, best first."""
    guides = [each.surrogate for each in trusted if _has_std(each.surrogate)]
    guide = guides[0] if guides else fitted(Kriging(), data.U, data.y)
    rows = np.flatnonzero(data.judged)[top_rows(data.y[data.judged])]
    return Forecast(trusted[0].surrogate, guide, metrics.rmse(data.y[rows], trusted[0].predicted[:, rows]))


def _has_std(surrogate: Surrogate) -> bool:
    return "return_std" in inspect.signature(surrogate.model_.predict).parameters
