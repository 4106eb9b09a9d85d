"""Where a tracking URI points."""

from pathlib import Path
from urllib.parse import unquote

_SCHEME = "sqlite:///"


def database_of(uri: str) -> Path | None:
    """None if the URI names a server."""
    if not uri.startswith(_SCHEME):
        return None
    return Path(unquote(uri.removeprefix(_SCHEME).partition("?")[0])).resolve()
