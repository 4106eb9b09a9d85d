"""Calls from a user's table of results, and a table from calls."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from metaeval_hydra.core.call import Call
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.inputs import Input, level_text
from metaeval_hydra.core.task import FAILURE_SIZE, HIGH, Task, usable
from metaeval_hydra.simulators.outputs import as_outputs
from metaeval_hydra.tables import blanks, find_column, numbers, read_table

MAX_ROWS = 10_000
ERROR, FIDELITY = "error", "fidelity"  # columns of ours


def frame_of(table: Any) -> pd.DataFrame:
    """From a file's path, a DataFrame, or anything that makes one, such as a list of dicts or one dict."""
    if isinstance(table, str | Path):
        return read_table(table)
    try:
        is_row = isinstance(table, dict) and not any(map(np.ndim, table.values()))
        return pd.DataFrame([table] if is_row else table).rename(columns=str)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"That is no table ({error}). Give a DataFrame, a list of dicts or a file's path."
        ) from None


def input_columns(frame: pd.DataFrame, task: Task) -> dict[str, list[Any]]:
    """By the task's names. A constant input need not be there."""
    columns = {}
    for each in task.space.inputs:
        if each.is_constant and each.name not in frame:
            columns[each.name] = each.decode(np.empty((len(frame), 0))).tolist()
            continue
        name = find_column(frame, each.name)
        columns[each.name] = _values(each, frame, name)
        if (lacks := blanks(frame, name) | pd.isna(np.array(columns[each.name], dtype=object))).any():
            raise InputError(
                f"Row {frame.index[lacks][0]} has no usable value for {name}. Mend or delete that row."
            )
    return columns


def _values(each: Input, frame: pd.DataFrame, name: str) -> list[Any]:
    if each.is_text:
        exact = {level_text(level): level for level in each.levels}
        near = {text.casefold(): level for text, level in exact.items()}
        texts = (level_text(cell).strip() for cell in frame[name])
        return [exact.get(text, near.get(text.casefold(), text)) for text in texts]
    return [int(x) if each.integer and x.is_integer() else x for x in numbers(frame, name).tolist()]


def calls_of(table: Any, task: Task) -> list[Call]:
    """A row with a blank result is still running, and is passed over. Any other that is no number has failed."""
    frame = frame_of(table)
    if len(frame) > MAX_ROWS:
        raise InputError(
            f"The table has {len(frame):,} rows, and the limit is {MAX_ROWS:,}. Keep the best and a sample."
        )
    names = {name: find_column(frame, name) for name in task.outputs}
    has_error = ~blanks(frame, ERROR) & (ERROR not in names.values()) if ERROR in frame else False
    fidelity = frame[FIDELITY].astype(str) if FIDELITY in frame and FIDELITY not in task.space.names else HIGH
    frame = frame.assign(**{"\0": fidelity})
    is_blank = np.array([blanks(frame, column) for column in names.values()])
    is_blank[len(task.targets) :] &= (frame["\0"] == HIGH).to_numpy()
    has_mark = (~usable(np.array([numbers(frame, column) for column in names.values()])) & ~is_blank).any(0)
    frame = frame[~is_blank.any(0) | has_mark | (has_error & is_blank[0])]
    inputs, outputs = (
        input_columns(frame, task),
        {name: numbers(frame, column) for name, column in names.items()},
    )
    used = {*names.values(), *(find_column(frame, x.name) for x in task.space.inputs if not x.is_constant)}
    others = frame.drop(columns=[*used, *task.space.names, ERROR, FIDELITY, "\0"], errors="ignore")
    calls = []
    for row, (level, rest) in enumerate(zip(frame["\0"], others.to_dict("index").values(), strict=True)):
        given = as_outputs(rest) | {name: float(column[row]) for name, column in outputs.items()}
        point = {name: column[row] for name, column in inputs.items()}
        is_done = abs(given[task.outputs[0]]) < FAILURE_SIZE  # type: ignore[arg-type]
        error = None if is_done else "it is marked as failed in the table"
        calls.append(
            Call(point, level, "done" if is_done else "failed", given, error, cost=0.0, source="table")
        )
    return _placed(calls, task.space.places(inputs) & frame["\0"].isin(task.fidelities).to_numpy())


def warm_start(file: str, task: Task) -> list[Call]:
    try:
        calls = calls_of(file, task)
    except InputError as error:
        raise InputError(f"In the warm start: {error}") from None
    if not calls:
        raise InputError(f"{file} has no results yet. Leave out the warm start.")
    return calls


def _placed(calls: list[Call], has_place: np.ndarray) -> list[Call]:
    if not has_place.all():
        first = calls[int(has_place.argmin())]
        text = (
            f"{(~has_place).sum()} of the table's {len(calls)} results have a level, a constant or a fidelity "
            f"that the problem lacks, such as {first.inputs} at the fidelity {first.fidelity}."
        )
        if not has_place.any():
            raise InputError(f"{text} Spell them as the problem does.")
        warnings.warn(f"{text} They inform nothing.", stacklevel=4)
    return calls


def table_of(calls: Sequence[Call], task: Task, fidelity: str = HIGH) -> pd.DataFrame:
    """The calls that have ended: their inputs, then their outputs. A failed call has no number for a target."""
    ended = [call for call in calls if call.fidelity == fidelity and call.state in ("done", "failed")]
    inputs = dict.fromkeys([*task.space.names, *(name for call in ended for name in call.inputs)])
    needed = task.outputs if fidelity == HIGH else task.outputs[: len(task.targets)]
    names = dict.fromkeys([*needed, *(name for call in ended for name in call.outputs if name not in inputs)])
    rows = [
        call.outputs | call.inputs | ({} if call.state == "done" else dict.fromkeys(needed, np.nan))
        for call in ended
    ]
    index = pd.Index([call.number for call in ended])
    table = pd.DataFrame(rows, index, [*inputs, *names]).reset_index(drop=True)
    if any(call.state == "failed" for call in ended) and ERROR not in table:
        table[ERROR] = [call.error if call.state == "failed" else None for call in ended]
    return table
