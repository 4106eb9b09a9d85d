"""A user's files, as people and spreadsheets save them: tables of results, and YAML."""

lazy from metaeval_hydra.tables.columns import blanks, find_column, numbers
lazy from metaeval_hydra.tables.files import csv_bytes, read_table, write_csv
lazy from metaeval_hydra.tables.settings import parse_yaml, read_yaml

__all__ = [
    "blanks",
    "csv_bytes",
    "find_column",
    "numbers",
    "parse_yaml",
    "read_table",
    "read_yaml",
    "write_csv",
]
