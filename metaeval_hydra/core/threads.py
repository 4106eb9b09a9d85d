"""Every run computes on one thread, because the number of threads changes the last digits."""

import json
import os
import sys
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_USERS_SETTINGS = "METAEVAL_THREAD_SETTINGS"


def one_thread() -> Any:
    """A context for work in this process."""
    return _libraries(len(sys.modules)).limit(limits=1)


@lru_cache(1)
def _libraries(imported_modules: int) -> ThreadpoolController:
    """Finding them takes as long as a small fit, so it is done again only after an import."""
    return ThreadpoolController()


def child_environment(is_limited: bool) -> dict[str, str]:
    """Our limit on threads is not meant for a user's simulator, so the user's own settings travel along."""
    outside = json.loads(os.environ.get(_USERS_SETTINGS, "null"))
    if outside is None:
        outside = {name: os.environ[name] for name in _THREAD_SETTINGS if name in os.environ}
    rest = {name: value for name, value in os.environ.items() if name not in _THREAD_SETTINGS}
    threads = dict.fromkeys(_THREAD_SETTINGS, "1") if is_limited else outside
    return rest | threads | {_USERS_SETTINGS: json.dumps(outside)}
