"""The options in conf/, which is the only registry. Light to import, so that mistakes are answered at once."""

import copy
from functools import cache
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from metaeval_hydra.core.errors import one_of

_PACKAGE = Path(__file__).parent.parent
# A checkout keeps conf/ beside the package, and a wheel inside it.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

PARTS = ("model", "sampler", "benchmark", "optimiser", "tune")
GROUPS = (*PARTS, "experiment")

type Config = dict[str, Any]


def options(group: str, *more_folders: Path) -> list[str]:
    folders = [folder / group for folder in (CONF, *more_folders)]
    paths = {path.relative_to(folder) for folder in folders for path in folder.rglob("*.yaml")}
    return [
        path.with_suffix("").as_posix() for path in sorted(paths, key=lambda path: (len(path.parts), path))
    ]


def option(group: str, name: str) -> Config:
    return copy.deepcopy(_loaded(group, str(name)))


@cache
def _loaded(group: str, name: str) -> Config:
    one_of(group, name, options(group))
    node: Any = OmegaConf.to_container(OmegaConf.load(CONF / group / f"{name}.yaml"))
    return node


def flattened(node: Any, prefix: str = "") -> Config:
    """Nested settings under the dotted keys that the command line uses."""
    if not isinstance(node, dict):
        return {prefix: node}
    flat: Config = {}
    for key, value in node.items():
        name = f"{prefix}.{key}" if prefix else str(key)
        flat |= flattened(value, name) if isinstance(value, dict) else {name: value}
    return flat


def replaced(node: Config, key: str, value: Any) -> Config:
    """A copy with one dotted key set, which shares all that it does not change."""
    head, _, rest = key.partition(".")
    return node | {head: replaced(node[head], rest, value) if rest else value}


def targets(node: Any) -> list[str]:
    """The classes and functions that a piece of config names."""
    if isinstance(node, list):
        return [target for item in node for target in targets(item)]
    if not isinstance(node, dict):
        return []
    return [
        target
        for key, value in flattened(node).items()
        for target in ([str(value)] if key.endswith("_target_") else targets(value))
    ]
