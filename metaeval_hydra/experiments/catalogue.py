"""The options in conf/, which is the only registry. Light to import, so that mistakes are answered at once."""

import copy
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from metaeval_hydra.core.errors import one_of
from metaeval_hydra.core.former import READERS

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


def with_texts(node: Any, changed: Callable[[str], str]) -> Any:
    """A copy with each text among its values changed."""
    if isinstance(node, dict):
        return {key: with_texts(value, changed) for key, value in node.items()}
    if isinstance(node, list):
        return [with_texts(item, changed) for item in node]
    return changed(node) if isinstance(node, str) else node


def with_paths_of_today(config: Config) -> Config:
    """A stored config, or a user's copy of one of our files, may name what has since moved."""
    return with_texts(config, lambda text: READERS.get(text, text))


def target_key(part: str) -> str:
    return "model.estimator._target_" if part == "model" else f"{part}._target_"


def target_of(part: str, node: Config) -> str:
    """What builds a part. `tune=none` has nothing."""
    return str((node.get("estimator", {}) if part == "model" else node).get("_target_", ""))


@cache
def built_in_target(part: str, name: str) -> str:
    """Empty for an option of the user's."""
    return target_of(part, _loaded(part, name)) if name in options(part) else ""


def to_store(config: Config) -> Config:
    """Without the `_target_` of each built-in option. Its name is in `choices`, and its class may move."""
    stored = copy.deepcopy(config)
    for part, name in config["choices"].items():
        if target_of(part, config[part]) == built_in_target(part, name):
            (stored[part]["estimator"] if part == "model" else stored[part]).pop("_target_", None)
    return stored


def from_store(stored: Config) -> Config:
    """A config of any format, ready to be built."""
    config = with_paths_of_today(stored)
    for part, name in stored["choices"].items():
        if not target_of(part, config[part]) and built_in_target(part, name):
            config = replaced(config, target_key(part), built_in_target(part, name))
    return config
