"""A problem file's function or command, at each fidelity, ready to be called."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from metaeval_hydra.core.call import Call
from metaeval_hydra.core.errors import InputError, number, one_of, whole
from metaeval_hydra.core.seeds import stream
from metaeval_hydra.core.task import HIGH
from metaeval_hydra.problems.description import INHERITED, Description
from metaeval_hydra.simulators import coupling, functions, usercode
from metaeval_hydra.simulators.clusters import parse_slurm
from metaeval_hydra.simulators.commands import Command
from metaeval_hydra.simulators.functions import Function
from metaeval_hydra.simulators.workers import WorkerLost, WorkerPool

KINDS = ("command", "function")
KEEPS = ("all", "best", "failed", "none")
MAX_PARALLEL = 256


class Simulator:
    """`kind` chooses between a file's `command` and its `function`. By default it is the first that it has."""

    def __init__(self, description: Description, kind: str | None = None) -> None:
        entries, self.description, self.home = description.entries, description, description.path.parent
        self.kind = kind = kind or next((each for each in KINDS if each in entries), KINDS[0])
        shared = {key: entries[key] for key in INHERITED if key in entries}
        settings = {HIGH: entries} | {name: shared | entry for name, entry in description.low.items()}
        # As the user wrote them: a kind and its entry, by fidelity.
        self.written = {HIGH: _written(entries, [kind], description.path.name)}
        for name, entry in description.low.items():
            is_same = kind == "command" and not entry.keys() & KINDS
            self.written[name] = self.written[HIGH] if is_same else _written(entry, [kind, *KINDS], "`low`")
        space = description.task.space
        self.programs: dict[str, Function | Command] = {
            name: coupling.parse_command(settings[name] | {"command": entry}, self.home, name, space)
            if its_kind == "command"
            else _function(entry, self.home)
            for name, (its_kind, entry) in self.written.items()
        }
        self.commands = {name: each for name, each in self.programs.items() if isinstance(each, Command)}
        self._check_coupling()
        self.timeout = (
            None if entries.get("timeout") is None else number("timeout", entries["timeout"], 0.001, 1e8)
        )
        self.retries = whole("retries", entries.get("retries", 0), 0, 100)
        self.parallel = whole("parallel", entries.get("parallel", 1), 1, MAX_PARALLEL)
        self.keep = entries.get("keep", "all")
        one_of("value of keep:", self.keep, KEEPS)
        slurm = parse_slurm(entries.get("slurm"))
        self.slurm = {name: slurm | parse_slurm(entry.get("slurm")) for name, entry in settings.items()}
        self._workers = WorkerPool(functions.__name__, one_thread=False)

    def _check_coupling(self) -> None:
        entries, low = self.description.entries, self.description.low
        if "command" not in entries and not self.commands:
            for key in sorted(entries.keys() & {"templates", "copy", "outputs"}):
                raise InputError(f"`{key}` is for a `command`, and {self.description.path.name} has none.")
        for name, command in self.commands.items():
            if command.all_templates:
                coupling.check_filling(command, self.trial_points)
            is_told = any("fidelity" in template.names for template in command.all_templates)
            if name != HIGH and not is_told and not low[name].keys() & {"command", "templates", "copy"}:
                raise InputError(
                    f"Nothing makes the fidelity {name} cheaper. Give it a `command` or `templates` of its own, or "
                    f"use `fidelity` in a template, as in {{{{ 10 if fidelity == '{name}' else 80 }}}}."
                )

    @cached_property
    def trial_points(self) -> list[dict[str, Any]]:
        """A few designs, with which to try the templates."""
        space = self.description.task.space
        return [space.point(x) for x in space.from_unit(space.draw(8, stream("templates")))]

    @cached_property
    def identity(self) -> dict[str, Any]:
        """All that it is, but for its files' contents. Each output has a key of its own, so adding one is no change."""
        identity: dict[str, Any] = dict(self.written)
        for name, command in self.commands.items():
            if command.templates or command.copies:
                templates = {path: template.name for path, template in command.templates.items()}
                identity[name] = (*identity[name], templates, command.copies)
            for each in command.patterns:
                identity[f"{name}\n{each.name}"] = f"output {each.name}", each.file, each.pattern, each.take
        return identity

    @property
    def files(self) -> list[Path]:
        """Those that a function or a word of a command names."""
        words = (
            word
            for program in self.programs.values()
            for word in ([str(program.file)] if isinstance(program, Function) else program.words)
        )
        paths = (Path(word) for word in words if isinstance(word, str))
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

    def call_function(self, call: Call) -> Call:
        """One attempt at a pending call of a function, which needs no folder. Any thread may ask."""
        function = self.programs[call.fidelity]
        assert isinstance(function, Function)
        try:
            outputs = self._workers.call(function, call.inputs, time_limit=self.timeout)
        except (RuntimeError, WorkerLost) as failure:
            return replace(call, state="failed", error=str(failure).removeprefix("RuntimeError: "))
        return replace(call, state="done", outputs=outputs)

    def close(self) -> None:
        """End the calls that are running, with all their children. They have not failed, and stay pending."""
        self._workers.close()
        self._workers = WorkerPool(functions.__name__, one_thread=False)


def _written(entries: dict[str, Any], kinds: list[str], place: str) -> tuple[str, Any]:
    for kind in kinds:
        if kind in entries:
            return kind, entries[kind]
    example = "solve.py:mass" if kinds[0] == "function" else "[python, solve.py]"
    raise InputError(f"To make calls, {place} needs a line such as `{kinds[0]}: {example}`.")


def _function(entry: Any, home: Path) -> Function:
    file, _, name = str(entry).rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise InputError(f"Write the function as FILE.py:NAME, such as solve.py:mass, not {entry!r}.")
    if not (home / file).is_file():
        raise InputError(f"There is no file {home / file}. Paths are relative to the problem file.")
    return Function(home / file, name, (home / file).read_bytes())
