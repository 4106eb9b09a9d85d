"""One series of calls, as a file to which lines are only ever added. Several processes may share it.

wing.calls/series-1/calls.jsonl    the format, then a line for each state of each call. A call's last line holds.
"""

import contextlib
import fcntl
import json
import os
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

from metaeval_hydra.campaign import format1
from metaeval_hydra.core.call import Call
from metaeval_hydra.core.durable import write_durably
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.simulators.outputs import evidence_of

FORMAT = 2
_FIELDS = [field.name for field in fields(Call)]


class Journal:
    """Without a folder it is held in memory. Reading writes nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder, self.file = folder, folder and folder / "calls.jsonl"
        self._locks: defaultdict[str, threading.RLock] = defaultdict(threading.RLock)
        self.reading, self._held = threading.RLock(), set[str]()
        self._forget()
        if self.file and not self.file.exists():
            for call in format1.read_calls(self.file.parent):
                self._take(call)
        self.refresh()

    def _forget(self) -> None:
        self.calls: list[Call] = []  # by number, from 1
        self.evidence: Counter[tuple[str, str]] = Counter()  # of how the simulator gives its results
        self._at: defaultdict[tuple[object, ...], list[int]] = defaultdict(list)
        self._offset = self._indexed = 0

    def refresh(self) -> None:
        """Read what other processes have added."""
        with self.reading:
            if not self.file or not self.file.exists() or self.file.stat().st_size == self._offset:
                return
            with self.file.open("rb") as stream:
                if stream.seek(0, os.SEEK_END) < self._offset:  # an older copy was put in its place
                    self._offset = 0
                stream.seek(self._offset)
                *lines, _ = stream.read().split(b"\n")  # an unfinished line is no part of it
            for line in lines:
                self._read(line)

    def _read(self, line: bytes) -> None:
        try:
            entry = json.loads(line) if line.strip() else None
            is_later = not self._offset and entry["format"] > FORMAT  # type: ignore[index]
            if not self._offset:
                self._forget()  # format 1's calls are in it
            elif entry:
                self._take(Call(**entry))
        except ValueError, TypeError, LookupError:
            raise InputError(
                f"{self.file} is damaged at byte {self._offset:,}: {line[:60]!r}. Mend that line, or restore a copy."
            ) from None
        if is_later:
            raise InputError(f"{self.file} comes from a later release. Upgrade metaeval_hydra.")
        self._offset += len(line) + 1

    def _take(self, call: Call) -> None:
        if call.number == len(self.calls) + 1:
            self.calls.append(call)
        else:
            self.evidence.subtract(evidence_of(self.calls[call.number - 1]))
            self.calls[call.number - 1] = call
        self.evidence.update(evidence_of(call))

    def at(self, call: Call) -> list[Call]:
        """The calls at the same point and fidelity."""
        with self.reading:
            for each in self.calls[self._indexed :]:
                self._at[each.point].append(each.number)
            self._indexed = len(self.calls)
            return [self.calls[number - 1] for number in self._at.get(call.point, ())]

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """No one else writes meanwhile, and all that they have written is read."""
        with self.lock("journal"), self.reading:
            self.refresh()
            yield

    def put(self, *calls: Call) -> None:
        """New calls, numbered on from the last, or new states of old ones. It returns once they are on disk."""
        with self.writing():
            if self.file:
                # Only a call that we are about to make ourselves may be lost to a power cut.
                self._append(self.file, b"".join(map(_line, calls)), not all(call.owner for call in calls))
            for call in calls:
                self._take(call)

    def _append(self, file: Path, lines: bytes, must_last: bool) -> None:
        if not self._offset:
            first = json.dumps({"format": FORMAT}).encode() + b"\n" + b"".join(map(_line, self.calls))
            write_durably(file, first)
            self._offset = len(first)
        with file.open("r+b") as stream:
            if stream.seek(0, os.SEEK_END) != self._offset:  # a writer was killed in the middle of a line
                stream.truncate(stream.seek(self._offset))
            stream.write(lines)
            stream.flush()
            if must_last:
                os.fsync(stream.fileno())
        self._offset += len(lines)

    @contextlib.contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Against other threads and processes. Its holder may take it again."""
        with self._locks[name], contextlib.ExitStack() as stack:
            if self.folder and name not in self._held:
                stack.enter_context(_locked(self._lock_file(name)))
                self._held.add(name)
                stack.callback(self._held.discard, name)
            yield

    @contextlib.contextmanager
    def owner(self) -> Iterator[str]:
        """A name for the calls that we make. The system frees its lock, however the process ends."""
        name = f"owner-{os.urandom(6).hex()}"
        try:
            with self.lock(name):
                yield name
        finally:
            del self._locks[name]
            if self.folder:
                self._lock_file(name).unlink(missing_ok=True)

    def is_alive(self, owner: str) -> bool:
        if owner in self._locks or not self.folder or not (file := self.folder / "locks" / owner).exists():
            return owner in self._locks
        try:
            with _locked(file, fcntl.LOCK_SH | fcntl.LOCK_NB):
                return False
        except BlockingIOError:
            return True

    def _lock_file(self, name: str) -> Path:
        assert self.folder
        if not (self.folder / "locks").is_dir():
            (self.folder / "locks").mkdir(parents=True, exist_ok=True)
        return self.folder / "locks" / name


@contextlib.contextmanager
def _locked(file: Path, mode: int = fcntl.LOCK_EX) -> Iterator[None]:
    with file.open("a+b", buffering=0) as stream:
        fcntl.flock(stream, mode)
        try:
            yield
        finally:
            fcntl.flock(stream, fcntl.LOCK_UN)  # closing would not do, if the user's function has forked


def _line(call: Call) -> bytes:
    entry = {name: value for name in _FIELDS if (value := getattr(call, name)) is not None and value != {}}
    return json.dumps(entry).encode() + b"\n"


def series_in(storage: Path) -> list[Path]:
    """The latest first. Where there is none, the first that there will be."""
    found = [path for path in storage.glob("series-*") if path.name.removeprefix("series-").isdecimal()]
    return sorted(found, key=series_number, reverse=True) or [storage / "series-1"]


def series_number(series: Path) -> int:
    return int(series.name.removeprefix("series-"))
