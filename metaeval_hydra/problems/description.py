"""The YAML file that describes a user's problem, for a function, a command or a table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from metaeval_hydra.core.errors import InputError, one_of
from metaeval_hydra.core.parsing import parse_task
from metaeval_hydra.core.task import VALUE, Task
from metaeval_hydra.tables import read_yaml

KEYS = (
    *("inputs", "target", "maximise", "limits", "rules"),
    *("function", "command", "low", "depends", "unwatched", "timeout", "retries", "parallel"),
    *("templates", "copy", "outputs", "keep", "slurm"),
    *("x_opt", "f_opt", "f_range"),
)
INHERITED = ("templates", "copy", "outputs", "slurm")  # by a cheaper fidelity that lacks its own


@dataclass(frozen=True)
class Description:
    path: Path
    task: Task
    entries: dict[str, Any]  # the whole file, for the keys that only a simulator reads
    low: dict[str, dict[str, Any]]  # the entry of each cheaper fidelity, by name

    @property
    def storage(self) -> Path:
        """The folder of its calls."""
        return self.path.with_suffix(".calls")


def read_description(file: str | Path) -> Description:
    path = Path(file).expanduser().resolve()
    entries = read_yaml(path)
    if not isinstance(entries, dict) or not isinstance(entries.get("inputs"), dict) or not entries["inputs"]:
        raise InputError(f"{file} needs `inputs`, such as: inputs: {{height: [0.1, 0.5]}}")
    for key in entries:
        one_of(f"key in {path.name}:", key, KEYS)
    low = _low(entries)
    task = parse_task(
        entries["inputs"],
        VALUE if entries.get("target") is None else entries["target"],
        entries.get("maximise", False),
        entries.get("limits"),
        entries.get("rules"),
        {name: entry.get("cost", 0.01) for name, entry in low.items()},
    )
    return Description(path, task, entries, low)


def _low(entries: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """From one entry, which needs no name, or from a list."""
    given, found = entries.get("low") or [], {}
    for entry in given if isinstance(given, list) else [given]:
        if not isinstance(entry, dict):
            raise InputError("Write a cheaper fidelity as `low: {command: [...], cost: 0.05}`.")
        for key in entry:
            one_of("setting of low:", key, ("name", "function", "command", "cost", *INHERITED))
        if "cost" not in entry and not ("function" in entry and "function" in entries):
            raise InputError(
                "A cheaper fidelity needs its `cost`, as a share of one full call, such as 0.05."
            )
        if (name := str(entry.get("name", "low"))) in found:
            raise InputError("Give each cheaper fidelity a `name` of its own, such as name: coarse.")
        found[name] = entry
    return found
