"""Which series of calls belongs to the simulator as it is now. Nothing is ever deleted.

wing.calls/series-1/version.json   the simulator that made this series
"""

import json
import time
from pathlib import Path

from metaeval_hydra.campaign import format1
from metaeval_hydra.campaign.journal import Journal, series_in, series_number
from metaeval_hydra.core.durable import write_durably
from metaeval_hydra.core.errors import InputError, one_of
from metaeval_hydra.simulators.files import Files
from metaeval_hydra.simulators.simulator import Simulator
from metaeval_hydra.simulators.version import EARLIER, Version

CHOICES = ("stop", "reuse", "anew")
SLIGHT = 0.05  # seconds that a look at the folder may always take after a command
WATCHING_SHARE = 0.05  # of the time, at most, goes to looking at a large folder


class Series:
    """`changed` says what to do if no stored series came from this simulator. Opening writes nothing.

    `option` is how the user gives `changed`, for messages.
    """

    def __init__(self, simulator: Simulator, changed: str = "stop", option: str = "changed") -> None:
        one_of(f"value of {option}:", changed, CHOICES)
        self.simulator, self.files, self.option = simulator, Files(simulator), option
        folders = series_in(simulator.description.storage)
        self.journal, self.version, changes = self._nearest(folders)
        if not any(call.state == "done" and not call.is_free for call in self.journal.calls):
            self.version = (
                self._new_version(self.journal, changed) if changes or changed == "anew" else self.version
            )
        elif changed == "anew" and (changes or not self.version.is_anew):
            self.journal = Journal(folders[0].with_name(f"series-{series_number(folders[0]) + 1}"))
            self.version = self._new_version(self.journal, changed)
        elif changes and changed == "stop":
            raise self._refusal(changes)
        elif changes:
            self.version.is_anew, self.version.passed_over = False, []
            self.version.update(self.files, simulator.identity)
        self._file = _version_file(self.journal)
        self._stored, self._next_look, self._is_adopted = _read(self._file), 0.0, False

    def _nearest(self, folders: list[Path]) -> tuple[Journal, Version, list[str]]:
        """The latest series that matches, as after an edit was undone, or else the one that differs least."""
        found: list[tuple[Journal, Version, list[str]]] = []
        for journal in map(Journal, folders):
            version, changes, known = self._compared(journal)
            # An older series cannot vouch for a file that came after it.
            unknown = [path for *_, later in found for path in later if known and path not in known]
            found.append((journal, version, changes or [path for path in unknown if path in version.files]))
            if not found[-1][2]:
                break
        return min(found, key=lambda each: len(each[2]))

    def _compared(self, journal: Journal) -> tuple[Version, list[str], set[str]]:
        """Its version brought up to date, what has changed, and the files that it knew."""
        if content := _read(file := _version_file(journal)):
            version = _parsed(content, file)
            known, in_calls = set(version.files), any(call.owner for call in journal.calls)
            return version, version.update(self.files, self.simulator.identity, in_calls), known
        version, hashes = self._new_version(journal, "stop"), format1.versions_of(file.parent)
        if journal.calls:
            version.mark_used(version.unused(EARLIER), EARLIER)
        if not hashes:
            return version, [], set()
        version.name, version.is_anew = format1.version(self.simulator, self.files.depends), len(hashes) == 1
        return version, [] if version.name in hashes else ["the simulator or a file in `depends`"], set()

    def _new_version(self, journal: Journal, changed: str) -> Version:
        version = Version(is_anew=changed == "anew")
        version.update(self.files, self.simulator.identity)
        version.name = version.digest(_version_file(journal).parent.name)
        return version

    def _refusal(self, changes: list[str]) -> InputError:
        named = ", ".join(changes[:5]) + (f" and {len(changes) - 5:,} more" if changes[5:] else "")
        return InputError(
            f"The simulator has changed since the calls in {self.journal.folder} were made: {named}.\n"
            f"Add {self.option}=reuse if its results are the same, or {self.option}=anew to start a new series. "
            "Neither deletes anything. A file that never matters can be listed under `unwatched`."
        )

    def adopt(self) -> None:
        """Tie the simulator as it is now to this series. From then on, check that it has not changed."""
        self.watch(now=not self._is_adopted)

    def watch(
        self, succeeded: str | None = None, unused: dict[str, str] | None = None, now: bool = False
    ) -> None:
        """While calls run: stop at a change, and learn which files are the simulator's own writing.

        `succeeded` is the fidelity of a call that has just done so, and `unused` is from when it began.
        """
        if not (now or unused or time.monotonic() > self._next_look):
            return
        started = time.monotonic()
        with self.journal.lock("version"):
            if (stored := _read(self._file)) != self._stored:  # another process has looked since
                self.version, self._stored, self._is_adopted = _parsed(stored, self._file), stored, True
            if self._is_adopted and (
                changes := self.version.update(self.files, self.simulator.identity, True)
            ):
                self.version = _parsed(stored, self._file)
                raise self._refusal(changes)
            if succeeded and unused:
                self.version.mark_used(unused, succeeded)
            if (content := json.dumps(vars(self.version)).encode()) != stored:
                write_durably(self._file, content)
            self._stored, self._is_adopted = content, True
        spent = time.monotonic() - started
        is_slight = spent < SLIGHT and self.simulator.kind == "command"
        self._next_look = 0.0 if is_slight else started + spent / WATCHING_SHARE


def _version_file(journal: Journal) -> Path:
    assert journal.folder
    return journal.folder / "version.json"


def _read(file: Path) -> bytes:
    return file.read_bytes() if file.exists() else b""


def _parsed(content: bytes, file: Path) -> Version:
    try:
        return Version(**json.loads(content))
    except ValueError, TypeError:
        raise InputError(f"{file} is damaged. Move it away, if the simulator has not changed.") from None
