"""A table as the models see it: inputs in [-1, 1] coordinates, and values to minimise."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metaeval_hydra.advice.choice import choose_inputs
from metaeval_hydra.advice.inputs import allowed, observed, read_input
from metaeval_hydra.advice.neighbours import neighbour_groups
from metaeval_hydra.advice.other_outputs import check_independent, check_known_in_advance
from metaeval_hydra.advice.outcomes import Outcomes, check_no_failure_mark, outlier_notes, read_outcomes
from metaeval_hydra.advice.request import Request
from metaeval_hydra.advice.wording import listed, rows_named
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.space import Space, to_unit
from metaeval_hydra.core.task import usable
from metaeval_hydra.tables import blanks, numbers

MAX_COLUMNS = 50  # a text input counts once for each level
LEAST_POINTS = 3


@dataclass
class Dataset:
    """`U`, `y`, `margins`, `low`, `groups` and `rows` describe the finished runs."""

    request: Request
    space: Space  # what the table holds, which sets the coordinates
    allowed: Space  # what may be suggested
    U: np.ndarray
    y: np.ndarray
    margins: np.ndarray
    low: np.ndarray
    groups: np.ndarray
    rows: np.ndarray  # as the user's table numbers them
    failed: np.ndarray
    pending: np.ndarray
    coarse_only: np.ndarray  # points that have no result but the coarse one, which is the last column

    @property
    def feasible(self) -> np.ndarray:
        return self.margins.max(1, initial=0) <= 0

    @property
    def judged(self) -> np.ndarray:
        """The rows among which a model should find the best: those within the limits, if there are enough."""
        return self.feasible if self.feasible.sum() >= 15 else np.ones(len(self.y), dtype=bool)

    @property
    def n_groups(self) -> int:
        return len(np.unique(self.groups))


def make_dataset(frame: pd.DataFrame, request: Request, notes: list[str]) -> Dataset:
    outcomes = read_outcomes(frame, request)
    _check_enough(int(outcomes.finished.sum()))
    names = choose_inputs(frame, request, outcomes, notes)
    if request.inputs is None:
        check_known_in_advance(frame, names, outcomes.finished)
    table = pd.DataFrame({name: read_input(frame, name, request.bounds.get(name)) for name in names})
    located = table.notna().all(axis=1).to_numpy()
    finished, failed = located & outcomes.finished, located & outcomes.failed
    _check_enough(len(table[finished].drop_duplicates()))
    low = numbers(frame, request.low) if request.low else np.full(len(frame), np.nan)
    low = request.sign * np.where(usable(low), low, np.nan)
    coarse_only = located & outcomes.pending & ~np.isnan(low)
    pending = located & outcomes.pending & ~coarse_only

    space = _space(table[located])
    U = np.full((len(frame), len(space.columns)), np.nan)
    U[located] = to_unit(space.encode(table[located]), space.bounds)
    y = outcomes.values[request.target][finished]
    if request.asks_about_failures:
        check_no_failure_mark(request.target, np.unique(np.column_stack([U[finished], y]), axis=0)[:, -1])
    if request.inputs is None:
        check_independent(space, U[finished])

    notes.insert(0, f"Inputs: {', '.join(names)}.")
    notes += _row_notes(frame.index, outcomes, located, coarse_only)
    notes += outlier_notes(request.target, request.sign * y, frame.index[finished].to_numpy())
    return Dataset(
        request,
        space,
        _allowed(space, table[finished], request, notes),
        U[finished],
        request.sign * y,
        np.array([x.margin(outcomes.values[x.output]) for x in request.limits])
        .reshape(-1, len(frame))
        .T[finished],
        low[finished],
        _groups(frame[finished], request.group, U[finished], notes),
        frame.index[finished].to_numpy(),
        U[failed],
        U[pending],
        np.column_stack([U, low])[coarse_only],
    )


def _check_enough(points: int) -> None:
    if points < LEAST_POINTS:
        raise InputError(
            f"The table has results at {points} different point{'s' * (points != 1)}, and needs at least "
            f"{LEAST_POINTS}. Add runs: ten for each input is a good start."
        )


def _space(table: pd.DataFrame) -> Space:
    space = Space(tuple(observed(table[name]) for name in table))
    if len(space.columns) > MAX_COLUMNS:
        raise InputError(
            f"The table has {len(space.columns)} inputs, counting each level of a text input, and the limit "
            f"is {MAX_COLUMNS}. Choose fewer with inputs=."
        )
    return space


def _allowed(space: Space, finished: pd.DataFrame, request: Request, notes: list[str]) -> Space:
    given = request.bounds
    result = Space(tuple(allowed(x, finished[x.name], given.get(x.name), notes) for x in space.inputs))
    if not result.columns:
        raise InputError("The bounds leave no input free to vary. Widen them.")
    if constant := [each.name for each in space.inputs if each.is_constant]:
        notes.append(f"Constant, so left out of the fit and kept in the suggestions: {listed(constant)}.")
    if whole := [x.name for x in result.inputs if x.integer and x.columns and x.name not in given]:
        notes.append(
            f"Kept to whole numbers, as in the table: {listed(whole)}. Give bounds to allow fractions."
        )
    numeric = finished.select_dtypes(float)
    if skewed := [name for name, x in numeric.items() if x.min() > 0 and x.median() < 0.01 * np.ptp(x)]:
        notes.append(f"Spread over orders of magnitude, so better given as logarithms: {listed(skewed)}.")
    return result


def _row_notes(rows: pd.Index, outcomes: Outcomes, located: np.ndarray, coarse_only: np.ndarray) -> list[str]:
    kinds = {
        "Left out, as an input is blank: {}.": ~located,
        "Failed, so left out of the fit and avoided: {}.": located & outcomes.failed,
        "Blank, so taken as still running and not suggested again: {}.": (
            located & outcomes.pending & ~coarse_only
        ),
        "With a coarse result only: {}.": coarse_only,
    }
    return [text.format(rows_named(rows[mask])) for text, mask in kinds.items() if mask.any()]


def _groups(frame: pd.DataFrame, column: str | None, U: np.ndarray, notes: list[str]) -> np.ndarray:
    if column is None:
        groups = neighbour_groups(U)
        if (count := groups.max() + 1) < len(U):
            notes.append(f"Near neighbours stay in one fold: the {len(U)} rows form {count} groups.")
    else:
        if (is_blank := blanks(frame, column)).any():
            raise InputError(
                f"The group '{column}' is blank in {rows_named(frame.index[is_blank])}. Fill it in."
            )
        groups = pd.factorize(frame[column].astype(str))[0]
        notes.append(f"Rows with the same {column} stay in one fold: {groups.max() + 1} groups.")
    if groups.max() == 0:
        raise InputError("All rows fall in one group, so none is left to test on. Give group= more groups.")
    return groups
