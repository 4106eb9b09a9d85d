"""The YAML file that describes a user's problem, for a function, a command or a table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from metaeval_hydra.core.errors import InputError, flag, one_of
from metaeval_hydra.core.parsing import parse_limits, parse_space
from metaeval_hydra.core.space import Space
from metaeval_hydra.core.task import Limit

KEYS = (
    *("inputs", "target", "maximise", "limits", "rules"),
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
        parse_space(entries["inputs"], entries.get("rules")),
        None if entries.get("target") is None else str(entries["target"]),
        flag("maximise", entries.get("maximise", False)),
        parse_limits(entries.get("limits") or {}),
        entries,
    )
