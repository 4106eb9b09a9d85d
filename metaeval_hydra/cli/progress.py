"""A bar with the time left, or plain lines where there is no terminal."""

import contextlib
import sys
import time
from collections.abc import Callable, Collection, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from metaeval_hydra.experiments.sweep import cost
from metaeval_hydra.experiments.sweep.job import Job
from metaeval_hydra.tracking.record import Record

LINE_EVERY = 10  # seconds, in a long sweep


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


@contextlib.contextmanager
def shown(jobs: Collection[Job]) -> Iterator[Callable[[Job, Record], None]]:
    total, started = sum(map(cost.seconds, jobs)), time.monotonic()
    count, spent, printed = 0, 0.0, started
    has_bar = sys.stderr.isatty() and bool(jobs)
    columns = BarColumn(), TextColumn("{task.description}"), TimeElapsedColumn()
    bar = Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not has_bar, refresh_per_second=4
    )
    task = bar.add_task(f"0/{len(jobs):,}", total=total)

    def advance(job: Job, record: Record) -> None:
        nonlocal count, spent, printed
        count, spent, now = count + 1, spent + cost.seconds(job), time.monotonic()
        left = (
            f", about {duration((now - started) * (total - spent) / spent)} left" if count < len(jobs) else ""
        )
        status = f"{count:,}/{len(jobs):,}{left}"
        bar.update(task, completed=spent, description=status)
        is_due = len(jobs) <= 50 or count in (1, len(jobs)) or now > printed + LINE_EVERY
        if record.status != "FINISHED" or (is_due and not has_bar):
            print(f"[{status}] {record.status.lower()}: {job.name}", file=sys.stderr, flush=True)
            printed = now

    with bar if has_bar else contextlib.nullcontext():
        yield advance
