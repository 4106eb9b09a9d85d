"""Every finished call of a simulator, as one small file that is never changed by a crash or deleted by us.

beam.calls/versions/HASH              the series that a version of the code adds to
beam.calls/series-1/high/POINT.json   a call; likewise low/
beam.calls/series-1/designs/          designs whose size followed the budget
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock

from metaeval_hydra.core.errors import InputError

FORMAT = 1

type Call = dict[str, Any]  # format, inputs, outputs (None if it failed), error, started, seconds


class Ledger:
    """`changed` says what to do if the stored calls came from another version: stop, reuse or anew."""

    def __init__(self, problem_file: Path, version: str, changed: str) -> None:
        self.root = problem_file.with_suffix(".calls")
        self._pointer = self.root / "versions" / version
        self._proven: set[str] = set()
        numbers = [int(path.name.removeprefix("series-")) for path in self.root.glob("series-*")]
        latest = max(numbers, default=1)
        self.folder = self.root / f"series-{latest}"
        if self.is_adopted:
            self.folder = self.root / self._pointer.read_text()
        elif changed != "reuse" and self.has_results():
            if changed == "stop":
                raise InputError(
                    f"The simulator or a file in `depends` has changed since the calls in {self.folder} were made.\n"
                    "Add benchmark.changed=reuse if its results are the same, or benchmark.changed=anew to start "
                    "a new series. Neither deletes anything."
                )
            self.folder = self.root / f"series-{latest + 1}"

    @property
    def is_adopted(self) -> bool:
        return self._pointer.exists()

    def adopt(self) -> None:
        """Tie this version of the code to its series."""
        if not self.is_adopted:
            self.folder.mkdir(parents=True, exist_ok=True)
            _write_durably(self._pointer, self.folder.name)

    def calls(self, fidelity: str) -> Iterator[Call]:
        return (_read(path) for path in (self.folder / fidelity).glob("*.json"))

    def has_results(self, fidelity: str = "high") -> bool:
        if fidelity not in self._proven and any(call["outputs"] for call in self.calls(fidelity)):
            self._proven.add(fidelity)
        return fidelity in self._proven

    def once(self, fidelity: str, inputs: dict[str, Any], make: Callable[[], Call], retry: bool) -> Call:
        """The stored call, or else a new one. Other runs that want the same point wait for it."""
        self.adopt()
        key = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:32]
        path = self.folder / fidelity / f"{key}.json"

        def stored() -> Call | None:
            call = _read(path) if path.exists() else None
            return call if call and (call["outputs"] or not retry) else None

        if call := stored():
            return call
        with self.lock(key):
            if not (call := stored()):
                call = {"format": FORMAT, "inputs": inputs} | make()
                _write_durably(path, json.dumps(call))
        return call

    def designs(self, name: str) -> list[list[list[float]]]:
        return [json.loads(path.read_text()) for path in (self.folder / "designs").glob(f"{name}-*.json")]

    def add_design(self, name: str, points: list[list[float]]) -> None:
        _write_durably(self.folder / "designs" / f"{name}-{len(points)}.json", json.dumps(points))

    def lock(self, name: str) -> FileLock:
        (self.root / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / "locks" / name)


def _read(path: Path) -> Call:
    try:
        call = json.loads(path.read_text())
    except ValueError:
        raise InputError(f"{path} is damaged. Move it away, and that call will be made again.") from None
    if call["format"] > FORMAT:
        raise InputError(f"{path} comes from a later release. Upgrade metaeval_hydra.")
    return call


def _write_durably(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    with draft.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
