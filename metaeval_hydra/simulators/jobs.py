"""One attempt at a call, in its own folder, on this machine or another. Whoever makes it writes down its outcome.

A job goes on only while its ticket exists, a small file of the driver's. It touches that file as a sign of life.
"""

import contextlib
import json
import os
import shutil
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

from metaeval_hydra.core.call import Call
from metaeval_hydra.core.durable import write_durably
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.simulators.commands import Command
from metaeval_hydra.simulators.outputs import Outputs
from metaeval_hydra.simulators.patterns import STREAMS, ending, tail
from metaeval_hydra.simulators.workers import WorkerLost, WorkerPool

OUTCOME = "metaeval-result.json"
HEARTBEAT = 2.0  # seconds
GRACE = (
    1.0  # seconds before a failure on a cluster is believed: a node that goes down may end the solver first
)

type Program = Command | Callable[[dict[str, Any]], Outputs]


@dataclass(frozen=True)
class Outcome:
    """`has_run` says that the command ended well, whether or not its results could be read."""

    ticket: str
    started: float
    seconds: float = 0.0
    outputs: Outputs = field(default_factory=dict)
    error: str | None = None
    source: str | None = None
    has_run: bool = False
    made_with: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        try:
            return cls(**json.loads((folder / OUTCOME).read_bytes()))
        except OSError, ValueError, TypeError:
            return None

    def of(self, call: Call) -> Call:
        ended = replace(call, outputs=self.outputs, error=self.error, source=self.source)
        return replace(
            ended, state="failed" if self.error else "done", started=self.started, seconds=self.seconds
        )


@dataclass(frozen=True)
class Job:
    """`made_with` holds digests of the simulator's parts, which show later whether the outcome still counts."""

    program: Program
    call: Call
    folder: Path
    ticket: Path
    time_limit: float | None
    made_with: dict[str, str]
    is_remote: bool

    @property
    def name(self) -> str:
        return f"metaeval-{self.ticket.stem}"

    def outcome(self) -> Outcome | None:
        found = Outcome.read(self.folder)
        return found if found and found.ticket == self.ticket.stem else None

    def make(self, workers: WorkerPool) -> Outcome | None:
        """None if it was ended from outside, which says nothing of the design."""
        started = time.time()
        try:
            return self.outcome() or workers.call(self._in_worker, time_limit=self.time_limit)
        except WorkerLost as lost:
            is_ours = isinstance(self.program, Command) and lost.signal == signal.SIGKILL
            if self.is_remote and (lost.signal == signal.SIGTERM or is_ours or not self.ticket.exists()):
                return None
            if lost.signal == signal.SIGTERM:  # the driver may be getting the same signal, as at a shutdown
                time.sleep(GRACE)
                if not workers.close.alive:
                    return None
            return self.outcome() or self.failure(str(lost), started)

    def _in_worker(self) -> Outcome:
        program, folder, started, has_run = self.program, self.folder, time.time(), False
        try:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            with self._watched():
                if isinstance(program, Command):
                    program.run(self.call.inputs, folder)
                    has_run = True
                    outputs, source = program.results(folder)
                else:
                    outputs, source = _called(program, self.call.inputs), None
        except RuntimeError as error:
            return self.failure(str(error), started, has_run)
        except OSError as error:  # of our own reading and writing, so the design is not at fault
            raise InputError(
                f"Call {self.call.number} cannot use {error.filename or folder}: {error.strerror or error}. "
                "Make room, or mend its permissions. Finished calls are kept."
            ) from None
        seconds = time.time() - started
        return self._written(Outcome(self.ticket.stem, started, seconds, outputs, None, source, True))

    def failure(self, reason: str, started: float, has_run: bool = False) -> Outcome:
        printed = [
            ending(name, self.folder / log) for name, log in STREAMS.items() if tail(self.folder / log)
        ]
        error, seconds = "\n".join([reason, *printed]), time.time() - started
        time.sleep(GRACE * self.is_remote)
        return self._written(Outcome(self.ticket.stem, started, seconds, error=error, has_run=has_run))

    def _written(self, outcome: Outcome) -> Outcome:
        outcome = replace(outcome, made_with=self.made_with)
        with contextlib.suppress(OSError):  # the driver may still hear of it
            if self.ticket.exists():
                write_durably(self.folder / OUTCOME, json.dumps(vars(outcome), indent=1).encode())
        return outcome

    @contextlib.contextmanager
    def _watched(self) -> Iterator[None]:
        """On a cluster, end this worker and its solver once the ticket has gone, or another has the folder."""
        if not self.is_remote:
            yield
            return
        ended, folder = threading.Event(), os.open(self.folder, os.O_RDONLY)

        def check() -> None:
            with contextlib.suppress(OSError):  # a network's hiccup is no reason to end a solver
                with contextlib.suppress(FileNotFoundError):
                    os.utime(self.ticket)
                    if os.path.samestat(self.folder.stat(), os.fstat(folder)):
                        return
                os.killpg(0, signal.SIGKILL)

        def beat() -> None:
            while not ended.wait(HEARTBEAT):
                check()
            os.close(folder)

        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            check()
            ended.set()


def _called(function: Callable[[dict[str, Any]], Outputs], inputs: dict[str, Any]) -> Outputs:
    try:
        return function(inputs)
    except Exception as error:
        raise RuntimeError(f"{type(error).__name__}: {error}") from None


def make_on_cluster(job: Job) -> Outcome | None:
    """What a Dask worker or a Slurm job runs. Running it again after it has ended repeats nothing."""
    if not job.ticket.exists():
        time.sleep(3 * HEARTBEAT)  # a shared file system may be slow to show it
    if not job.ticket.exists():
        raise InputError(
            f"{socket.gethostname()} does not see {job.ticket.parent}. The problem's folder must be shared with "
            "the cluster, under the same path."
        )
    if isinstance(job.program, Command):
        return job.make(_workers())
    with contextlib.closing(_workers.__wrapped__()) as fresh:  # no module of an earlier campaign may linger
        return job.make(fresh)


@cache
def _workers() -> WorkerPool:
    return WorkerPool(__name__, one_thread=False)
