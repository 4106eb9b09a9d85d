"""Lists of rows and names, as notes and messages give them."""

import shlex
from collections.abc import Iterable

SHOWN = 12


def listed(names: Iterable[object]) -> str:
    *most, last = map(str, names)
    return f"{', '.join(most)} and {last}" if most else last


def rows_named(labels: Iterable[object]) -> str:
    rows = list(labels)
    if len(rows) > SHOWN:
        return f"{len(rows)} rows ({', '.join(map(str, rows[:SHOWN]))}, …)"
    return f"row{'s' * (len(rows) > 1)} {listed(rows)}"


def inputs_line(names: Iterable[str]) -> str:
    """An argument that a shell passes on unchanged."""
    return "inputs=" + shlex.quote(f"[{','.join(names)}]")
