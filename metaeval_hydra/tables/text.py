"""From a file's bytes to text."""

lazy from charset_normalizer import from_bytes

from metaeval_hydra.core.errors import InputError


def decoded(data: bytes) -> str:
    """UTF-8, UTF-16 or Windows-1252, with every line ending in a plain newline."""
    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError("It is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
