"""Which rows finished, which failed and which are still running."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metaeval_hydra.advice.request import Request
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.task import usable
from metaeval_hydra.tables import blanks, numbers

_SUMMARIES = ("total", "totals", "sum", "mean", "average", "median")


@dataclass
class Outcomes:
    values: dict[str, np.ndarray]
    failed: np.ndarray
    pending: np.ndarray

    @property
    def finished(self) -> np.ndarray:
        return ~(self.failed | self.pending)


def read_outcomes(frame: pd.DataFrame, request: Request) -> Outcomes:
    _check_no_summary(frame)
    values = {name: numbers(frame, name) for name in request.outputs}
    is_blank = np.array([blanks(frame, name) for name in values])
    failed = (~usable(np.array(list(values.values()))) & ~is_blank).any(0)
    if request.failed_value is not None:
        failed |= values[request.target] == request.failed_value
    for name, column in values.items():
        if not usable(column).any():
            raise InputError(f"The column '{name}' holds no results. Choose a column of numbers.")
    return Outcomes(values, failed, is_blank.any(0) & ~failed)


def check_no_failure_mark(target: str, y: np.ndarray) -> None:
    """`y` has one value for each distinct point. A mark is common, or else repeated and far from the rest."""
    values, counts = np.unique(y, return_counts=True)
    value, count = values[counts.argmax()], counts.max()
    rest = y[y != value]
    if count < 3 or len(rest) < 5 or len(values) - 1 < 0.9 * len(rest):
        return
    is_far = np.abs(rest - value).min() > 3 * np.ptp(rest)
    if is_far or count >= max(5, 0.1 * len(y)):
        raise InputError(
            f"{count} of {len(y)} points have exactly {value} as their '{target}', while the others vary. "
            f"If that marks a failed run, add failed_value={value}. If it is a result, add failed_value=none."
        )


def outlier_notes(target: str, y: np.ndarray, rows: np.ndarray) -> list[str]:
    """One row that is far better than all others is more often a slip than a discovery."""
    best, second = np.argsort(y)[:2]
    if len(y) < 10 or not y[second] - y[best] > 3 * (y.max() - y[second]) > 0:
        return []
    return [
        f"Check row {rows[best]}: its {target} is far better than any other, and steers the advice. "
        "If it marks a failed run, give it as failed_value."
    ]


def _check_no_summary(frame: pd.DataFrame) -> None:
    """A spreadsheet's last rows may be a total or an average, labelled in the first column."""
    labels = frame.iloc[:, 0].astype(str).str.strip(" :").str.lower()
    for row, label in labels.tail(3).items():
        if label in _SUMMARIES and (labels == label).sum() == 1:
            raise InputError(f"Row {row} is labelled '{label}', so it is not a run. Delete it.")
