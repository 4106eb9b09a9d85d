"""The version of a simulator that made a series of calls, and what has changed since.

A file belongs to the version once it has stayed the same through a successful call. So a file that the
simulator writes is no part of it, and one that nothing has been computed with may change freely.
"""

import contextlib
import hashlib
import json
import os
from dataclasses import dataclass, field
from typing import Any

from metaeval_hydra.core.task import HIGH
from metaeval_hydra.simulators import usercode
from metaeval_hydra.simulators.files import Files

EARLIER = ""  # stands for the fidelity of calls that were made before a file was watched
MAX_HASHED = 32 << 20  # bytes. A larger file goes by its size and time, unless the problem file names it.


@dataclass
class Version:
    """Plain values, which are stored as they are."""

    name: str = ""  # tells runs on this version from runs on another
    programs: dict[str, Any] = field(default_factory=dict)  # as Simulator.identity gives them
    files: dict[str, dict[str, Any]] = field(
        default_factory=dict
    )  # stamp, digest, used (fidelities), rewritten
    passed_over: list[str] = field(
        default_factory=list
    )  # what the simulator writes, and what does not matter
    is_anew: bool = False  # `changed=anew` began its series, and nothing has been reused since

    def update(self, files: Files, programs: dict[str, Any], in_calls: bool = False) -> list[str]:
        """Take on the present state, and return what has changed that earlier results may rest on.

        `in_calls` says that calls were running since the last update, and may have written files.
        """
        programs, is_first = json.loads(json.dumps(programs)), not self.programs
        changed = [
            f"the {new[0]}" + ("" if (fidelity := part.partition("\n")[0]) == HIGH else f" of {fidelity}")
            for part, new in programs.items()
            if self.programs.get(part, new) != new
        ]
        self.programs |= programs
        found, passed_over, ours = files.scan(), set(self.passed_over), _standard_streams()
        for path, status in found.items():
            old, stamp = self.files.get(path), [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
            if (old and old["stamp"] == stamp) or (path in passed_over and path not in files.named):
                continue
            is_data = not files.is_code(path)
            is_written = in_calls and is_data and (not old or old["rewritten"])
            if is_written or (status.st_dev, status.st_ino) in ours or not files.matters(path):
                passed_over.add(path)
                self.files.pop(path, None)
                continue
            digest = _digest(files, path, status)
            if old and old["digest"] == digest:
                old["stamp"] = stamp
                continue
            if old is None:
                is_change = not is_first and path not in files.named and files.is_declared(path)
            else:
                is_change = not is_data or bool(HIGH in old["used"] if in_calls else old["used"])
            used = (old["used"] if old else [EARLIER]) if is_change else []
            self.files[path] = {
                "stamp": stamp,
                "digest": digest,
                "used": used,
                "rewritten": in_calls and is_data,
            }
            changed += [path] * is_change
        for path in self.files.keys() - found.keys():
            is_gone = self.files.pop(path)["used"] and not (files.home / path).exists()
            changed += [path] * bool(is_gone and (files.is_declared(path) or files.is_mentioned(path)))
        self.passed_over = sorted(passed_over & found.keys())
        return sorted(changed)

    def unused(self, fidelity: str) -> dict[str, str]:
        """The digests of the files that no call of this fidelity has yet been made with."""
        files = self.files.items()
        return {
            path: file["digest"] for path, file in files if fidelity not in file["used"] and file["stamp"][0]
        }

    def mark_used(self, digests: dict[str, str], fidelity: str) -> None:
        """A call has succeeded that began when `unused` gave these digests."""
        for path, _ in digests.items() & self.unused(fidelity).items():
            self.files[path] |= {"used": [*self.files[path]["used"], fidelity], "rewritten": False}

    def digest(self, salt: str) -> str:
        files = {path: file["digest"] for path, file in self.files.items()}
        return usercode.digest({salt: json.dumps([self.programs, files], sort_keys=True).encode()})


def _digest(files: Files, path: str, status: os.stat_result) -> str:
    if status.st_size <= MAX_HASHED or path in files.named:
        with contextlib.suppress(OSError), (files.home / path).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    return f"{status.st_size} {status.st_mtime_ns}"


def _standard_streams() -> set[tuple[int, int]]:
    """Where our own output is redirected to."""
    found = set()
    for stream in (1, 2):
        with contextlib.suppress(OSError):
            found.add((os.fstat(stream).st_dev, os.fstat(stream).st_ino))
    return found
