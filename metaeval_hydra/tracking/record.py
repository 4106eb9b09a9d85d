"""A run as plain values and bytes: what a worker sends back, and what the store writes."""

import json
import platform
import sys
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import packages_distributions, version
from typing import Any

import cloudpickle

KEY = "metaeval.key"  # the tag that identifies a sweep's run: equal keys mean equal results
NOTE = "mlflow.note.content"  # shown as the run's description in the UI
ERROR = "error"

_ALWAYS_NEEDED = ("numpy", "scipy", "scikit-learn", "cloudpickle")


@dataclass
class Record:
    name: str
    params: dict[str, Any]
    metrics: dict[str, float] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)  # (step, value)
    children: list[Record] = field(default_factory=list)
    status: str = "FINISHED"
    started: float = field(default_factory=time.time)
    seconds: float = 0.0


def model_files(
    model: Any, sources: Mapping[str, bytes] | None = None, modules: Iterable[str] = ()
) -> dict[str, bytes]:
    """The artifact `model`, in the layout that mlflow.sklearn and mlflow.pyfunc load.

    `sources` is the user's code that unpickling needs, and `modules` names other libraries that it uses.
    """
    code = {f"code/{name}": content for name, content in (sources or {}).items()}
    libraries = frozenset(name.partition(".")[0] for name in modules) - {"metaeval_hydra", "sklearn"}
    files = {"model.pkl": cloudpickle.dumps(model), **_descriptions(bool(code), libraries), **code}
    return {f"model/{name}": content for name, content in files.items()}


@cache
def _descriptions(has_code: bool, modules: frozenset[str]) -> dict[str, bytes]:
    code = "code" if has_code else None
    flavours = {
        "python_function": {
            "loader_module": "mlflow.sklearn",
            "model_path": "model.pkl",
            "predict_fn": "predict",
            "python_version": platform.python_version(),
            "code": code,
        },
        "sklearn": {
            "pickled_model": "model.pkl",
            "serialization_format": "cloudpickle",
            "sklearn_version": version("scikit-learn"),
            "code": code,
        },
    }
    others = modules - set(sys.stdlib_module_names)
    owners = packages_distributions() if others else {}
    needed = sorted({*_ALWAYS_NEEDED, *(name for module in others for name in owners.get(module, []))})
    # As a requirement, our own name would send pip to an index where the project is not published.
    lines = [f"# and metaeval_hydra {version('metaeval-hydra')} or later"]
    lines += [f"{name}=={version(name)}" for name in needed]
    return {
        "MLmodel": json.dumps({"artifact_path": "model", "flavors": flavours}, indent=2).encode(),
        "requirements.txt": "\n".join([*lines, ""]).encode(),
    }
