"""The YAML file that describes a user's problem, for a function, a command or a table."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from metaeval_hydra.errors import InputError, flag, number, one_of
from metaeval_hydra.problems.space import Input, Limit, Space

KEYS = (
    *("inputs", "target", "maximise", "limits"),
    *("function", "command", "low", "depends", "timeout", "retries", "parallel"),
    *("x_opt", "f_opt", "f_range"),
)


@dataclass(frozen=True)
class Description:
    path: Path
    space: Space
    target: str | None
    maximise: bool
    limits: tuple[Limit, ...]
    entries: dict[str, Any]  # the whole file, for the keys that only a simulator reads


def read_description(file: str | Path) -> Description:
    path = Path(file).resolve()
    try:
        # OmegaConf reads 1e-3 as a number and refuses a repeated key; plain YAML does neither.
        entries: Any = OmegaConf.to_container(OmegaConf.load(path))
    except OSError as error:
        raise InputError(f"Cannot read the problem file {file}: {error.strerror or error}.") from None
    except (yaml.YAMLError, OmegaConfBaseException, UnicodeDecodeError) as error:
        raise InputError(f"{file} is not valid YAML in UTF-8: {' '.join(str(error).split())}") from None
    if not isinstance(entries, dict) or not isinstance(entries.get("inputs"), dict) or not entries["inputs"]:
        raise InputError(f"{file} needs `inputs`, such as: inputs: {{height: [0.1, 0.5]}}")
    for key in entries:
        one_of(f"key in {path.name}:", key, KEYS)
    return Description(
        path,
        Space(tuple(parse_input(str(name), entry) for name, entry in entries["inputs"].items())),
        None if entries.get("target") is None else str(entries["target"]),
        flag("maximise", entries.get("maximise", False)),
        parse_limits(entries.get("limits") or {}),
        entries,
    )


def parse_input(name: str, entry: Any) -> Input:
    """From `[low, high]`, `{low, high, integer}` or `{levels}`."""
    if isinstance(entry, list | tuple) and len(entry) == 2:
        entry = {"low": entry[0], "high": entry[1]}
    if not isinstance(entry, Mapping) or not ("levels" in entry or {"low", "high"} <= set(entry)):
        raise InputError(
            f"Write the input {name} as [low, high], {{low: 2, high: 9, integer: true}} or {{levels: [a, b]}}."
        )
    for key in entry:
        one_of(f"setting of the input {name}:", key, ("low", "high", "integer", "levels"))
    if "levels" in entry:
        levels = entry["levels"]
        if not isinstance(levels, list | tuple) or not levels:
            raise InputError(f"The levels of {name} must be a list, such as [steel, aluminium].")
        if not all(isinstance(level, str | int | float) for level in levels):
            raise InputError(f"Each level of {name} must be a number or text.")
        return Input(name, levels=tuple(dict.fromkeys(levels)))
    low, high = (number(f"The {end} bound of {name}", entry[end]) for end in ("low", "high"))
    if low > high:
        raise InputError(f"The bounds of {name} are ({low:g}, {high:g}). Put the lower one first.")
    if not flag(f"`integer` of {name}", entry.get("integer", False)):
        return Input(name, low, high)
    if math.ceil(low) > high:
        raise InputError(f"No whole number lies between the bounds of {name}. Widen them.")
    return Input(name, math.ceil(low), math.floor(high), integer=True)


def parse_limits(entries: Any) -> tuple[Limit, ...]:
    """From `{output: {min: a, max: b}}`."""
    if not isinstance(entries, Mapping) or not all(isinstance(e, Mapping) and e for e in entries.values()):
        raise InputError("Write limits as {deflection: {max: 50}}, with max, min or both.")
    limits = []
    for output, ends in entries.items():
        for end, bound in ends.items():
            one_of(f"limit on {output}:", end, ("min", "max"))
            limits.append(Limit(str(output), number(f"The {end} of {output}", bound), end == "max"))
        if ends.get("min", -math.inf) > ends.get("max", math.inf):
            raise InputError(f"The min of {output} is above its max. Swap them.")
    return tuple(limits)
