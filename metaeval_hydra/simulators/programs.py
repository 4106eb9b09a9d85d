"""From a problem file's `function`, `command`, `low` and `depends` to what is called, and its version."""

import hashlib
import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from metaeval_hydra.core.errors import InputError, number, one_of
from metaeval_hydra.problems.description import Description
from metaeval_hydra.simulators import usercode
from metaeval_hydra.simulators.calls import Command, Function

_WRITTEN_BY_A_CALL = ("input.json", "output.json")


@dataclass(frozen=True)
class Programs:
    by_fidelity: dict[str, Function | Command]
    low_cost: float
    sources: usercode.Sources
    version: str  # changes with anything that may change a call's result


def read_programs(description: Description, kind: str) -> Programs:
    entries, home = description.entries, description.path.parent
    if kind not in entries:
        example = "solve.py:mass" if kind == "function" else "[python, solve.py]"
        raise InputError(
            f"benchmark=user/{kind} needs a line such as `{kind}: {example}` in {description.path.name}."
        )
    named, low_cost = {"high": (kind, entries[kind])}, 0.01
    if (low := entries.get("low")) is not None:
        named["low"], low_cost = _low(low, kind)
    programs = {fidelity: _program(*pair, home) for fidelity, pair in named.items()}
    files = [file for program in programs.values() for file in _files(program)]
    sources: usercode.Sources = {}
    for file in files:
        if file.suffix == ".py":
            sources |= usercode.script_sources(file, file.parent)
    hashes = [_hash(file) for file in [*files, *_depends(entries.get("depends", []), home)]]
    version = usercode.digest(sources | {"": json.dumps([named, hashes]).encode()})
    return Programs(programs, low_cost, sources, version)


def _low(entry: Any, kind: str) -> tuple[tuple[str, Any], float]:
    kinds = [each for each in (kind, "function", "command") if isinstance(entry, dict) and each in entry]
    if not kinds:
        raise InputError(f"Write the low fidelity as `low: {{{kind}: ..., cost: 0.05}}`.")
    for key in entry:
        one_of("setting of low:", key, ("function", "command", "cost"))
    if "cost" not in entry and "command" in (kind, kinds[0]):
        raise InputError(
            "The low fidelity needs its `cost`, as a share of one full call, such as cost: 0.05."
        )
    return (kinds[0], entry[kinds[0]]), number("The cost of low", entry.get("cost", 0.01), 0, 1)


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
    words += [str(home / word) if _is_beside(word, home) else word for word in rest]
    if not (shutil.which(words[0]) or shutil.which(words[0], path=Path(sys.executable).parent)):
        raise InputError(f"Cannot run '{first}': it is not on the PATH, or not executable.")
    if missing := [
        word for word in words[1:2] if word.endswith((".py", ".sh")) and not Path(word).is_absolute()
    ]:
        raise InputError(f"There is no file {home / missing[0]}. Paths are relative to the problem file.")
    return Command(tuple(words), home)


def _is_beside(word: str, home: Path) -> bool:
    could_be_path = word not in ("", ".", *_WRITTEN_BY_A_CALL) and len(word) < 255
    return could_be_path and (home / word).exists()


def _files(program: Function | Command) -> list[Path]:
    if isinstance(program, Function):
        return [program.file]
    return [path for path in map(Path, program.words) if path.is_absolute() and path.is_file()]


def _depends(names: Any, home: Path) -> list[Path]:
    files = []
    for name in names if isinstance(names, list) else [names]:
        path = home / str(name)
        if not path.exists():
            raise InputError(
                f"`depends` names {path}, which does not exist. Paths are relative to the problem file."
            )
        below = (
            file
            for file in sorted(path.rglob("*"))
            if file.is_file() and not _is_a_by_product(file.relative_to(path))
        )
        files += list(below) if path.is_dir() else [path]
    return files


def _is_a_by_product(path: Path) -> bool:
    return any(
        part in ("__pycache__", "mlruns") or part.startswith((".", "mlflow.db")) or part.endswith(".calls")
        for part in path.parts
    )


def _hash(file: Path) -> str:
    with file.open("rb") as stream:
        return f"{file.name} {hashlib.file_digest(stream, 'sha256').hexdigest()}"
