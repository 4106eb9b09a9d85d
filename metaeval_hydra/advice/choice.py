"""Which columns are inputs, when the user has not said."""

import datetime
import re

import pandas as pd

from metaeval_hydra.advice.inputs import is_text
from metaeval_hydra.advice.outcomes import Outcomes
from metaeval_hydra.advice.request import PARAMETER, Request
from metaeval_hydra.advice.wording import inputs_line, listed
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.tables import blanks

_COUNTER = re.compile(
    r"(run|case|sim|simulation|trial|iter|iteration|sample|design|job|exp|experiment|row|point|test|call)?"
    r"[ _.-]*(id|idx|index|no|nr|num|number|#)?\.?",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"time|date|stamp|started|finished|created", re.IGNORECASE)
_DURATION = re.compile(
    r"elapsed|(eval|cpu|wall|run|solve|solver|sim|simulation|model|compute)[ _-]?(time|clock|seconds)",
    re.IGNORECASE,
)
_REMARK = re.compile(
    r"(remark|comment|note|description|bemerkung|kommentar|remarque)(s|en|e)?", re.IGNORECASE
)
_OURS = re.compile(r"prediction|purpose|(uncertainty|predicted)( .+)?|.+ \(advice\)")
_MOMENT = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}|\d{1,2}:\d\d|\d{1,2}[ -][A-Za-z]{3,9}[ -]\d{2,4}$")


def choose_inputs(frame: pd.DataFrame, request: Request, outcomes: Outcomes, notes: list[str]) -> list[str]:
    if request.inputs is not None:
        return request.inputs
    if not len(frame):
        return list(request.bounds)
    names = [name for name in frame.columns if name not in request.reserved or name in request.bounds]
    free = [name for name in names if name not in request.bounds]
    reasons = {name: reason for name in free if (reason := _not_an_input(frame, name, outcomes))}
    counters = _row_counters(frame, [name for name in names if name not in reasons], free)
    reasons |= dict.fromkeys(counters, "it counts the rows")
    if reasons:
        left_out = listed(f"{name} ({reason})" for name, reason in reasons.items())
        notes.append(f"Not taken as inputs: {left_out}. To choose for yourself, give inputs=.")
    if len(reasons) == len(names):
        raise InputError(f"No column looks like an input. Name them with inputs=, from: {', '.join(frame)}.")
    return [name for name in names if name not in reasons]


def _row_counters(frame: pd.DataFrame, names: list[str], free: list[str]) -> list[str]:
    """A column that counts up numbers the runs, unless it is what tells them apart."""
    counters = [name for name in names if name in free and _counts_up(frame[name])]
    others = [name for name in names if name not in counters]
    points = len(frame[others].astype(str).drop_duplicates()) if others else 1
    if counters and 1 < points <= len(frame) / 2:
        raise InputError(
            f"'{counters[0]}' could be a run number or an input. If it is a run number, add\n"
            f"  {inputs_line(others)}\nIf it is an input, add\n  {inputs_line(names)}"
        )
    return counters if points > 1 else []


def _not_an_input(frame: pd.DataFrame, name: str, outcomes: Outcomes) -> str | None:
    is_blank = blanks(frame, name)
    cells = frame[name][~is_blank]
    is_distinct = cells.nunique() >= 0.9 * len(cells)
    is_numeric = cells.dtype.kind in "iuf"
    if name in outcomes.status:
        return "a run's status"
    if not PARAMETER.match(name) and any(map(PARAMETER.match, frame)):
        return "not a parameter"
    if _OURS.fullmatch(name) and any(each.startswith(("purpose", "prediction")) for each in frame):
        return "earlier advice"
    if name in ("on_front", "outside_data") and cells.astype(str).str.lower().isin(["true", "false"]).all():
        return "a mark of ours"
    if not len(cells) or is_blank[outcomes.finished].sum() > outcomes.finished.sum() / 2:
        return "mostly blank"
    if name.startswith("Unnamed: ") or not name.strip():
        if is_numeric and (cells % 1 != 0).any():
            raise InputError("A column of measurements has no name. Give it one in the header, or delete it.")
        return "it has no name"
    if _holds_moments(name, cells):
        return "a time stamp"
    if _DURATION.search(name) and not PARAMETER.match(name):
        return "how long a run took"
    if is_numeric and is_distinct and _COUNTER.fullmatch(name) and (cells % 1 == 0).all():
        return "a run number"
    if is_text(cells) and (_REMARK.fullmatch(name) or cells.isin(["NO_ID", "-", "n/a"]).all()):
        return "a remark"
    if is_text(cells):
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
