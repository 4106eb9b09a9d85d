"""Reading CSV, TSV, xlsx and Parquet files, and writing CSV."""

import bz2
import csv
import gzip
import io
import lzma
import re
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from metaeval_hydra.core.errors import InputError, one_of
from metaeval_hydra.tables.cells import is_number
from metaeval_hydra.tables.grid import FORMULA, Grid, tabulate

MAX_BYTES = 50_000_000
MAX_ROWS = 100_000
SEPARATORS = "\t;,|"

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TITLE_ROWS = 100  # allowed for while reading, before the header is known


def read_table(path: str | Path, sheet: str | None = None, max_rows: int = MAX_ROWS) -> pd.DataFrame:
    """Numbers become numbers, blanks are missing, and other text stays. The index is the row in the file."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file {path}. Check its name and folder.")
    kind = file.suffix.lower()
    if kind in (".xls", ".ods", ".numbers", ".json", ".zip"):
        raise InputError(f"Cannot read {kind} files. Save {file.name} as CSV, TSV, xlsx or Parquet.")
    if sheet is not None and kind not in (".xlsx", ".xlsm"):
        raise InputError(f"{file.name} is not a workbook, so it has no sheets. Leave out `sheet`.")
    try:
        _check_size(file.stat().st_size)
        if kind in (".parquet", ".pq"):
            frame = _parquet(file)
        elif kind in (".xlsx", ".xlsm"):
            frame = _workbook(file, sheet, max_rows)
        else:
            frame = _text(file, max_rows)
        _check_rows(len(frame), max_rows)
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{file.name} is not UTF-8 text. Save it as 'CSV UTF-8' or as xlsx.") from None
    except Exception as error:  # each format's library has its own errors for a damaged file
        raise InputError(f"Cannot read {file.name}: {error}. Check the file, or save it again.") from error
    return frame


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    Path(path).write_bytes(csv_bytes(frame))


def csv_bytes(frame: pd.DataFrame) -> bytes:
    safe = frame.apply(
        lambda cells: cells if cells.dtype.kind in "biuf" else cells.astype(object).map(_quoted)
    )
    text = safe.rename(columns=_quoted).to_csv(index=False, lineterminator="\n")
    # Excel needs the byte-order mark to show accents, and other programs are better off without it.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _quoted(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) and not is_number(cell) else cell


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"It is over {MAX_BYTES // 10**6} MB. Keep only the rows and columns that matter.")


def _check_rows(count: int, most: int, allowance: int = 0) -> None:
    if count > most + allowance:
        raise InputError(f"It has more than {most:,} rows, which is the limit. Keep the best and a sample.")


def _parquet(file: Path) -> pd.DataFrame:
    frame = pd.read_parquet(file)
    frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
    return frame.set_axis(range(1, len(frame) + 1))


def _workbook(file: Path, sheet: str | None, max_rows: int) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles that it ignores
        sheets = pd.read_excel(file, None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    if sheet is None:
        # A cover sheet of notes holds no table.
        tables = [name for name, cells in sheets.items() if min(cells.shape) > 1] or list(sheets)[:1]
        if len(tables) > 1:
            raise InputError(
                f"It has several sheets ({', '.join(tables)}). Choose one with sheet=NAME, or save it alone."
            )
        sheet = tables[0]
    one_of("sheet", sheet, sheets)
    _check_rows(int((sheets[sheet] != "").any(axis=1).sum()), max_rows, _TITLE_ROWS)
    # Blanks are "" here, so what is missing is an error such as #DIV/0!.
    rows = sheets[sheet].fillna("#ERROR").to_numpy().tolist()
    return tabulate(dict(enumerate(rows, 1)), {"."})


def _text(file: Path, max_rows: int) -> pd.DataFrame:
    with _OPENERS.get(file.suffix.lower(), open)(file, "rt", encoding="utf-8-sig") as stream:
        text = stream.read(MAX_BYTES + 1)
    _check_size(len(text))
    if "\0" in text:
        raise InputError("It is not UTF-8 text. Save it as 'CSV UTF-8' or as xlsx.")
    separator = max(SEPARATORS, key=lambda each: _numbers_found(text[:50_000], each))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    grid: Grid = {}
    for number, row in enumerate(reader, 1):
        if any(row):
            grid[number] = row
            _check_quotes(number, row, separator)
            _check_rows(len(grid), max_rows, _TITLE_ROWS)
    return tabulate(grid, {".", ","} if separator == ";" else {"."})


def _numbers_found(text: str, separator: str) -> int:
    """The right separator leaves most cells that are numbers. The comma loses ties, as in 1,5;2,5."""
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return sum(is_number(cell.strip()) for row in rows if len(row) > 1 for cell in row)


def _check_quotes(number: int, row: list[str], separator: str) -> None:
    """A quote that is left open swallows the rows after it."""
    lines = (line for cell in row for line in cell.split("\n")[1:])
    if any(line.count(separator) >= len(row) - 1 and re.search(r"\d", line) for line in lines):
        raise InputError(f'Row {number} opens a quote (") that runs on into the next rows. Close it.')
