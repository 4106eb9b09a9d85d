"""A user's function, called directly and with no record, for the exact model."""

from pathlib import Path
from typing import Any

import numpy as np

from metaeval_hydra.core.parsing import parse_input
from metaeval_hydra.core.space import Space
from metaeval_hydra.problems.problem import Problem
from metaeval_hydra.simulators.calls import VALUE, Function


class Direct(Problem):
    """Logged models name this class by its path, and hold only these plain arguments."""

    def __init__(
        self, file: str, name: str, source: bytes, inputs: dict[str, Any], target: str, maximise: bool
    ) -> None:
        self._arguments = file, name, source, inputs, target, maximise
        function = Function(Path(file), name, source)
        space = Space(tuple(parse_input(str(key), entry) for key, entry in inputs.items()))

        def f(x: np.ndarray) -> float:
            outputs = function(space.point(x))
            return outputs[target if target in outputs else VALUE]

        super().__init__(f, space.bounds, maximise=maximise)

    def __reduce__(self) -> tuple[Any, ...]:
        return Direct, self._arguments
