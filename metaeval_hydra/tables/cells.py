"""From the text of cells to numbers. A spelling that could mean two values is refused."""

import re
from collections.abc import Iterable
from typing import Any

from metaeval_hydra.core.errors import InputError


def _spelling(decimal: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+(?:[{decimal}]\d*)?"
    plain = rf"(?:\d+[{decimal}]?\d*|[{decimal}]\d+)(?:[eEdD][+-]?\d+)?"  # Fortran writes 1.0D+03
    return re.compile(rf"[+-]?(?:{plain}|{grouped})", re.ASCII)


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_PLAIN = str.maketrans({"−": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " "})
_PLAIN |= {0xFEE0 + ord(sign): sign for sign in "0123456789.-"}  # their full-width forms
_LONGEST = 64


def decimal_marks(cell: Any) -> set[str]:
    """The decimal marks with which this text is a number: none, one or both."""
    if not isinstance(cell, str) or len(cell) > _LONGEST:
        return set()
    text = cell.translate(_PLAIN)
    return {mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(text)}


def is_number(cell: Any) -> bool:
    return bool(decimal_marks(cell)) if isinstance(cell, str) else isinstance(cell, int | float)


def proven_marks(cells: Iterable[Any]) -> set[str]:
    """The marks that some cell, such as 0,5, cannot be read without."""
    return {mark for marks in map(decimal_marks, cells) if len(marks) == 1 for mark in marks}


def parsed(name: str, cells: dict[Any, Any], usual: set[str]) -> list[Any]:
    """A column, by row, with its numbers converted. `usual` holds the decimal marks seen in the file."""
    own = proven_marks(cells.values())
    values = []
    for row, cell in cells.items():
        marks = decimal_marks(cell)
        if len(marks) == 2 and ("." in cell or "," in cell):
            marks = _settled(cell, own, usual)
            if len(marks) != 1:
                raise InputError(
                    f"Row {row} of '{name}' holds {cell}, whose mark could be a decimal one or separate "
                    "thousands. Save the numbers with decimal points and no thousands separators, "
                    "as comma-separated CSV or as numbers in xlsx."
                )
        values.append(_value(cell, min(marks)) if marks else cell)
    return values


def _settled(cell: str, own: set[str], usual: set[str]) -> set[str]:
    if own:
        return own
    # A column of 1.234 among decimal commas may have been pasted in, so other columns do not settle it.
    return set() if "." in cell and usual == {","} else usual


def _value(cell: str, mark: str) -> int | float:
    text = re.sub(rf"[^\deEdD+\-{mark}]", "", cell.translate(_PLAIN))
    if text.lstrip("+-").isdigit() and len(text) < 19:
        return int(text)
    return float(text.replace(",", ".").lower().replace("d", "e"))
