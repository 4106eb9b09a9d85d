"""A user's function, called directly and with no record, for the exact model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from metaeval_hydra.core.parsing import parse_input
from metaeval_hydra.core.space import Space
from metaeval_hydra.core.stored import FORMAT, restore
from metaeval_hydra.core.task import VALUE
from metaeval_hydra.problems.problem import Problem
from metaeval_hydra.simulators.functions import Function


class Direct(Problem):
    """A logged model holds only these plain arguments."""

    def __init__(
        self, file: str, name: str, source: bytes, inputs: dict[str, Any], target: str, maximise: bool
    ) -> None:
        self._arguments: dict[str, Any] = {"file": file, "name": name, "source": source, "inputs": inputs}
        self._arguments |= {"target": target, "maximise": maximise}
        function = Function(Path(file), name, source)
        space = Space(tuple(parse_input(str(key), entry) for key, entry in inputs.items()))

        def f(x: np.ndarray) -> Any:
            outputs = function(space.point(x))
            return (
                outputs[target] if target in outputs else outputs[VALUE if target != VALUE else min(outputs)]
            )

        super().__init__(f, space.bounds, maximise=maximise)
        self._describe(replace(self.task, space=space), None, None, 1.0)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, ("function", FORMAT, self._arguments)
