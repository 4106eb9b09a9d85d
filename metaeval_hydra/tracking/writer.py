"""Who is writing a run, so that a run whose process is gone can be told from one that lasts a week."""

import os
import platform
import time

import psutil

WRITER = "metaeval.writer"
SILENCE = 600  # seconds after which a writer on another host counts as gone


def stamp() -> dict[str, str]:
    """The tag that says that this process is writing a run just now."""
    return {WRITER: f"{time.time():.0f} {os.getpid()} {platform.node()}"}


def has_stopped(tag: str) -> bool:
    seen, number, host = tag.split(" ", 2)
    if host != platform.node():
        return time.time() > int(seen) + SILENCE
    try:
        process = psutil.Process(int(number))
        # One that began later has only been given the same number.
        return process.status() == psutil.STATUS_ZOMBIE or process.create_time() > int(seen) + 2
    except psutil.Error:
        return True
