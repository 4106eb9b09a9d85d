"""The one loop: ask, start calls while a place is free, and tell each result as it comes."""

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Protocol

from metaeval_hydra.core.errors import InputError


class AskTell[T](Protocol):
    def ask(self, count: int) -> list[T]:
        """At most `count` pieces of work. None if it must first be told more, or has ended."""

    def tell(self, result: T, /) -> None: ...


def run[T](
    optimiser: AskTell[T], make: Callable[[T], T], parallel: int = 1, stop: threading.Event | None = None
) -> None:
    """Until nothing runs and nothing more is asked for. After an error or `stop`, running calls still end."""
    running: set[Future[T]] = set()
    errors: list[Exception] = []
    threads = ThreadPoolExecutor(parallel) if parallel > 1 else None

    def may_start() -> bool:
        return not errors and not (stop and stop.is_set())

    try:
        while True:
            try:
                asked = optimiser.ask(parallel - len(running)) if may_start() else []
                if threads is None and asked and may_start():  # some functions work only in the main thread
                    optimiser.tell(make(*asked))
                    continue
                running |= {threads.submit(make, each) for each in asked if threads and may_start()}
            except Exception as error:
                errors.append(error)
            if not running:
                break
            ended, running = wait(running, return_when=FIRST_COMPLETED)
            for future in ended:
                try:
                    optimiser.tell(future.result())
                except Exception as error:
                    errors.append(error)
    finally:
        if threads:
            threads.shutdown(wait=False, cancel_futures=True)
    if len(errors) > 1 and all(isinstance(error, InputError) for error in errors):
        raise InputError("\n".join(dict.fromkeys(map(str, errors))))
    if errors:
        raise errors[0]


@contextlib.contextmanager
def patient_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C only sets the event, and takes effect when the block ends. The second does so at once."""
    stop = threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield stop
        return

    def first(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with contextlib.suppress(RuntimeError):  # the signal came in the middle of another print
            print("\nWaiting for the calls that are running. Ctrl-C again ends them.", file=sys.stderr)

    signal.signal(signal.SIGINT, first)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if stop.is_set():
        raise KeyboardInterrupt
