"""The files that a user's own code reads during a run. A finished run is stale once one of them has changed."""

import hashlib
import json
import os
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from metaeval_hydra.simulators.usercode import Sources, is_installed

TAG = "metaeval.data_files"
MAX_FILES = 40  # whose hashes fit in a tag

_modules: set[str] = set()
_read: set[Path] = set()  # in any run of this worker, since a module reads its data only once
_written: set[Path] = set()


def watch(sources: Sources) -> None:
    """Only for a worker of ours, since an audit hook cannot be removed."""
    if sources and not _modules:
        sys.addaudithook(_note)
    _modules.update(name.split("/")[0].removesuffix(".py") for name in sources)


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or isinstance(arguments[0], int):
        return
    frame: FrameType | None = sys._getframe()
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] not in _modules:
        frame = frame.f_back
    if frame:
        is_written = arguments[2] & (os.O_WRONLY | os.O_RDWR)
        (_written if is_written else _read).add(Path(os.fsdecode(arguments[0])).absolute())


def tags() -> dict[str, str]:
    """Paths are relative to the working folder, so that they hold when it moves."""
    here = Path.cwd()
    data = filter(_is_data, sorted({_source(path) for path in _read - _written}))
    names = [str(path.relative_to(here) if path.is_relative_to(here) else path) for path in data][:MAX_FILES]
    return {TAG: json.dumps({name: _digest(name) for name in names})} if names else {}


def have_changed(tags: Mapping[str, str]) -> bool:
    """One that is gone has not, or a study would be lost with a temporary file."""
    return any(
        _digest(name) not in (digest, None) for name, digest in json.loads(tags.get(TAG, "{}")).items()
    )


def _source(path: Path) -> Path:
    """An import that only running the code could find reads the module's bytecode."""
    return (
        path.parent.parent / f"{path.name.partition('.')[0]}.py"
        if path.parent.name == "__pycache__"
        else path
    )


def _is_data(path: Path) -> bool:
    return (
        path.is_file()
        and path.parts[1] not in ("proc", "sys", "etc", "usr")
        and not is_installed(path.resolve())
    )


def _digest(name: str) -> str | None:
    try:
        status = Path(name).stat()
        return _content_digest(Path(name).absolute(), status.st_size, status.st_ctime_ns)
    except OSError:
        return None


@cache
def _content_digest(path: Path, *_: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
