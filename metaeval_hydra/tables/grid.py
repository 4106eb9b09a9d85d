"""From rows of cells to a table: which row is the header, and what each column holds."""

import re
import unicodedata
from collections import Counter
from itertools import islice, takewhile
from typing import Any

import pandas as pd

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.tables.cells import is_number, parsed, proven_marks

type Grid = dict[int, list[Any]]  # by the row's number in the file

HEADER_WITHIN = 50  # rows
FORMULA = re.compile(r"'*[=+\-@\t\r]")  # a spreadsheet would compute this, so it is written after a '
_AMOUNT = re.compile(r"(?!1/)[+-]?[.,]?\d")  # 12 kg, but not 1/s
_COMMENT = re.compile(r"#(?!\d|N/A|[A-Z/0]+[!?])|[%!](\s|$)|//")  # but not #1, #N/A, #DIV/0! or %Cr


def tabulate(grid: Grid, default_marks: set[str], is_spaced: bool = False) -> pd.DataFrame:
    """`default_marks` are the decimal marks that the format allows, for a file that proves neither."""
    rows = {number: [_trimmed(cell) for cell in row] for number, row in grid.items()}
    rows = _without_comments({number: row for number, row in rows.items() if _filled(row)}, is_spaced)
    start = _header_row(rows)
    header = rows[start]
    body = {number: row for number, row in rows.items() if number > start and row != header}
    if body and _holds_units(*islice(body.values(), HEADER_WITHIN)):
        del body[min(body)]
    _check_widths(header, body)
    columns = _columns(header, body)
    marks = proven_marks(cell for row in body.values() for cell in row) or default_marks
    values = {name: map(_unquoted, parsed(name, cells, marks)) for name, cells in columns.items()}
    return pd.DataFrame(
        {name: [None if cell == "" else cell for cell in cells] for name, cells in values.items()},
        index=list(body),
    )


def _trimmed(cell: Any) -> Any:
    """A joined file repeats its byte-order mark, and an accent has two forms in Unicode."""
    return (
        unicodedata.normalize("NFC", cell.strip().strip("\ufeff\u200b\x1a"))
        if isinstance(cell, str)
        else cell
    )


def _unquoted(cell: Any) -> Any:
    return cell[1:] if isinstance(cell, str) and cell[:1] == "'" and FORMULA.match(cell) else cell


def _filled(row: list[Any]) -> int:
    return sum(cell != "" for cell in row)


def _words(row: list[Any]) -> int:
    return sum(isinstance(cell, str) and cell != "" and not is_number(cell) for cell in row)


def _without_comments(rows: Grid, is_spaced: bool) -> Grid:
    """The last comment above the numbers is the header if there is no other, as NumPy and COMSOL write it."""
    above = set(takewhile(lambda number: not any(map(is_number, rows[number])), rows))
    marked = {number for number, row in rows.items() if _COMMENT.match(str(row[0]))}
    leading = list(takewhile(marked.__contains__, rows))
    # Further down, #ff0000 may be a level.
    comments = {n for n in marked if n in above or not re.match(r"#\w+$", rows[n][0])} | set(leading)
    kept = {number: row for number, row in rows.items() if number not in comments}
    first = next(iter(kept.values()), [0])
    if not leading or not any(map(is_number, first)):
        return kept
    mark, *names = rows[leading[-1]]
    if is_spaced:
        names = [name for name in (mark.lstrip("#%!/"), *names) if name]
    else:
        names = [re.sub(r"^([#%!]|//)\s+(?!of )", "", mark), *names]
    return {leading[-1]: names} | kept if _words(names) else kept


def _header_row(rows: Grid) -> int:
    """The first of the rows with most text. A title above it is shorter."""
    if not rows:
        raise InputError("The table is empty. It needs a row of column names, then one row for each run.")
    start = max(islice(rows, HEADER_WITHIN), key=lambda number: _words(rows[number]))
    width = _filled(rows[start])
    skips_data = any(_filled(row) >= width > 2 * _words(row) for n, row in rows.items() if n < start)
    if skips_data or not _words(rows[start]):
        raise InputError("The table starts with numbers. Add a first row that names the columns.")
    return start


def _holds_units(first: list[Any], *later: list[Any]) -> bool:
    """Words above two or more columns of numbers, and no level of a text input, as a failed run would have."""
    if _words(first) < _filled(first) or any(_AMOUNT.match(cell) for cell in first):
        return False
    filled = [(cell, below) for cell, *below in zip(first, *later, strict=False) if cell]
    text = [(cell, below) for cell, below in filled if not any(map(is_number, below))]
    return len(filled) - len(text) >= 2 and not any(cell in below for cell, below in text)


def _check_widths(header: list[Any], body: Grid) -> None:
    """A missing or extra separator would shift values into other columns."""
    named = max(index for index, name in enumerate(header) if name != "") + 1
    for number, row in body.items():
        if len(row) < named or _filled(row[len(header) :]):
            raise InputError(
                f"Row {number} has {len(row)} cells, but the header has {named}. Give every row one cell "
                "for each column, quote values that hold the separator, and delete notes under the header."
            )


def _columns(header: list[Any], body: Grid) -> dict[str, dict[int, Any]]:
    names = [" ".join(str(_unquoted(name)).split()) for name in header]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"Two columns are called '{repeated[0]}'. Rename one of them.")
    columns = {}
    for index, name in enumerate(names):
        cells = {number: row[index] if index < len(row) else "" for number, row in body.items()}
        if name or _filled(list(cells.values())):
            columns[name or f"Unnamed: {index}"] = cells  # as pandas calls them
    return columns
