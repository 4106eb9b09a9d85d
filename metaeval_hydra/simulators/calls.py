"""One call of a user's function or command. These run in a worker, which holds the time limit."""

import inspect
import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

VALUE = "value"  # the name of an output that came as a bare number
LOG = "metaeval-output.log"

type Outputs = dict[str, float]


class Point(np.ndarray):
    """The inputs in their order, which can also be looked up by name."""

    named: dict[str, Any]

    def __getitem__(self, key: Any) -> Any:
        return self.named[key] if isinstance(key, str) else np.asarray(self)[key]

    def __array_wrap__(self, array: np.ndarray, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]


@dataclass(frozen=True)
class Function:
    file: Path
    name: str
    source: bytes  # as it was hashed, whatever has happened to the file since

    def __call__(self, inputs: dict[str, Any], folder: Path | None = None) -> Outputs:
        function, by_name = _loaded(self.file, self.name, self.source, tuple(inputs))
        if by_name:
            return _outputs(function(**inputs))
        has_text = any(isinstance(value, str) for value in inputs.values())
        point = np.array(list(inputs.values()), dtype=object if has_text else float).view(Point)
        point.named = inputs
        return _outputs(function(point))


@cache
def _loaded(file: Path, name: str, source: bytes, inputs: tuple[str, ...]) -> tuple[Callable[..., Any], bool]:
    """The function, and whether its parameters are the inputs' names."""
    sys.path.insert(0, str(file.parent))
    module = sys.modules[f"metaeval_user_{file.stem}"] = ModuleType(f"metaeval_user_{file.stem}")
    module.__file__ = str(file)
    exec(compile(source, file, "exec"), vars(module))
    function = getattr(module, name)
    try:
        inspect.signature(function).bind(**dict.fromkeys(inputs))
    except TypeError:
        return function, False
    return function, True


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    home: Path

    def __call__(self, inputs: dict[str, Any], folder: Path) -> Outputs:
        (folder / "input.json").write_text(json.dumps(inputs))
        # `python` means the Python that runs us, as it would in an activated environment.
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
        environment = os.environ | {
            "PATH": path,
            "METAEVAL_PROBLEM_FOLDER": str(self.home),
            "PWD": str(folder),
        }
        with (folder / LOG).open("wb") as printed, (folder / f"{LOG}.err").open("wb") as errors:
            status = subprocess.run(
                self.words, cwd=folder, stdout=printed, stderr=errors, env=environment
            ).returncode
        if status:
            raise RuntimeError(f"the command exited with status {status}")
        if (folder / "output.json").exists():
            return _outputs(json.loads((folder / "output.json").read_bytes()))
        try:
            return {VALUE: float(tail(folder / LOG).splitlines()[-1])}
        except IndexError, ValueError:
            raise RuntimeError(
                "the command wrote no output.json, and its last line is not one number"
            ) from None


def tail(file: Path) -> str:
    if not file.exists():
        return ""
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - 4000))
        return stream.read().decode(errors="replace").strip()


def _outputs(result: Any) -> Outputs:
    """The numbers in a mapping, or one number. A null is a number that could not be computed."""
    if not isinstance(result, Mapping):
        return {VALUE: np.asarray(result, dtype=float).item()}
    is_number = {
        name: np.ndim(value) == 0 and not isinstance(value, str | Mapping) for name, value in result.items()
    }
    return {
        str(name): np.asarray(value, dtype=float).item() for name, value in result.items() if is_number[name]
    }
