"""Reading a table in any of its formats, and writing CSV."""

import bz2
import gzip
import lzma
from pathlib import Path
from typing import Any

import pandas as pd
lazy from pyarrow import parquet

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.tables.cells import is_number
from metaeval_hydra.tables.delimited import read_delimited
from metaeval_hydra.tables.grid import FORMULA
from metaeval_hydra.tables.limits import MAX_BYTES, MAX_ROWS, check_bytes, check_cells, check_extent
from metaeval_hydra.tables.text import decoded
from metaeval_hydra.tables.workbook import read_workbook

_OPENERS: frozendict[str, Any] = frozendict({".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open})


def read_table(
    path: str | Path, sheet: str | None = None, max_rows: int = MAX_ROWS, allow_empty: bool = False
) -> pd.DataFrame:
    """Read a table as people and spreadsheets save it.

    Args:
        path: a text file (perhaps compressed), an xlsx workbook or a Parquet file.
        sheet: the workbook's sheet, if several hold a table.
        max_rows: a longer table is refused.
        allow_empty: accept a header with no rows.

    Returns:
        A table in which numbers are numbers, blanks are missing and other text stays. Its index is the row
        in the file.

    Example:
        `read_table("results.xlsx", sheet="March")["drag"]`
    """
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file {path}. Check its name and folder.")
    kind = file.suffix.lower()
    if kind in (".xls", ".ods", ".numbers", ".json", ".zip"):
        raise InputError(f"Cannot read {kind} files. Save {file.name} as CSV, TSV, xlsx or Parquet.")
    if sheet is not None and kind not in (".xlsx", ".xlsm"):
        raise InputError(f"{file.name} is not a workbook, so it has no sheets. Leave out `sheet`.")
    try:
        check_bytes(file.stat().st_size)
        if kind in (".parquet", ".pq"):
            frame = _parquet(file, max_rows)
        elif kind in (".xlsx", ".xlsm"):
            frame = read_workbook(file, sheet, max_rows)
        else:
            with _OPENERS.get(kind, open)(file, "rb") as stream:
                check_bytes(len(data := stream.read(MAX_BYTES + 1)))
            frame = read_delimited(decoded(data), max_rows)
        check_extent(len(frame), len(frame.columns), max_rows)
        if not (len(frame) or allow_empty):
            raise InputError("The table has a header but no rows. Put one row for each run under it.")
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None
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


def _parquet(file: Path, max_rows: int) -> pd.DataFrame:
    about = parquet.read_metadata(file)
    check_extent(about.num_rows, about.num_columns, max_rows)
    chunks = [
        about.row_group(g).column(k) for g in range(about.num_row_groups) for k in range(about.num_columns)
    ]
    check_cells(sum(chunk.num_values for chunk in chunks))  # a cell may hold a list
    check_bytes(sum(chunk.total_uncompressed_size for chunk in chunks))
    # A long text is stored once however many rows repeat it, so it is measured before it is repeated.
    texts = list({chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"})
    frame = parquet.read_table(file, read_dictionary=texts).to_pandas()
    frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
    repeated = frame.select_dtypes("category")
    counts = (pair for name in repeated for pair in repeated[name].value_counts().items())
    check_bytes(sum(len(str(text)) * count for text, count in counts))
    return frame.astype(dict.fromkeys(repeated, object)).set_axis(range(1, len(frame) + 1))
