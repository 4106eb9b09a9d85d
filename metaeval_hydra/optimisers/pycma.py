"""pycma, imported and set up to keep to itself."""

import sys
import warnings
from typing import Any

import numpy as np

# It imports pyplot if it can, for an alias. That costs every worker a third of a second.
_hidden = "matplotlib" not in sys.modules
if _hidden:
    sys.modules["matplotlib"] = None  # type: ignore[assignment]
try:
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        from cma import CMAEvolutionStrategy
        from cma.fitness_models import SurrogatePopulation
finally:
    if _hidden:
        del sys.modules["matplotlib"]

__all__ = ["CMAEvolutionStrategy", "SurrogatePopulation", "quiet_options"]


def quiet_options(rng: np.random.Generator) -> dict[str, Any]:
    """Keep pycma from reseeding NumPy, printing, and reading or writing files."""
    return {"seed": np.nan, "randn": lambda *shape: rng.standard_normal(shape), "verbose": -10, "verb_log": 0}
