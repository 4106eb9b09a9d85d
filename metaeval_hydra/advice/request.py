"""What the user asked for, checked, and with every name matched to a column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from metaeval_hydra.core.errors import InputError, flag, number
from metaeval_hydra.core.inputs import Input
from metaeval_hydra.core.parsing import parse_input, parse_limits
from metaeval_hydra.core.task import Limit
from metaeval_hydra.problems.description import read_description
from metaeval_hydra.tables import find_column, read_table

MAX_ROWS = 5000


@dataclass(frozen=True)
class Request:
    target: str
    inputs: list[str] | None  # None leaves the choice to us
    maximise: bool
    bounds: dict[str, Input]
    limits: tuple[Limit, ...]
    failed_value: float | None
    asks_about_failures: bool
    low: str | None
    group: str | None

    @property
    def sign(self) -> float:
        return -1.0 if self.maximise else 1.0

    @property
    def outputs(self) -> list[str]:
        return list(dict.fromkeys([self.target, *(limit.output for limit in self.limits)]))

    @property
    def reserved(self) -> list[str]:
        """The columns that have another part to play than that of an input."""
        return [*self.outputs, *filter(None, (self.low, self.group))]


def load(data: Any, sheet: str | None) -> pd.DataFrame:
    if isinstance(data, str | Path):
        return read_table(data, sheet, MAX_ROWS)
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"data must be a pandas DataFrame or a file's path, not {type(data).__name__}.")
    if len(data) > MAX_ROWS:
        raise InputError(f"The table has more than {MAX_ROWS:,} rows, which is the limit. Keep a sample.")
    if any(data.index.names) and not set(data.index.names) & set(data.columns):
        data = data.reset_index()  # a named index may be an input
    frame = data.set_axis([str(name) for name in data.columns], axis=1).dropna(how="all")
    if frame.columns.has_duplicates:
        raise InputError(
            f"Two columns are called '{frame.columns[frame.columns.duplicated()][0]}'. Rename one."
        )
    return frame if frame.index.is_unique else frame.reset_index(drop=True)


def make_request(frame: pd.DataFrame, problem: str | Path | None, given: Mapping[str, Any]) -> Request:
    """`given` holds the arguments of `recommend`. Those that are not None replace the problem file's."""
    file = read_description(problem) if problem is not None else None
    target = given["target"] if given["target"] is not None else file and file.entries.get("target")
    if target is None:
        raise InputError(
            f"Name the column to optimise with target=. The table has: {', '.join(frame.columns)}."
        )
    maximise = (
        given["maximise"] if given["maximise"] is not None else bool(file and file.task.targets[0].maximise)
    )
    limits = (
        parse_limits(given["limits"]) if given["limits"] is not None else file.task.limits if file else ()
    )
    inputs = given["inputs"] if given["inputs"] is not None else file and file.task.space.names
    described = [*(file.task.space.inputs if file else ()), *_bounds(given["bounds"])]
    failed_value = given["failed_value"]
    is_waived = isinstance(failed_value, str) and failed_value.lower() == "none"

    def column(name: Any) -> str:
        return find_column(frame, str(name))

    request = Request(
        target=column(target),
        inputs=None if inputs is None else _input_names(frame, inputs),
        maximise=flag("maximise", maximise),
        bounds={column(each.name): replace(each, name=column(each.name)) for each in described},
        limits=tuple(replace(limit, output=column(limit.output)) for limit in limits),
        failed_value=None if failed_value is None or is_waived else number("failed_value", failed_value),
        asks_about_failures=not is_waived,
        low=None if given["low"] is None else column(given["low"]),
        group=None if given["group"] is None else column(given["group"]),
    )
    _check_parts(request)
    for name in map(column, given["bounds"] or ()):
        if request.inputs is not None and name not in request.inputs:
            raise InputError(f"'{name}' has bounds, but is not among the inputs. Add it to them.")
    return request


def _bounds(entries: Any) -> list[Input]:
    if entries is not None and not isinstance(entries, Mapping):
        raise InputError("Write bounds by name, such as {height: [0.1, 0.5], gauge: {levels: [1, 2, 4]}}.")
    return [parse_input(str(name), entry) for name, entry in (entries or {}).items()]


def _input_names(frame: pd.DataFrame, inputs: Any) -> list[str]:
    if isinstance(inputs, Mapping):
        raise InputError("inputs is a list of column names. Give their ranges and levels with bounds.")
    pieces = [str(name) for name in (inputs if pd.api.types.is_list_like(inputs) else [inputs])]
    if not pieces:
        raise InputError("inputs is empty. Name at least one column, or leave it out.")
    names = []
    while pieces:
        count = _pieces_of_first(frame, pieces)
        names.append(find_column(frame, ",".join(pieces[:count])))
        pieces = pieces[count:]
    return list(dict.fromkeys(names))


def _pieces_of_first(frame: pd.DataFrame, pieces: Sequence[str]) -> int:
    """The command line splits a name such as `Force, peak` at its comma."""
    known = {name.casefold() for name in frame.columns}
    counts = range(1, len(pieces) + 1)
    return max((n for n in counts if ",".join(pieces[:n]).strip().casefold() in known), default=1)


def _check_parts(request: Request) -> None:
    if request.target in (request.low, request.group):
        raise InputError(f"'{request.target}' is the target, so low and group must name other columns.")
    for name in [*(request.inputs or ()), *request.bounds]:
        if name in (*request.outputs, request.low):
            raise InputError(
                f"'{name}' is given both as an input and as an output. "
                "Use inputs and bounds for what you set, and target, limits and low for results."
            )
