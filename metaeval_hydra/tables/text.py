"""From a file's bytes to text."""

import math

lazy from charset_normalizer import from_bytes

from metaeval_hydra.core.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decoded(data: bytes) -> str:
    """UTF-8, UTF-16 or Windows-1252, with every line ending in a plain newline."""
    # The first that fits, and not the likeliest prose: that takes a header such as Länge,−Δp for Windows-1252.
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    match = min(matches, key=lambda each: ENCODINGS.index(each.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError("It is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
