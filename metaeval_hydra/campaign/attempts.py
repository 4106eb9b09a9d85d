"""Starts jobs, here or on a cluster, and takes up those that a driver left behind when it died.

wing.calls/series-1/call-0007/            the call's folder
wing.calls/series-1/running/7-TOKEN.json  its ticket, from before the job starts until the call is stored
"""

import contextlib
import json
import os
import shutil
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from metaeval_hydra.campaign.journal import Journal
from metaeval_hydra.core.call import Call
from metaeval_hydra.core.durable import write_durably
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.simulators import jobs
from metaeval_hydra.simulators.clusters import Cluster, JobLost
from metaeval_hydra.simulators.jobs import Job, Outcome, Program
from metaeval_hydra.simulators.workers import WorkerPool

MAX_LOSSES = 4  # of one call's job, after which the campaign stops
SILENCE = 5 * jobs.HEARTBEAT  # seconds after which a job on a cluster that we no longer use counts as lost

type Digests = dict[str, str]


def folder_of(series: Path, number: int) -> Path:
    return series / f"call-{number:04}"


class Attempts:
    """`made_with` gives a fidelity's digests now, and `is_current` says whether earlier ones still hold."""

    def __init__(
        self,
        journal: Journal,
        programs: Mapping[str, Program],
        cluster: Cluster | None = None,
        time_limit: float | None = None,
        made_with: Callable[[str], Digests] = lambda fidelity: {},
        is_current: Callable[[str, Digests], bool] = lambda fidelity, digests: True,
    ) -> None:
        assert journal.folder
        self.journal, self.series, self.programs, self.cluster = journal, journal.folder, programs, cluster
        self.time_limit, self.made_with, self.is_current = time_limit, made_with, is_current
        self.is_stopping: Callable[[], bool] = lambda: False
        self._workers, self._leaving = WorkerPool(jobs.__name__, one_thread=False), threading.Event()
        self._jobs: dict[int, Job] = {}  # ours, by the call's number

    def make(self, call: Call) -> Call:
        """One attempt at a pending call. Any thread may ask."""
        cluster, workers, leaving = self.cluster, self._workers, self._leaving

        def pause(seconds: float) -> None:
            if leaving.wait(seconds):
                raise KeyboardInterrupt

        for losses in range(1, MAX_LOSSES + 1):
            pause(0)
            self.release(call)
            job, outcome = self._left_behind(call, pause)
            is_started = job is not None
            self._jobs[call.number] = job = job or self._new_job(call)
            try:
                outcome = outcome or (cluster.make(job, is_started, pause) if cluster else job.make(workers))
            except JobLost as lost:
                if not (outcome := job.outcome()):
                    if self.is_stopping():
                        break
                    _report(call, str(lost), losses)
            if outcome:
                return outcome.of(call)
        return call

    def _new_job(self, call: Call) -> Job:
        ticket, digests = (
            self.series / "running" / f"{call.number}-{os.urandom(6).hex()}.json",
            self.made_with(call.fidelity),
        )
        write_durably(ticket, json.dumps([self.cluster and self.cluster.name, digests]).encode())
        return self._job(call, ticket, digests)

    def _job(self, call: Call, ticket: Path, digests: Digests) -> Job:
        folder, program = folder_of(self.series, call.number), self.programs[call.fidelity]
        return Job(program, call, folder, ticket, self.time_limit, digests, self.cluster is not None)

    def _read(self, call: Call, ticket: Path) -> tuple[Job | None, str | None]:
        """A ticket's job, if the simulator is still the one that it was started with, and its cluster."""
        with contextlib.suppress(FileNotFoundError):
            where, digests = json.loads(ticket.read_bytes())
            if call.fidelity in self.programs and self.is_current(call.fidelity, digests):
                return self._job(call, ticket, digests), where
        return None, None

    def _left_behind(self, call: Call, pause: Callable[[float], None]) -> tuple[Job | None, Outcome | None]:
        """An earlier driver's job for this call, if it has ended or our cluster may still have it."""
        for ticket in self.series.glob(f"running/{call.number}-*.json"):
            job, where = self._read(call, ticket)
            if job and where and self.cluster and where == self.cluster.name:
                return job, job.outcome()
            if job and where:
                _wait_while_alive(job, pause)
            if job and (outcome := job.outcome()):
                return job, outcome
            _remove(ticket)
        return None, None

    def collect(self) -> list[Call]:
        """Store the results that came while no driver listened, whether or not they fit the task as it is now."""
        found = []
        for ticket in sorted(self.series.glob("running/*-*.json")):
            with self.journal.writing():
                call = self.journal.calls[int(ticket.name.partition("-")[0]) - 1]
                if call.owner and self.journal.is_alive(call.owner):
                    continue
                job, _ = self._read(call, ticket)
                if call.state in ("pending", "withdrawn"):
                    if not (job and (outcome := job.outcome())) or outcome.error:
                        continue  # the loop takes it up, with its retries
                    self.journal.put(call := replace(outcome.of(call), owner=None))
                    found.append(call)
                _remove(ticket)
        return found

    def release(self, call: Call) -> None:
        """Once the call is stored, or before it is tried again."""
        if job := self._jobs.pop(call.number, None):
            _remove(job.ticket)

    def leave(self, cancel: bool) -> None:
        """Stop waiting. The calls have not failed, and stay pending. Those on this machine end in any case."""
        self._leaving.set()
        self._workers.close()
        self._workers, self._leaving = WorkerPool(jobs.__name__, one_thread=False), threading.Event()
        left, self._jobs = list(self._jobs.values()), {}
        for job in left if cancel and self.cluster else ():
            if self.cluster and not job.outcome():
                self.cluster.cancel(job)
                _remove(job.ticket)


def _report(call: Call, reason: str, losses: int) -> None:
    if losses == MAX_LOSSES:
        raise InputError(
            f"Call {call.number} was lost {losses} times, so no more calls are made. The last time, {reason}\n"
            "It does not count as a failure. Mend the cause, and the same command makes it again."
        )
    print(f"Call {call.number} is made again: {reason}", file=sys.stderr, flush=True)


def _wait_while_alive(job: Job, pause: Callable[[float], None]) -> None:
    touched, silence = 0, 0.0
    while silence < SILENCE and not job.outcome():
        pause(0.25)
        with job.ticket.open() as file:  # opening makes a network file system look again
            before, touched = touched, os.fstat(file.fileno()).st_mtime_ns
        silence = silence + 0.25 if touched == before else 0.0


def _remove(ticket: Path) -> None:
    ticket.unlink(missing_ok=True)
    shutil.rmtree(ticket.with_suffix(""), ignore_errors=True)  # Slurm's logs
