"""Which surrogate model can you trust to find the optimum of an expensive simulation?"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from metaeval_hydra.advice import recommend
    from metaeval_hydra.api import evaluate, make_benchmark, make_model
    from metaeval_hydra.problems.problem import Problem

__all__ = ["Problem", "evaluate", "make_benchmark", "make_model", "recommend"]

_HOMES = {"Problem": "problems.problem", "recommend": "advice"}


def __getattr__(name: str) -> Any:
    # scikit-learn takes a second to import, which --help and a mistyped option should not wait for.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
