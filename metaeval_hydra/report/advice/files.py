"""The files in `out`. No other file there is touched, and nothing that the user has typed is lost."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from metaeval_hydra.core.errors import InputError

PAGE = "report.html"
ADVICE_FILES = ("ranking.csv", "suggestions.csv", "sensitivity.csv", PAGE)


def check_folder(out: Path, names: Iterable[str], sources: Iterable[Any] = ()) -> None:
    """Before any work is done. `sources` are the tables that will be read."""
    existing = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write to {out}, as {existing} is not a writable folder. Give another out=.")
    written = [out / name for name in names if (out / name).exists()]
    for source in (Path(each).expanduser() for each in sources if isinstance(each, str | Path)):
        if source.exists() and any(map(source.samefile, written)):
            raise InputError(f"That would overwrite your table {source}. Rename it, or give another out=.")


def set_aside_edits(out: Path, names: Iterable[str]) -> list[str]:
    """Rename each table that is not as the last page recorded it, and return a note for each."""
    notes = []
    with _writing(out):
        recorded = (out / PAGE).read_bytes() if (out / PAGE).is_file() else b""
        for file in (out / name for name in names):
            if file.is_file() and _fingerprint(file.read_bytes()) not in recorded:
                kept = next(
                    path for k in count(1) if not (path := file.with_stem(f"{file.stem}_edited_{k}")).exists()
                )
                file.rename(kept)
                notes.append(
                    f"{file.name} had been edited, so it is kept as {kept}. If it holds results that your table "
                    "lacks, add them and run this again."
                )
    return notes


def write_page(out: Path, html: str, tables: Mapping[str, bytes]) -> None:
    write_files(out, {**tables, PAGE: html.encode() + b"".join(map(_fingerprint, tables.values()))})


def write_files(out: Path, contents: Mapping[str, bytes]) -> None:
    with _writing(out):
        out.mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            (out / name).write_bytes(content)


def _fingerprint(content: bytes) -> bytes:
    return f"<!-- table {hashlib.sha256(content).hexdigest()} -->\n".encode()


@contextlib.contextmanager
def _writing(out: Path) -> Any:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {error.filename or out}: {error.strerror}. Close it, or give another out=."
        ) from None
