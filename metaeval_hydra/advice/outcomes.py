"""Which rows finished, which failed and which are still running."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metaeval_hydra.advice.request import Request
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.task import usable
from metaeval_hydra.tables import blanks, numbers

_SUMMARIES = ("total", "totals", "sum", "mean", "average", "median")
_STATES = frozendict(
    done=r"ok(ay)?|done|complete|completed|finished|success(ful)?|succeeded|converged|terminated",
    failed=r"fail(ed|ure)?|error|crash(ed)?|diverged|not converged|abort(ed)?|timed? ?out|killed",
    pending=r"running|waiting|pending|queued|submitted|staged|candidate",
    stopped=r"pruned|cancell?ed|abandoned|(early )?stopped",
)
_STATUS = re.compile(r"(.*[ _.])?(status|state)|remarks?|comments?|notes?", re.IGNORECASE)
_SUCCESS = re.compile(r"(is[ _])?(converged|success|succeeded|ok)\??", re.IGNORECASE)


@dataclass
class Outcomes:
    values: dict[str, np.ndarray]
    failed: np.ndarray
    pending: np.ndarray
    stopped: np.ndarray  # by someone's choice, so with a value that is not the run's result
    status: list[str]  # the columns that say how runs ended

    @property
    def finished(self) -> np.ndarray:
        return ~(self.failed | self.pending | self.stopped)


def read_outcomes(frame: pd.DataFrame, request: Request) -> Outcomes:
    _check_no_summary(frame)
    values = {name: numbers(frame, name) for name in request.outputs}
    is_blank = np.array([blanks(frame, name) for name in values])
    failed = (~usable(np.array(list(values.values()))) & ~is_blank).any(0)
    for target in request.targets:
        failed |= values[target.output] == request.failed_value
    if "error" in frame and "error" not in values and frame["error"].dtype.kind == "O":
        failed |= is_blank[0] & ~blanks(frame, "error")  # as a campaign's table marks a failure
    taken = [*request.reserved, *request.bounds, *(request.inputs or ())]
    status = {name: found for name in frame if name not in taken and (found := _states(frame[name]))}
    said = {
        state: np.any([np.zeros(len(frame), bool), *(each[state] for each in status.values())], axis=0)
        for state in _STATES
    }
    pending = said["pending"] | (is_blank.any(0) & ~failed & ~said["failed"])
    ended = ~said["pending"] & ~said["stopped"]
    return Outcomes(
        values, (failed | said["failed"]) & ended, pending & ~said["stopped"], said["stopped"], [*status]
    )


def _states(cells: pd.Series) -> dict[str, np.ndarray] | None:
    """The rows in each state, if the column is one that says how runs ended."""
    words = cells.dropna().astype(str).str.strip(" .!").str.lower().str.replace("_", " ")
    if _SUCCESS.fullmatch(str(cells.name)):
        words = words.replace(
            [r"^(true|yes|1|1\.0)$", r"^(false|no|0|0\.0)$"], ["done", "failed"], regex=True
        )
    elif cells.dtype.kind in "biufmM":
        return None
    found = {state: words.str.fullmatch(pattern) for state, pattern in _STATES.items()}
    is_known = np.any(list(found.values()), axis=0)
    if not is_known.any() or not (is_known.all() or _STATUS.fullmatch(str(cells.name))):
        return None
    return {
        state: rows.reindex(cells.index, fill_value=False).to_numpy(bool) for state, rows in found.items()
    }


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
