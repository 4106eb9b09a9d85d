"""Where a campaign's calls run, other than here: on Dask's workers, or as Slurm jobs."""

import contextlib
import math
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import cached_property
from pathlib import Path
from typing import Any

lazy import distributed
lazy import submitit

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.simulators.jobs import Job, Outcome, make_on_cluster
from metaeval_hydra.simulators.patterns import ending, tail

QUEUE_INTERVAL = 10.0  # seconds between looks at Slurm's queue. A result shows sooner, in its folder.
FILE_DELAY = 90.0  # seconds for which a shared file system may hide a finished job's result
_LOST = ("BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "PREEMPTED", "COMPLETED", "UNKNOWN")
_FAULTS = frozendict(
    TIMEOUT="It passed its Slurm job's time limit.", OUT_OF_MEMORY="Its Slurm job ran out of memory."
)
_OURS = ("job_name", "output", "error", "array", "wrap", "wait", "clusters")

type Pause = Callable[[float], None]  # waits so many seconds, and raises if the driver is leaving


class JobLost(Exception):
    """A job ended with no outcome, through no known fault of its design."""


def dask_client(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=10, set_as_default=False)
    except ImportError:
        raise InputError("A cluster needs Dask, here and on its workers: pip install distributed") from None
    except OSError, ValueError:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`."
        ) from None


class Dask:
    def __init__(self, address: str) -> None:
        self.name = address

    @cached_property
    def _client(self) -> Any:
        return dask_client(self.name)

    def connect(self) -> str:
        threads = sum(self._client.nthreads().values())
        waiting = "" if threads else " Calls wait until a worker joins it."
        return f"The Dask scheduler at {self.name} has {threads} worker threads.{waiting}"

    def make(self, job: Job, is_started: bool, pause: Pause) -> Outcome:
        """The scheduler knows a job by its name, so one that is still running is not started again."""
        try:
            future = self._client.submit(make_on_cluster, job, key=job.name)
            distributed.fire_and_forget(future)  # it goes on if we die
            while self._client.status == "running":
                with contextlib.suppress(TimeoutError):
                    if outcome := future.result(1):
                        return outcome
                    raise JobLost("its process was ended from outside")
                pause(0)
        except InputError, JobLost:
            raise
        except (Exception, CancelledError) as error:
            pause(0.5)  # a lost scheduler shows first as a cancelled task
            if self._client.status == "running":
                raise JobLost(f"{type(error).__name__}: {error}") from None
        raise InputError(f"Lost the Dask scheduler at {self.name}. Finished calls are kept.")

    def cancel(self, job: Job) -> None:
        """It ends by itself, once its ticket has gone."""

    def close(self) -> None:
        if client := vars(self).pop("_client", None):
            while client.status == "connecting":  # it gives up by itself, but if stopped it logs a traceback
                time.sleep(0.1)
            client.close()


class Slurm:
    """`settings` are sbatch's options, by fidelity."""

    name = "slurm"

    def __init__(self, settings: dict[str, dict[str, Any]]) -> None:
        self.settings, self._lock = settings, threading.Lock()
        self._states: dict[str, str] = {}
        self._looked = self._listed = -math.inf

    def connect(self) -> str:
        if missing := [program for program in ("sbatch", "srun", "squeue") if not shutil.which(program)]:
            raise InputError(
                f"workers=slurm needs Slurm's {missing[0]}, which is not on the PATH. Use a login node."
            )
        try:
            _ = submitit.SlurmExecutor
        except ImportError:
            raise InputError("workers=slurm needs submitit: pip install submitit") from None
        return "Each call is a Slurm job."

    def make(self, job: Job, is_started: bool, pause: Pause) -> Outcome:
        started = time.time()
        if not is_started:
            self._submit(job)
        submitted = time.monotonic()
        while not (outcome := job.outcome()) and (state := self._state(job, submitted)) not in (
            *_LOST,
            *_FAULTS,
        ):
            pause(0.25)
        deadline = time.monotonic() + FILE_DELAY
        while (
            not (outcome := outcome or job.outcome()) and state == "COMPLETED" and time.monotonic() < deadline
        ):
            pause(0.25)
        if outcome:
            return outcome
        if state in _FAULTS:
            return job.failure(_FAULTS[state], started)
        logs = [
            ending("Its log", log) for log in _logs(job).glob("*_log.out") if state == "FAILED" and tail(log)
        ]
        reason = "Slurm no longer lists its job" if state == "UNKNOWN" else f"its Slurm job ended as {state}"
        raise JobLost("\n".join([reason, *logs]))

    def _submit(self, job: Job) -> None:
        options = dict(self.settings[job.call.fidelity])
        setup, minutes = options.pop("setup", None), job.time_limit and math.ceil(job.time_limit / 60) + 5
        executor = submitit.SlurmExecutor(_logs(job))
        executor.update_parameters(
            job_name=job.name,
            time=minutes,  # None leaves it to the partition, where submitit would allow five minutes
            wckey=None,
            setup=setup,
            stderr_to_stdout=True,
            use_srun=False,  # so that the command itself may use srun or mpirun
            additional_parameters={"signal": "B:CONT@1"} | options,  # submitit's own would kill such a solver
        )
        try:
            executor.submit(_make_as_slurm_job, job)
        except (submitit.core.utils.FailedJobError, submitit.core.utils.FailedSubmissionError) as error:
            raise InputError(
                f"Slurm refused call {job.call.number}: {str(error).strip()}\n"
                "Check `slurm` in the problem file."
            ) from None

    def _state(self, job: Job, since: float) -> str:
        """From squeue, since the sacct that submitit asks needs an accounting database."""
        with self._lock:
            if (now := time.monotonic()) > self._looked + QUEUE_INTERVAL:
                self._looked = now
                words = ["squeue", "--me", "--all", "--states=all", "--noheader", "--format=%j %T"]
                if not (
                    answer := subprocess.run(words, capture_output=True, text=True, errors="replace")
                ).returncode:
                    self._states = dict(line.rpartition(" ")[::2] for line in answer.stdout.splitlines())
                    self._listed = now
            return self._states.get(job.name, "UNKNOWN") if self._listed > since else "PENDING"

    def cancel(self, job: Job) -> None:
        subprocess.run(["scancel", f"--name={job.name}"], capture_output=True)

    def close(self) -> None:
        """There is no connection."""


type Cluster = Dask | Slurm


def cluster_at(workers: str, slurm: dict[str, dict[str, Any]]) -> Cluster:
    if workers == Slurm.name:
        return Slurm(slurm)
    if not workers.startswith(("tcp://", "tls://")):
        raise InputError(
            f"workers must be a number, slurm, or a Dask scheduler's tcp://HOST:PORT, not {workers!r}."
        )
    return Dask(workers)


def parse_slurm(entry: Any) -> dict[str, Any]:
    if not isinstance(entry := entry or {}, dict):
        raise InputError(
            "Write `slurm` as sbatch's options, such as slurm: {partition: compute, time: '2:00:00'}."
        )
    options = {
        str(key).lstrip("-").replace("-", "_"): value for key, value in entry.items() if value is not False
    }
    for key, value in options.items():
        if key in _OURS:
            raise InputError(f"`slurm` cannot set {key}, since the jobs could not be followed. Remove it.")
        if key == "setup":
            options[key] = list(map(str, value if isinstance(value, list) else [value]))
        elif not isinstance(value, str | int | float) or "\n" in f"{key}{value}":
            raise InputError(f"Give `slurm`'s {key} one value, as you would give it to sbatch.")
    return options


def _logs(job: Job) -> Path:
    return job.ticket.with_suffix("")


def _make_as_slurm_job(job: Job) -> None:
    signal.signal(
        signal.SIGTERM, signal.SIG_DFL
    )  # submitit ignores it, but a cancelled job must record nothing
    if make_on_cluster(job) is None:
        raise SystemExit("The call was ended from outside.")
