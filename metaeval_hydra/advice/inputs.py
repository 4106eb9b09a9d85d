"""An input's column: its values, their range, and what a suggestion may take."""

import unicodedata
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metaeval_hydra.advice.wording import listed
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.inputs import Input
from metaeval_hydra.core.task import usable
from metaeval_hydra.tables import blanks, numbers
from metaeval_hydra.tables.cells import is_number

MAX_LEVELS = 20


def is_text(cells: pd.Series) -> bool:
    """A few words among numbers are faults, and not levels."""
    if cells.dtype.kind in "biuf":
        return cells.dtype.kind == "b"
    return sum(is_number(cell) and not isinstance(cell, bool) for cell in cells) < len(cells) / 2


def read_input(frame: pd.DataFrame, name: str, given: Input | None) -> pd.Series:
    """Floats or text, missing where the cell is blank."""
    is_blank = blanks(frame, name)
    if is_blank.all():
        raise InputError(f"The input '{name}' is blank in every row. Fill it in, or leave it out.")
    if (given and given.is_text) or is_text(frame[name][~is_blank]):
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
    low, high = given.span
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
