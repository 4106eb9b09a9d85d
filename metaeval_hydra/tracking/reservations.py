"""Which runs the sweeps on this machine are about to make, so that two at once make none twice."""

import contextlib
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout


@contextlib.contextmanager
def reserved(folder: Path, keys: Iterable[str]) -> Iterator[set[str]]:
    """Those of the keys that no other sweep holds. Each lists its own in a file, and locks that while it lives."""
    folder.mkdir(parents=True, exist_ok=True)
    listing = folder / f"{uuid.uuid4().hex}.keys"
    with contextlib.ExitStack() as stack:
        with FileLock(folder / "lock"):
            free = set(keys).difference(*map(_held, folder.glob("*.keys")))
            stack.callback(_remove, listing)
            stack.enter_context(FileLock(listing.with_suffix(".lock")))
            listing.write_text("\n".join(free))
        yield free


def _held(listing: Path) -> list[str]:
    try:
        with FileLock(listing.with_suffix(".lock"), timeout=0):
            _remove(listing)  # its sweep was killed
    except Timeout:
        with contextlib.suppress(FileNotFoundError):  # or has just ended
            return listing.read_text().split()
    return []


def _remove(listing: Path) -> None:
    for path in (listing, listing.with_suffix(".lock")):
        path.unlink(missing_ok=True)
