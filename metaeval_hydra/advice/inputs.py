"""Which columns are inputs, and what values each may take."""

import datetime
import re
import unicodedata
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metaeval_hydra.advice.outcomes import Outcomes
from metaeval_hydra.advice.request import Request
from metaeval_hydra.advice.wording import listed
from metaeval_hydra.errors import InputError
from metaeval_hydra.problems.problem import usable
from metaeval_hydra.problems.space import Input
from metaeval_hydra.tables import blanks, numbers
from metaeval_hydra.tables.cells import is_number

MAX_LEVELS = 20

_COUNTER = re.compile(
    r"(run|case|sim|simulation|trial|iter|iteration|sample|design|job|exp|experiment|row|point|test|call)?"
    r"[ _.-]*(id|idx|index|no|nr|num|number|#)?\.?",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"time|date|stamp|started|finished|created", re.IGNORECASE)
_MOMENT = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}|\d{1,2}:\d\d|\d{1,2}[ -][A-Za-z]{3,9}[ -]\d{2,4}$")


def choose_inputs(frame: pd.DataFrame, request: Request, outcomes: Outcomes, notes: list[str]) -> list[str]:
    if request.inputs is not None:
        return request.inputs
    names = [name for name in frame.columns if name not in request.reserved or name in request.bounds]
    free = [name for name in names if name not in request.bounds]
    reasons = {name: reason for name in free if (reason := _not_an_input(frame, name, outcomes))}
    # Alone, a column that counts up is the input that was swept.
    if any(
        name not in reasons and not _counts_up(frame[name]) and frame[name].nunique() > 1 for name in names
    ):
        reasons |= {name: "it counts the rows" for name in free if _counts_up(frame[name])}
    if reasons:
        left_out = listed(f"{name} ({reason})" for name, reason in reasons.items())
        notes.append(f"Not taken as inputs: {left_out}. To choose for yourself, give inputs=.")
    if len(reasons) == len(names):
        raise InputError(f"No column looks like an input. Name them with inputs=, from: {', '.join(frame)}.")
    return [name for name in names if name not in reasons]


def _not_an_input(frame: pd.DataFrame, name: str, outcomes: Outcomes) -> str | None:
    is_blank = blanks(frame, name)
    cells = frame[name][~is_blank]
    is_distinct = cells.nunique() >= 0.9 * len(cells)
    is_numeric = cells.dtype.kind in "iuf"
    if is_blank[outcomes.finished].mean() > 0.5:
        return "mostly blank"
    if name.startswith("Unnamed: ") or not name.strip():
        if is_numeric and (cells % 1 != 0).any():
            raise InputError("A column of measurements has no name. Give it one in the header, or delete it.")
        return "it has no name"
    if _holds_moments(name, cells):
        return "a time stamp"
    if is_numeric and is_distinct and _COUNTER.fullmatch(name) and (cells % 1 == 0).all():
        return "a run number"
    if _is_text(cells):
        return _not_a_text_input(frame[name].astype(str), outcomes)
    return None


def _not_a_text_input(cells: pd.Series, outcomes: Outcomes) -> str | None:
    good, bad = cells[outcomes.finished], cells[outcomes.failed]
    if good.nunique() > max(0.9 * len(good), 4):
        _check_not_measurements(good)
        return "a label"
    if good.nunique() == 1 and len(bad) and not (bad == good.iloc[0]).any():
        return "a run's status"
    return None


def _check_not_measurements(cells: pd.Series) -> None:
    if cells.str.match(r"[^\w]?\s?-?\d+([.,]\d|\s*[^\W\d]{1,4}$|\s*%)").mean() > 0.5:
        raise InputError(
            f"The column '{cells.name}' holds text such as '{cells.iloc[0][:40]}'. "
            "Give each input a column of plain numbers, or leave this one out with inputs=."
        )


def _holds_moments(name: str, cells: pd.Series) -> bool:
    if cells.dtype.kind in "iuf":
        return bool(_CLOCK.search(name) and cells.min() > 1e9)  # seconds since 1970
    kinds = (datetime.date, datetime.time, datetime.timedelta)
    return all(isinstance(cell, kinds) or _MOMENT.match(str(cell)) for cell in cells)


