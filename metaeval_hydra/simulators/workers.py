"""A child process that calls functions, can be stopped at a time limit, and never outlives its parent."""

import contextlib
import gc
import os
import pickle
import queue
import select
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import cloudpickle

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.threads import child_environment


class WorkerLost(Exception):
    """The call did not end by itself: it passed its time limit, or its process died."""

    def __init__(self, message: str, signal: int | None = None) -> None:
        super().__init__(message)
        self.signal = signal  # that killed it, if not ours


class Worker:
    """Starts at once, and imports `preload` while it waits for work."""

    def __init__(self, preload: str, one_thread: bool) -> None:
        self.preload, self.one_thread = preload, one_thread
        self._start()

    def _start(self) -> None:
        home = str(Path(__file__).parents[2])  # so that it runs this copy, if there are several
        program = f"import sys; sys.path.insert(0, {home!r}); import {__name__} as worker; del sys.path[0]"
        program += f"; worker.serve({self.preload!r})"
        self.process = subprocess.Popen(
            # -P: a user's random.py in the working folder must not hide the standard library's.
            [sys.executable, "-P", "-c", program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=child_environment(self.one_thread),
            start_new_session=True,  # so that Ctrl-C reaches only us, and one signal ends all its children
        )
        self._is_ready = self._is_closed = False

    def call(self, function: Callable[..., Any], *arguments: Any, time_limit: float | None = None) -> Any:
        if self._is_closed:
            raise WorkerLost("The worker was stopped.")
        if self.process.poll() is not None:
            self._end()
            self._start()
        try:
            if not self._is_ready:  # its imports do not count towards the limit
                self._is_ready = self._receive(None)
            assert self.process.stdin
            _send(self.process.stdin, (sys.path, cloudpickle.dumps((function, arguments))))
            succeeded, value = pickle.loads(self._receive(time_limit))
        except EOFError, BrokenPipeError, pickle.UnpicklingError:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(2)  # so that the status is its own, and not that of our signal
            code = self._end()
            cause = (
                f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
            )
            raise WorkerLost(f"Its process {cause}.", -code if code < 0 else None) from None
        if not succeeded:
            raise value
        return value

    def _receive(self, time_limit: float | None) -> Any:
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], time_limit)[0]:
            self._end()
            raise WorkerLost(f"It passed the time limit of {time_limit:g} s.")
        return pickle.load(self.process.stdout)

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def _end(self) -> int:
        self._kill()
        return self.process.wait()

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._kill()
            # A large process takes a while to vanish, and nothing need wait for that.
            threading.Thread(target=self.process.wait, daemon=True).start()


class WorkerPool:
    """As many workers as there are calls at one time. Any thread may call."""

    def __init__(self, preload: str, one_thread: bool = True) -> None:
        self.preload, self.one_thread = preload, one_thread
        self._all: list[Worker] = []
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self.close = weakref.finalize(self, _close_all, self._all, self._lock)

    def start(self, total: int) -> None:
        """Start workers ahead of their first call, until there are so many."""
        with self._lock:
            self._check_open()
            while len(self._all) < total:
                self._all.append(Worker(self.preload, self.one_thread))
                self._idle.put(self._all[-1])

    def call(self, function: Callable[..., Any], *arguments: Any, time_limit: float | None = None) -> Any:
        worker = None
        while worker is None:
            try:
                worker = self._idle.get_nowait()
            except queue.Empty:
                self.start(len(self._all) + 1)
        try:
            return worker.call(function, *arguments, time_limit=time_limit)
        except WorkerLost:
            self._check_open()
            raise
        finally:
            self._idle.put(worker)

    def interrupt(self) -> None:
        """Pass Ctrl-C on to each worker, but not to its children, and wait until all have ended."""
        for worker in self._all:
            worker.process.send_signal(signal.SIGINT)
        for worker in self._all:
            worker.process.wait()

    def _check_open(self) -> None:
        if not self.close.alive:
            raise KeyboardInterrupt  # a call that we cut short ourselves has not failed


def _close_all(workers: list[Worker], lock: Any) -> None:
    with lock:
        for worker in workers:
            worker.close()


def serve(preload: str) -> None:
    with contextlib.suppress(KeyboardInterrupt):
        _serve(preload)
    os.killpg(0, signal.SIGKILL)


def _serve(preload: str) -> None:
    # Users' code may print or read, so the channel moves off the standard streams.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    calls: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, calls), daemon=True).start()
    gc.disable()  # the libraries' objects last, so no collection need walk through them
    __import__(preload)
    gc.freeze()
    gc.enable()
    with contextlib.suppress(BrokenPipeError):
        _send(replies, True)
        while True:
            _send(replies, _answer(*calls.get()))


def _listen(requests: IO[bytes], calls: queue.SimpleQueue[Any]) -> None:
    try:
        while True:
            calls.put(pickle.load(requests))
    finally:  # the parent has gone, however it ended
        os.killpg(0, signal.SIGKILL)


def _answer(path: list[str], call: bytes) -> bytes:
    sys.path += [folder for folder in path if folder not in sys.path]
    try:
        function, arguments = pickle.loads(call)
        return cloudpickle.dumps((True, function(*arguments)))
    except (InputError, WorkerLost) as error:
        return pickle.dumps((False, error))
    except Exception as error:  # as text, since a user's exception may not unpickle
        return pickle.dumps((False, RuntimeError(f"{type(error).__name__}: {error}")))


def _send(stream: IO[bytes], message: Any) -> None:
    pickle.dump(message, stream, protocol=5)
    stream.flush()
