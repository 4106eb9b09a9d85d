"""A run as plain values and bytes: what a worker sends back, and what the store writes."""

import json
import platform
import re
import sys
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import distribution, packages_distributions, version
from typing import Any

import cloudpickle

KEY = "metaeval.key"  # the tag that identifies a sweep's run: equal keys mean equal results
NOTE = "mlflow.note.content"  # shown as the run's description in the UI
ERROR = "error"
IDLE = "metaeval.idle"  # the settings that took no effect on a run, and so are not among its params
LATEST = "latest."  # begins a tag that holds a param's new value, since MLflow cannot change one
MAX_TEXT = 5000  # of a param or a tag

type Curve = list[tuple[int, float]]  # (step, value)

_ALWAYS_NEEDED = ("numpy", "scipy", "scikit-learn", "cloudpickle")


@dataclass
class Record:
    name: str
    params: dict[str, Any]
    metrics: dict[str, float] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    curves: dict[str, Curve] = field(default_factory=dict)
    children: list[Record] = field(default_factory=list)
    status: str = "FINISHED"
    started: float = field(default_factory=time.time)
    seconds: float = 0.0


def broke_a_limit(metrics: Mapping[str, float], tags: Mapping[str, str]) -> bool:
    """Whether the point that a run reported does. Format 1 said so only in a note."""
    return bool(metrics.get("violation", 0) > 0) or "No call met the limits." in tags.get(NOTE, "")


def loggable(name: str) -> str:
    """The name with an underscore for each character that MLflow refuses in one, such as a bracket."""
    return re.sub(r"[^\w.\- :]", "_", name)[:240]


def model_files(
    model: Any, sources: Mapping[str, bytes] | None = None, modules: Iterable[str] = ()
) -> dict[str, bytes]:
    """The artifact `model`, in the layout that mlflow.sklearn and mlflow.pyfunc load.

    `sources` is the user's code that unpickling needs, and `modules` names other libraries that it uses.
    """
    code = {f"code/{name}": content for name, content in (sources or {}).items()}
    libraries = frozenset(name.partition(".")[0] for name in modules) - {"metaeval_hydra", "sklearn"}
    description = {"artifact_path": "model", "flavors": _flavours("code" if code else None)}
    types = {"metadata": {"inputs": model.input_types()}} if hasattr(model, "input_types") else {}
    if hasattr(model, "output_names"):
        types["metadata"]["outputs"] = model.output_names()
    files = {
        "model.pkl": cloudpickle.dumps(model),
        "MLmodel": json.dumps(description | types, indent=2, ensure_ascii=False).encode(),
        **_environment(libraries),
        **code,
    }
    return {f"model/{name}": content for name, content in files.items()}


@cache
def _flavours(code: str | None) -> dict[str, Any]:
    return {
        "python_function": {
            "loader_module": "mlflow.sklearn",
            "model_path": "model.pkl",
            "predict_fn": "predict",
            "python_version": platform.python_version(),
            "env": {"virtualenv": "python_env.yaml", "conda": "conda.yaml"},
            "code": code,
        },
        "sklearn": {
            "pickled_model": "model.pkl",
            "serialization_format": "cloudpickle",
            "sklearn_version": version("scikit-learn"),
            "code": code,
        },
    }


@cache
def _environment(modules: frozenset[str]) -> dict[str, bytes]:
    """What MLflow needs to build an environment for the model. JSON is YAML too."""
    others = modules - set(sys.stdlib_module_names)
    owners = packages_distributions() if others else {}
    needed = sorted({*_ALWAYS_NEEDED, *(name for module in others for name in owners.get(module, []))})
    # As a requirement, our own name would send pip to an index where the project is not published.
    lines = [f"# and metaeval_hydra {version('metaeval-hydra')} or later"]
    lines += [f"{name}=={version(name)}" for name in needed]
    python, packages = platform.python_version(), ["-r requirements.txt", *_our_source()]
    virtualenv = {"python": python, "build_dependencies": ["pip"], "dependencies": packages}
    conda = {"channels": ["conda-forge"], "dependencies": [f"python={python}", "pip", {"pip": packages}]}
    return {
        "requirements.txt": "\n".join([*lines, ""]).encode(),
        "python_env.yaml": json.dumps(virtualenv, indent=2).encode(),
        "conda.yaml": json.dumps(conda, indent=2).encode(),
    }


def _our_source() -> list[str]:
    """The folder, wheel or repository that pip installed this package from, as a requirement."""
    origin = distribution("metaeval-hydra").origin
    if origin is None:
        return []
    vcs = getattr(origin, "vcs_info", None)
    return [
        f"metaeval-hydra @ {vcs.vcs}+{origin.url}@{vcs.commit_id}"
        if vcs
        else f"metaeval-hydra @ {origin.url}"
    ]