def _counts_up(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iuf" and cells.iloc[0] in (0, 1) and bool((cells.diff().iloc[1:] == 1).all())


def _is_text(cells: pd.Series) -> bool:
    """A few words among numbers are faults, and not levels."""
    if cells.dtype.kind in "biuf":
        return cells.dtype.kind == "b"
    return np.mean([is_number(cell) and not isinstance(cell, bool) for cell in cells]) < 0.5


def read_input(frame: pd.DataFrame, name: str, given: Input | None) -> pd.Series:
    """Floats or text, missing where the cell is blank."""
    is_blank = blanks(frame, name)
    if is_blank.all():
        raise InputError(f"The input '{name}' is blank in every row. Fill it in, or leave it out.")
    if (given and given.is_text) or _is_text(frame[name][~is_blank]):
        return frame[name].astype(object).map(_label).where(~is_blank)
    values = numbers(frame, name)
    if (faults := np.flatnonzero(~usable(values) & ~is_blank)).size:
        raise InputError(
            f"Row {frame.index[faults[0]]} of the input '{name}' holds '{frame[name].iloc[faults[0]]}', "
            "which is not a usable number. Mend or delete that row. If the column is a result, "
            "name the inputs with inputs=."
        )
    return pd.Series(values, index=frame.index, name=name)


def _label(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def observed(column: pd.Series) -> Input:
    """The range or the levels that the table holds."""
    name = str(column.name)
    if column.dtype.kind == "f":
        is_whole = bool((column % 1 == 0).all() and column.abs().max() < 1e9)
        return Input(name, float(column.min()), float(column.max()), integer=is_whole)
    levels = sorted(set(column))
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f"'{name}' holds {len(levels)} different texts, such as '{levels[0][:40]}', and a text input may "
            f"have {MAX_LEVELS}. Write it as plain numbers, or leave it out with inputs=."
        )
    key, count = Counter(map(_spelling, levels)).most_common(1)[0]
    if count > 1:
        twins = listed(f"'{level}'" for level in levels if _spelling(level) == key)
        raise InputError(f"'{name}' holds {twins}. Spell each level in one way.")
    return Input(name, levels=tuple(levels))


def _spelling(level: Any) -> str:
    return unicodedata.normalize("NFKC", _label(level)).casefold().rstrip(".")


def allowed(seen: Input, finished: pd.Series, given: Input | None, notes: list[str]) -> Input:
    """What a suggestion may take. No model can judge a level or a change that no finished run has tried."""
    if seen.is_text:
        return replace(seen, levels=_tried_levels(seen, set(finished), given, notes))
    if given is None:
        return seen
    low, high = (min(given.levels), max(given.levels)) if given.levels else (given.low, given.high)
    if seen.is_constant:
        if not low <= seen.low <= high:
            raise InputError(f"'{seen.name}' is {seen.low:g} in every row, outside its bounds. Widen them.")
        return seen
    if max(seen.low - low, high - seen.high) > 0.25 * (seen.high - seen.low):
        notes.append(
            f"The bounds of {seen.name} reach well past its data ({seen.low:g} to {seen.high:g}). "
            "Predictions out there are extrapolated, and the ranking does not test them."
        )
    return given


def _tried_levels(seen: Input, tried: set[str], given: Input | None, notes: list[str]) -> tuple[str, ...]:
    if given and not given.levels:
        raise InputError(f"'{seen.name}' holds text, so give it levels and not a range.")
    wanted = {_spelling(level): level for level in (given or seen).levels}
    levels = tuple(level for level in seen.levels if level in tried and _spelling(level) in wanted)
    if not levels:
        raise InputError(f"No finished row has one of the given levels of '{seen.name}'. Check their names.")
    if untried := [level for key, level in wanted.items() if key not in map(_spelling, levels)]:
        notes.append(f"No finished row has {seen.name} = {listed(untried)}, so that is never suggested.")
    return levels
