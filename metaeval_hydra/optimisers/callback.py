"""Steps from a library's optimiser that insists on calling the function itself."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

from metaeval_hydra.core.history import History
from metaeval_hydra.optimisers.optimiser import Steps

type Observe = Callable[[History], History]


def steps_of(minimise: Callable[[Observe], object]) -> Steps:
    """`minimise` runs in a thread that waits at each call, so the two never compute at the same time."""
    asked: SimpleQueue[History | BaseException | None] = SimpleQueue()
    told: SimpleQueue[History | None] = SimpleQueue()

    def observe(calls: History) -> History:
        asked.put(calls)
        if (results := told.get()) is None:
            raise GeneratorExit  # the thread ends with its generator
        return results

    def work() -> None:
        try:
            minimise(observe)
            asked.put(None)
        except BaseException as error:
            asked.put(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        while isinstance(calls := asked.get(), History):
            told.put((yield calls))
        if calls is not None:
            raise calls
    finally:
        told.put(None)
