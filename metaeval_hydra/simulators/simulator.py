"""A problem file's function or command, at each fidelity, ready to be called."""

import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from metaeval_hydra.core.call import Call
from metaeval_hydra.core.errors import InputError, number, whole
from metaeval_hydra.core.task import HIGH
from metaeval_hydra.problems.description import Description
from metaeval_hydra.simulators import commands, usercode
from metaeval_hydra.simulators.commands import Command, tail
from metaeval_hydra.simulators.functions import Function
from metaeval_hydra.simulators.workers import WorkerLost, WorkerPool

KINDS = ("command", "function")
MAX_PARALLEL = 256


class Simulator:
    """`kind` chooses between a file's `command` and its `function`. By default it is the first that it has."""

    def __init__(self, description: Description, kind: str | None = None) -> None:
        entries, self.description, self.home = description.entries, description, description.path.parent
        self.kind = kind = kind or next((each for each in KINDS if each in entries), KINDS[0])
        # As the user wrote them: a kind and its entry, by fidelity.
        self.written = {HIGH: _written(entries, [kind], description.path.name)}
        self.written |= {
            name: _written(entry, [kind, *KINDS], "`low`") for name, entry in description.low.items()
        }
        self.programs = {fidelity: _program(*pair, self.home) for fidelity, pair in self.written.items()}
        self.timeout = (
            None if entries.get("timeout") is None else number("timeout", entries["timeout"], 0.001, 1e8)
        )
        self.retries = whole("retries", entries.get("retries", 0), 0, 100)
        self.parallel = whole("parallel", entries.get("parallel", 1), 1, MAX_PARALLEL)
        self._workers = WorkerPool(commands.__name__, one_thread=False)

    @property
    def files(self) -> list[Path]:
        """Those that a function or a word of a command names."""
        paths = (
            path
            for program in self.programs.values()
            for path in ([program.file] if isinstance(program, Function) else map(Path, program.words))
        )
        return [path for path in paths if path.is_absolute() and path.is_file()]

    @property
    def sources(self) -> usercode.Sources:
        """Its Python files, with the modules that they import from beside them."""
        scripts = [file for file in self.files if file.suffix == ".py"]
        return {
            name: text
            for file in scripts
            for name, text in usercode.script_sources(file, file.parent).items()
        }

    def make(self, call: Call) -> Call:
        """One attempt at a pending call. Any thread may ask."""
        program = self.programs[call.fidelity]
        if isinstance(program, Function):
            return self._ended(call, program)
        with tempfile.TemporaryDirectory(prefix="metaeval-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            call = self._ended(call, program, folder)
            source = "file" if (folder / commands.OUTPUT).exists() else "printed"
            printed = [tail(folder / log) for log in (commands.PRINTED, commands.ERRORS)]
            return replace(call, source=source, error="\n".join(filter(None, [call.error, *printed])) or None)

    def _ended(self, call: Call, program: Function | Command, *folder: Path) -> Call:
        try:
            outputs = self._workers.call(program, call.inputs, *folder, time_limit=self.timeout)
        except (RuntimeError, WorkerLost) as failure:
            return replace(call, state="failed", error=str(failure).removeprefix("RuntimeError: "))
        return replace(call, state="done", outputs=outputs)

    def close(self) -> None:
        """End the calls that are running, with all their children. They have not failed, and stay pending."""
        self._workers.close()
        self._workers = WorkerPool(commands.__name__, one_thread=False)


def _written(entries: dict[str, Any], kinds: list[str], place: str) -> tuple[str, Any]:
    for kind in kinds:
        if kind in entries:
            return kind, entries[kind]
    example = "solve.py:mass" if kinds[0] == "function" else "[python, solve.py]"
    raise InputError(f"To make calls, {place} needs a line such as `{kinds[0]}: {example}`.")


def _program(kind: str, entry: Any, home: Path) -> Function | Command:
    if kind == "function":
        file, _, name = str(entry).rpartition(":")
        if not file.endswith(".py") or not name.isidentifier():
            raise InputError(f"Write the function as FILE.py:NAME, such as solve.py:mass, not {entry!r}.")
        if not (home / file).is_file():
            raise InputError(f"There is no file {home / file}. Paths are relative to the problem file.")
        return Function(home / file, name, (home / file).read_bytes())
    if not isinstance(entry, list) or not entry:
        raise InputError(
            "Write the command as a list of words, such as [python, solve.py]. No shell runs it."
        )
    # The command starts in a fresh folder, so a word that names something beside the problem file is made absolute.
    first, *rest = map(str, entry)
    words = [str(home / first) if (home / first).is_file() else first]
    for word in rest:
        words.append(str(home / word) if is_beside(word, home) and words[-1] != "-m" else word)
    if not (shutil.which(words[0]) or shutil.which(words[0], path=Path(sys.executable).parent)):
        raise InputError(f"Cannot run '{first}': it is not on the PATH, or not executable.")
    if missing := [
        word for word in words[1:2] if word.endswith((".py", ".sh")) and not Path(word).is_absolute()
    ]:
        raise InputError(f"There is no file {home / missing[0]}. Paths are relative to the problem file.")
    return Command(tuple(words), home)


def is_beside(word: str, home: Path) -> bool:
    return word not in ("", ".", commands.INPUT, commands.OUTPUT) and (home / word).exists()
