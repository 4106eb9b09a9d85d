"""A sheet of an xlsx workbook, read a row at a time so that its size is known before it fills the memory."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import pandas as pd
lazy import openpyxl

from metaeval_hydra.core.errors import InputError, one_of
from metaeval_hydra.tables.grid import HEADER_WITHIN, Grid, tabulate
from metaeval_hydra.tables.limits import TITLE_ROWS, check_bytes, check_cells, check_extent

MAX_XML = 30_000_000
QUICK_XML = 3_000_000  # so little is read through, since formats alone can stretch a sheet's declared extent


def read_workbook(file: Path, sheet: str | None, max_rows: int) -> pd.DataFrame:
    with ZipFile(file) as archive:
        size = sum(part.file_size for part in archive.infolist() if "/media/" not in part.filename)
        check_bytes(size, MAX_XML)
        is_uncomputed = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),  # about styles that it ignores
        closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as values,
        closing(openpyxl.load_workbook(file, read_only=True)) as formulas,
    ):
        sheet = _only_table(values) if sheet is None else sheet
        one_of("sheet", sheet, values.sheetnames)
        if size > QUICK_XML:
            check_cells((formulas[sheet].max_row or 0) * (formulas[sheet].max_column or 0))
        rows = dict(_filled_rows(formulas[sheet], max_rows))
        if places := [
            (n, k) for n, row in rows.items() for k, cell in enumerate(row) if cell.data_type == "f"
        ]:
            rows = {n: row for n, row in enumerate(_all_rows(values[sheet]), 1) if n in rows}
            _check_computed([rows[n][k] for n, k in places], is_uncomputed)
    width = max(map(len, rows.values()), default=0)
    check_extent(len(rows), width, max_rows, TITLE_ROWS)
    grid: Grid = {
        number: ["" if cell.value is None else cell.value for cell in row] + [""] * (width - len(row))
        for number, row in rows.items()
    }
    return tabulate(grid, {"."})


def _all_rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # or every row is padded to the declared extent
    return sheet.iter_rows()


def _filled_rows(sheet: Any, max_rows: int) -> Iterator[tuple[int, tuple[Any, ...]]]:
    filled = cells = 0
    for number, row in enumerate(_all_rows(sheet), 1):
        if row or not number % 100_000:
            width = max((cell.column for cell in row if cell.value is not None), default=0)
            check_extent(filled := filled + bool(width), width, max_rows, TITLE_ROWS)
            check_cells(max(cells := cells + len(row), number // 2))
            if width:
                yield number, row


def _only_table(book: Any) -> str:
    """A cover sheet of notes holds no table."""
    shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if len(shown) == 1:
        return shown[0].title
    tables = [sheet.title for sheet in shown if _holds_table(sheet)] or book.sheetnames[:1]
    if len(tables) > 1:
        raise InputError(
            f"It has several sheets ({', '.join(tables)}). Choose one with sheet=NAME, or save it alone."
        )
    return tables[0]


def _holds_table(sheet: Any) -> bool:
    rows = [row for _, row in islice(_filled_rows(sheet, HEADER_WITHIN), HEADER_WITHIN)]
    return len(rows) > 1 and any(sum(cell.value is not None for cell in row) > 1 for row in rows)


def _check_computed(results: list[Any], is_uncomputed: bool) -> None:
    """Programs that write formulas leave their results out, or put 0 and ask for them to be computed."""
    missing = [cell for cell in results if cell.value is None and cell.data_type == "n"]
    if missing or (is_uncomputed and all(cell.value == 0 for cell in results)):
        raise InputError(
            f"Cell {(missing or results)[0].coordinate} holds a formula that no spreadsheet has computed. "
            "Open the file in Excel or LibreOffice, recalculate and save it; or write values and not formulas."
        )
