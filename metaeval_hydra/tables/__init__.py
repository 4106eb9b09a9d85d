"""A user's table of results, as people and spreadsheets save it."""

from metaeval_hydra.tables.columns import blanks, find_column, numbers
from metaeval_hydra.tables.files import csv_bytes, read_table, write_csv

__all__ = ["blanks", "csv_bytes", "find_column", "numbers", "read_table", "write_csv"]
