"""How large a table may be. Each format checks these before it expands the file."""

from metaeval_hydra.core.errors import InputError

MAX_BYTES = 50_000_000
MAX_ROWS = 100_000
MAX_COLUMNS = 1000
MAX_CELLS = 1_000_000
TITLE_ROWS = 100  # allowed for while reading, before the header is known


def check_bytes(size: int, most: int = MAX_BYTES) -> None:
    if size > most:
        raise InputError(
            f"It holds over {most // 10**6} MB, which is the limit. Keep only the rows and columns that matter."
        )


def check_extent(rows: int, columns: int, max_rows: int, allowance: int = 0) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"It has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Delete stray cells, and keep only "
            "the columns that matter."
        )
    if rows > max_rows + allowance:
        raise InputError(
            f"It has more than {max_rows:,} rows, which is the limit. Keep the best and a sample."
        )
    check_cells((rows - allowance) * columns)


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(
            f"It has more than {MAX_CELLS:,} cells, which is the limit. Keep only the rows and columns that matter."
        )
