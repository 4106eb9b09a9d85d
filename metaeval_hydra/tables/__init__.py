"""A user's table of results, as people and spreadsheets save it."""

from metaeval_hydra.tables.columns import blanks, find_column, numbers
from metaeval_hydra.tables.files import read_table, write_csv

__all__ = ["blanks", "find_column", "numbers", "read_table", "write_csv"]
