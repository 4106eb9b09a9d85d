"""Logging from a process of its own, so that MLflow loads and makes its store while we compute."""

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from metaeval_hydra.record import Record
from metaeval_hydra.worker import Crew


@contextlib.contextmanager
def logger(experiment: str) -> Iterator[Callable[[list[Record]], Future[None]]]:
    """A function that starts to log records. Given none, it only opens the store."""
    crew = Crew("metaeval_hydra.tracking.store")
    crew.hire(1)
    with ThreadPoolExecutor(1) as thread, contextlib.closing(crew):
        yield lambda records: thread.submit(crew.call, _log, experiment, records)


def _log(experiment: str, records: list[Record]) -> None:
    from metaeval_hydra.tracking.store import Store

    with Store(experiment) as store:
        for record in records:
            store.log(record)
