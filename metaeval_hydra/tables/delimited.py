"""Tables as text: CSV, TSV, and columns lined up with spaces."""

import csv
import io
import re
from collections.abc import Iterator

import pandas as pd

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.tables.cells import is_number
from metaeval_hydra.tables.grid import Grid, tabulate
from metaeval_hydra.tables.limits import MAX_CELLS, TITLE_ROWS, check_cells, check_extent

SEPARATORS = "\t;,|"
SAMPLE = 50_000  # characters, from which the separator is chosen


def read_delimited(text: str, max_rows: int) -> pd.DataFrame:
    # A spreadsheet may go on writing separators down to its last row.
    text = text[: text.find("\n", len(text.rstrip(SEPARATORS + " \n\x1a"))) + 1 or None]
    separator = _separator(text[:SAMPLE])
    if text.count("\n") > MAX_CELLS:
        check_extent(MAX_CELLS, 1, max_rows)
    if separator == " ":
        text = re.sub(r"\A\s*%(?=[^\s%][^%\n]*\n)", "", text)  # Dakota marks its header so
    grid: Grid = {}
    cells = 0
    for number, row in enumerate(_rows(text, separator), 1):
        check_extent(len(grid), len(row), max_rows, TITLE_ROWS)
        check_cells((cells := cells + len(row)) - TITLE_ROWS * len(row))
        if any(row):
            grid[number] = row
            _check_quotes(number, row, separator)
    return tabulate(grid, {".", ","} if separator == ";" else {"."}, is_spaced=separator == " ")


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    lines = io.StringIO(text)
    trimmed = (line.strip() + "\n" for line in lines) if separator == " " else lines
    return csv.reader(trimmed, delimiter=separator, skipinitialspace=True)


def _separator(sample: str) -> str:
    """The right one leaves most cells that are numbers. The comma loses ties, as in 1,5;2,5."""
    found = {each: sum(_numbers(row, each) for row in _rows(sample, each)) for each in SEPARATORS + " "}
    return max(found, key=found.__getitem__) if any(found.values()) else max(SEPARATORS, key=sample.count)


def _numbers(row: list[str], separator: str) -> int:
    words = [cell for cell in row if not is_number(cell.strip())]
    is_prose = separator == " " and any(each in word for word in words for each in SEPARATORS)
    return 0 if len(row) < 2 or is_prose else len(row) - len(words)


def _check_quotes(number: int, row: list[str], separator: str) -> None:
    """A quote that is left open swallows the rows after it."""
    lines = (line for cell in row if "\n" in cell for line in cell.split("\n")[1:])
    if any(line.count(separator) >= len(row) - 1 and re.search(r"\d", line) for line in lines):
        raise InputError(f'Row {number} opens a quote (") that runs on into the next rows. Close it.')
