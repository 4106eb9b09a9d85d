"""Finding a column by the name that a user typed, and reading it as numbers."""

import re
import unicodedata
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from metaeval_hydra.core.errors import InputError, unknown
from metaeval_hydra.tables.cells import parsed

# "12 kg", "<0.01" and "$5" were meant as values, whereas "FAIL", "error 137" and "#DIV/0!" are marks.
NEARLY_A_NUMBER = re.compile(r"[\W_]*(about|approx|[^\W\d]{0,2})[\W_]*\d")


def find_column(frame: pd.DataFrame, name: str) -> str:
    """An exact match, or else the only one that differs in letter case, spaces, underscores or a comment's mark."""
    if name in frame.columns:
        return name
    matches = [column for column in frame.columns if _key(column) == _key(name)]
    if len(matches) > 1:
        raise InputError(f"'{name}' could be the column '{matches[0]}' or '{matches[1]}'. Type it exactly.")
    if not matches:
        raise unknown("column", name, map(str, frame.columns))
    return matches[0]


def numbers(frame: pd.DataFrame, column: str) -> np.ndarray:
    """NaN for blanks, infinities and marks such as FAIL."""
    cells = frame[column]
    if cells.dtype.kind in "biuf":
        values = cells.to_numpy(dtype=float, na_value=np.nan)
    else:
        trimmed = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
        converted = parsed(column, dict(enumerate(trimmed, 1)), {"."})
        values = np.array([_number(column, *pair) for pair in zip(frame.index, converted, strict=True)])
    return np.where(np.isfinite(values), values, np.nan)


def blanks(frame: pd.DataFrame, column: str) -> np.ndarray:
    cells = frame[column]
    return (cells.isna() | (cells.astype(str).str.strip() == "")).to_numpy(dtype=bool)


def _key(name: object) -> str:
    return " ".join(
        unicodedata.normalize("NFKC", str(name)).casefold().lstrip("#%").replace("_", " ").split()
    )


def _number(column: str, row: Any, cell: Any) -> float:
    if isinstance(cell, Real | Decimal):
        return float(cell)
    if pd.isna(cell) is not True and NEARLY_A_NUMBER.match(str(cell)):
        raise InputError(
            f"Row {row} of '{column}' holds '{cell}', which is not a plain number. "
            "Write the number alone, or FAIL for a run that failed."
        )
    return np.nan
