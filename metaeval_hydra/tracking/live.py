"""A run that fills while its work goes on, and that a later process continues."""

import sys
import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Self

from metaeval_hydra.tracking.faults import StoreError
from metaeval_hydra.tracking.record import KEY, LATEST, MAX_TEXT, Curve, Record, loggable
from metaeval_hydra.tracking.store import Store
from metaeval_hydra.tracking.writer import SILENCE, stamp

HEARTBEAT = SILENCE / 10  # seconds from one sign of life, or one try at a failed store, to the next


class LiveRun:
    """The one run with `record`'s key, whether it is new, was stopped, or has finished before.

    A thread of its own writes to the store, so a store that is slow or down never holds up the work.
    Leaving the block without `finish` marks the run KILLED.

    Args:
        store: an open store.
        record: the run's name, and its key in `tags[KEY]`. Its params and other tags are logged at once.

    Example:
        with Store("wing") as store, LiveRun(store, Record("wing", {}, tags={KEY: key})) as run:
            run.update({"best_f": [(1, 3.2), (2, 2.9)]}, {"x_best": "span=4"})
            run.finish(Record("wing", {"budget": 60}, {"f_best": 2.9}, {"archive.csv": table}))
    """

    def __init__(self, store: Store, record: Record) -> None:
        self._store = store
        earlier = next(store.runs(key=record.tags[KEY]), None)
        self.id = earlier.id if earlier else store.begin(record)
        self._params = dict(earlier.params) if earlier else {}
        self._steps: dict[str, dict[int, float]] = {}  # what the store has, by metric
        self._waiting = Record(record.name, {})
        self._lock, self._wake = threading.Lock(), threading.Event()
        self._is_open, self._is_finished, self._is_failing = True, False, False
        self._write(replace(record, status="RUNNING"))
        self._thread = threading.Thread(target=self._keep_writing, daemon=True)
        self._thread.start()

    def update(
        self, curves: Mapping[str, Curve] | None = None, tags: Mapping[str, str] | None = None
    ) -> None:
        """Add (step, value) points and set tags. It returns at once, and never raises.

        Points that the run has are skipped, so a resumed process may pass whole curves.
        """
        with self._lock:
            self._add(curves or {}, tags or {})
        if not self._is_failing:
            self._wake.set()

    def finish(self, record: Record) -> None:
        """Log the record and end the run with its status. Raises StoreError if the store is still down.

        MLflow cannot change a param, so a new value of one goes into the tag `latest.NAME`.
        """
        self._stop()
        self._add(record.curves, record.tags)
        self._write(replace(record, curves=self._waiting.curves, tags=self._waiting.tags))
        self._is_finished = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        if not self._is_finished and not self._is_failing:
            self._try_to_write("KILLED")

    def _add(self, curves: Mapping[str, Curve], tags: Mapping[str, str]) -> None:
        self._waiting.tags |= tags
        for name, curve in curves.items():
            self._waiting.curves[name] = list(dict([*self._waiting.curves.get(name, []), *curve]).items())

    def _stop(self) -> None:
        self._is_open = False
        self._wake.set()
        self._thread.join()

    def _keep_writing(self) -> None:
        while True:
            self._wake.wait(HEARTBEAT)
            self._wake.clear()
            if not self._is_open:
                return
            self._try_to_write("RUNNING")

    def _try_to_write(self, status: str) -> None:
        with self._lock:
            record = Record(
                "", {}, tags=dict(self._waiting.tags), curves=dict(self._waiting.curves), status=status
            )
        try:
            self._write(record)
            self._is_failing = False
        except StoreError as error:
            if not self._is_failing:
                cause = str(error).splitlines()[0]
                print(f"{cause}\nThe work goes on, and is logged once the store is back.", file=sys.stderr)
            self._is_failing = True

    def _write(self, record: Record) -> None:
        for name in record.curves.keys() - self._steps.keys():
            self._steps[name] = dict(self._store.curve(self.id, name))
        curves = {
            name: [(step, value) for step, value in curve if self._steps[name].get(step) != value]
            for name, curve in record.curves.items()
        }
        given = {loggable(name): str(value)[:MAX_TEXT] for name, value in record.params.items()}
        params = {name: value for name, value in given.items() if name not in self._params}
        latest = {
            LATEST + name: value for name, value in given.items() if self._params.get(name, value) != value
        }
        tags = record.tags | latest | stamp()
        new = replace(record, params=params, tags=tags, curves=curves, started=time.time(), seconds=0.0)
        self._store.add(self.id, new)
        self._params |= given
        for name, curve in curves.items():
            self._steps[name] |= dict(curve)
