"""A user's Python function, called with the inputs in the form that it asks for."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.task import HIGH, Task
from metaeval_hydra.simulators.outputs import Outputs, as_outputs


class Point(np.ndarray):
    """The inputs in their order, which can also be read as a dict is."""

    named: dict[str, Any]

    def __getitem__(self, key: Any) -> Any:
        return self.named[key] if isinstance(key, str) else np.asarray(self)[key]

    def __getattr__(self, name: str) -> Any:
        if name in ("keys", "values", "items", "get"):
            return getattr(self.named, name)
        raise AttributeError(f"A point has no attribute '{name}'. Read an input as point['{name}'].")

    def __array_wrap__(self, array: np.ndarray, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]


def _parameters(function: Callable[..., Any]) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except ValueError:  # a compiled function may not say
        return []


def _takes(function: Callable[..., Any], *arguments: Any, names: Iterable[str] = ()) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **dict.fromkeys(names))
    except TypeError, ValueError:
        return False
    return True


def with_inputs(function: Callable[..., Any], names: Iterable[str]) -> Callable[[dict[str, Any]], Outputs]:
    """The function gets keywords if it has parameters of the inputs' names, and else one Point."""
    if _takes(function, names=names):
        return lambda inputs: as_outputs(function(**inputs))

    def with_point(inputs: dict[str, Any]) -> Outputs:
        has_text = any(isinstance(value, str) for value in inputs.values())
        point = np.array(list(inputs.values()), dtype=object if has_text else float).view(Point)
        point.named = dict(inputs)
        return as_outputs(function(point))

    return with_point


def by_fidelity(function: Any, task: Task) -> dict[str, Callable[[dict[str, Any]], Outputs]]:
    """From a dict of functions, one with a parameter `fidelity`, or one for full calls alone."""
    names = task.space.names
    functions = dict(function) if isinstance(function, Mapping) else {HIGH: function}
    if callable(function) and "fidelity" not in names and "fidelity" in _parameters(function):
        functions = {name: partial(function, fidelity=name) for name in task.fidelities}
    if list(functions) != [HIGH] and set(functions) != set(task.fidelities):
        raise InputError(f"Give one function for each fidelity: {', '.join(task.fidelities)}.")
    if not all(
        callable(each) and (_takes(each, names=names) or _takes(each, None)) for each in functions.values()
    ):
        raise InputError(
            f"The function must take the inputs as keywords ({', '.join(names)}), or as one argument."
        )
    return {name: with_inputs(each, names) for name, each in functions.items()}


@dataclass(frozen=True)
class Function:
    """A problem file's `function`."""

    file: Path
    name: str
    source: bytes  # as it was when the run began, whatever has happened to the file since

    def __call__(self, inputs: dict[str, Any]) -> Outputs:
        return _loaded(self, tuple(inputs))(inputs)


@cache
def _loaded(function: Function, names: tuple[str, ...]) -> Callable[[dict[str, Any]], Outputs]:
    file = function.file
    sys.path.insert(0, str(file.parent))
    # Imported as any module is, since dataclasses and pickle look it up by its name.
    module = sys.modules[f"metaeval_user_{file.stem}"] = ModuleType(f"metaeval_user_{file.stem}")
    module.__file__ = str(file)
    exec(compile(function.source, file, "exec"), vars(module))
    return with_inputs(getattr(module, function.name), names)
