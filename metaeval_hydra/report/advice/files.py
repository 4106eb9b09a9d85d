"""The three files in `out`. No other file there is touched."""

import os
from pathlib import Path
from typing import Any

from metaeval_hydra.advice.result import Advice
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.tables import write_csv
lazy from metaeval_hydra.report.advice.page import report  # matplotlib is slow to import

NAMES = ("ranking.csv", "suggestions.csv", "report.html")


def check_folder(out: Path, data: Any) -> None:
    """Before any work is done."""
    existing = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write to {out}, as {existing} is not a writable folder. Give another out=.")
    if isinstance(data, str | Path) and Path(data).resolve() in [(out / name).resolve() for name in NAMES]:
        raise InputError(f"The advice would overwrite your table {data}. Rename it, or give another out=.")


def write_advice(advice: Advice, out: Path) -> None:
    html = report(advice)
    ranking, suggestions, page = (out / name for name in NAMES)
    try:
        out.mkdir(parents=True, exist_ok=True)
        write_csv(advice.ranking, ranking)
        write_csv(advice.suggestions, suggestions)
        page.write_text(html, encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"Cannot write {error.filename or out}: {error.strerror}. Close it, or give another out=."
        ) from None
