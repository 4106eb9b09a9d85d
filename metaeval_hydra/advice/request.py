"""What the user asked for, checked, and with every name matched to a column."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from metaeval_hydra.core.errors import InputError, number
from metaeval_hydra.core.inputs import Input
from metaeval_hydra.core.parsing import parse_input, parse_limits, parse_targets
from metaeval_hydra.core.task import Limit, Target
from metaeval_hydra.tables import find_column, read_table
from metaeval_hydra.tables.limits import check_extent

MAX_ROWS = 5000
PARAMETER = re.compile(r"^(params[_.]|config/)")  # how Optuna, MLflow and Ray Tune name an input's column


@dataclass(frozen=True)
class Request:
    targets: tuple[Target, ...]
    inputs: list[str] | None  # None leaves the choice to us
    bounds: dict[str, Input]
    linear: set[str]  # inputs with `log: false`
    limits: tuple[Limit, ...]
    rules: list[Any]  # the problem file's and the option's, as they were written
    spellings: dict[str, str]  # the column of each name that has bounds, which a rule may use too
    failed_value: float | None
    asks_about_failures: bool
    low: str | None
    group: str | None

    @property
    def outputs(self) -> list[str]:
        return list(dict.fromkeys([*(x.output for x in self.targets), *(x.output for x in self.limits)]))

    @property
    def reserved(self) -> list[str]:
        """The columns that have another part to play than that of an input."""
        return [*self.outputs, *filter(None, (self.low, self.group))]


def load(data: Any, sheet: str | None) -> pd.DataFrame:
    if isinstance(data, str | Path):
        return read_table(data, sheet, MAX_ROWS, allow_empty=True)
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"data must be a pandas DataFrame or a file's path, not {type(data).__name__}.")
    check_extent(len(data), len(data.columns), MAX_ROWS)
    if any(data.index.names) and not set(data.index.names) & set(data.columns):
        data = data.reset_index()  # a named index may be an input
    frame = data.set_axis([str(name) for name in data.columns], axis=1).dropna(how="all")
    if frame.columns.has_duplicates:
        raise InputError(
            f"Two columns are called '{frame.columns[frame.columns.duplicated()][0]}'. Rename one."
        )
    return frame if frame.index.is_unique else frame.reset_index(drop=True)


def make_request(frame: pd.DataFrame, described: Mapping[str, Any], given: Mapping[str, Any]) -> Request:
    """`given` holds the arguments of `recommend`. Those that are not None replace the problem file's entries."""
    options = {**described, "low": None} | {key: value for key, value in given.items() if value is not None}
    if options.get("target") is None:
        raise InputError(
            f"Name the column to optimise with target=. The table has: {', '.join(frame.columns)}."
        )
    if not isinstance(options.get("bounds", {}), Mapping):
        raise InputError("Write bounds by name, such as {height: [0.1, 0.5], gauge: {levels: [1, 2, 4]}}.")
    if isinstance(given.get("inputs"), Mapping):
        raise InputError("inputs is a list of column names. Give their ranges and levels with bounds.")

    column = partial(column_for, frame)
    targets, maximise = _columns(frame, "target", options["target"]), options.get("maximise", False)
    if isinstance(maximise, list | tuple) and maximise:
        maximise = _columns(frame, "maximise", maximise)
        maximise = [name for name in maximise if name in targets or given.get("maximise") is not None]
    entries = {
        str(name): entry
        for each in (described.get("inputs"), given.get("bounds"))
        for name, entry in (each or {}).items()
    }
    failed_value = options.get("failed_value")
    is_waived = isinstance(failed_value, str) and failed_value.lower() == "none"
    rules = [each for each in (described.get("rules"), given.get("rules")) if each is not None]
    request = Request(
        targets=parse_targets(targets, maximise),
        inputs=_columns(frame, "inputs", options["inputs"]) if "inputs" in options else None,
        bounds={column(name): parse_input(column(name), entry) for name, entry in entries.items()},
        linear={
            column(name)
            for name, entry in entries.items()
            if isinstance(entry, Mapping) and entry.get("log") is False
        },
        limits=tuple(
            replace(limit, output=column(limit.output)) for limit in parse_limits(options.get("limits"))
        ),
        rules=rules,
        spellings={name: column(name) for name in entries},
        failed_value=None if failed_value is None or is_waived else number("failed_value", failed_value),
        asks_about_failures=not is_waived,
        low=None if options["low"] is None else column(options["low"]),
        group=column(options["group"]) if "group" in options else None,
    )
    _check_parts(request)
    for name in map(column, given.get("bounds") or ()):
        if request.inputs is not None and name not in request.inputs:
            raise InputError(f"'{name}' has bounds, but is not among the inputs. Add it to them.")
    return request


def column_for(frame: pd.DataFrame, name: Any) -> str:
    prefixed = [each for each in frame.columns if PARAMETER.sub("", each) == name]
    return find_column(frame, prefixed[0] if prefixed and name not in frame else str(name))


def blank_table(described: Mapping[str, Any], given: Mapping[str, Any]) -> pd.DataFrame:
    """The header of a table that has not been started."""
    options = {**described} | {key: value for key, value in given.items() if value is not None}
    inputs = [*described.get("inputs", ()), *(given.get("bounds") or ())]
    if not inputs or options.get("target") is None:
        raise InputError(
            "Name your table with data=FILE, such as: recommend data=results.csv target=drag. "
            "For a first design, give problem=FILE, or bounds and target."
        )
    outputs = [target.output for target in parse_targets(options["target"], False)]
    outputs += [limit.output for limit in parse_limits(options.get("limits"))]
    return pd.DataFrame(columns=list(dict.fromkeys(str(name).strip() for name in [*inputs, *outputs])))


def _columns(frame: pd.DataFrame, key: str, names: Any) -> list[str]:
    """The command line splits a name such as `Force, peak` at its comma, so pieces are joined where they fit."""
    pieces = [str(name) for name in (names if pd.api.types.is_list_like(names) else [names])]
    if not pieces:
        raise InputError(f"{key} is empty. Name at least one column, or leave it out.")
    known, found = {name.casefold() for name in frame.columns}, []
    while pieces:
        counts = range(1, len(pieces) + 1)
        count = max((n for n in counts if ",".join(pieces[:n]).strip().casefold() in known), default=1)
        found.append(column_for(frame, ",".join(pieces[:count])))
        pieces = pieces[count:]
    return list(dict.fromkeys(found))


def _check_parts(request: Request) -> None:
    if both := [each.output for each in request.targets if each.output in (request.low, request.group)]:
        raise InputError(f"'{both[0]}' is the target, so low and group must name other columns.")
    if request.low and len(request.targets) > 1:
        raise InputError("low is the coarse result of one target. Give one target, or leave out low.")
    for name in [*(request.inputs or ()), *request.bounds]:
        if name in (*request.outputs, request.low):
            raise InputError(
                f"'{name}' is given both as an input and as an output. "
                "Use inputs and bounds for what you set, and target, limits and low for results."
            )
