"""From a problem file's `command`, `templates`, `copy` and `outputs` to a Command, with their mistakes named."""

import contextlib
import os
import shutil
import sys
from pathlib import Path
from typing import Any

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.space import Space
from metaeval_hydra.simulators.commands import INPUT, OUTPUT, Command
from metaeval_hydra.simulators.patterns import parse_patterns
from metaeval_hydra.simulators.templates import Template

MAX_TEMPLATE = 256 << 20  # bytes


def parse_command(entries: dict[str, Any], home: Path, fidelity: str, space: Space) -> Command:
    if not isinstance(given := entries["command"], list) or not given:
        raise InputError(
            "Write the command as a list of words, such as [python, solve.py]. No shell runs it."
        )
    if any(isinstance(word, dict) for word in given):
        raise InputError(
            "Put a word of the command that has braces or a colon in quotes, as in '{{ span }}'."
        )
    sources, copies = (_placed(key, entries.get(key), home) for key in ("templates", "copy"))
    templates = {name: _template(source, home) for name, source in sources.items()}
    patterns = parse_patterns(entries.get("outputs"))
    if clash := [each.name for each in patterns if each.name in space.names]:
        raise InputError(f"{clash[0]} is the name of an input and of an output. Rename one.")
    own = [Path(name) for name in (*templates, *copies, *(each.file for each in patterns))]

    def is_own(word: str) -> bool:
        """It lies in the call's folder, whatever of that name lies beside the problem file."""
        path = Path(os.path.normpath(word))
        return any(path.is_relative_to(each) or path in each.parents[:-1] for each in own)

    # The command starts in a fresh folder, so a word that names something beside the problem file is made absolute.
    first, *rest = map(str, given)
    if is_own(first) and ("/" in first or first in templates or (home / copies.get(first, "")).is_file()):
        words = [f"./{os.path.normpath(first)}"]
    else:
        words = [str(home / first) if (home / first).is_file() else first]
    for word in rest:
        is_made_absolute = is_beside(word, home) and words[-1] != "-m" and not is_own(word)
        words.append(str(home / word) if is_made_absolute else word)
    for word in words[1:2]:
        if (
            word.endswith((".py", ".sh"))
            and " " not in word
            and not (Path(word).is_absolute() or is_own(word))
        ):
            raise InputError(f"There is no file {home / word}. Paths are relative to the problem file.")
    filled = tuple(_word(word, space.names, bool(templates or patterns)) for word in words)
    command = Command(filled, home, fidelity, templates, copies, patterns)
    for template in command.all_templates:
        template.check(space.names)
    return command


def check_installed(command: Command) -> None:
    if not isinstance(first := command.words[0], str):
        return
    original = command.templates[first[2:]].name if first[2:] in command.templates else first
    program = str(command.home / original) if first.startswith("./") else first
    if not (shutil.which(program) or shutil.which(program, path=Path(sys.executable).parent)):
        name = first.removeprefix(f"{command.home}/")
        raise InputError(f"Cannot run '{name}': it is not on the PATH, or not executable.")


def check_filling(command: Command, points: list[dict[str, Any]]) -> None:
    """A template may fail at one point, as a solver may, but not at all of them."""
    for template in command.all_templates:
        for point in points:
            try:
                template.filled(point, command.fidelity)
                break
            except RuntimeError as error:
                if point is points[-1]:
                    raise InputError(f"{str(error).rstrip('.')}.") from None


def check_inputs_are_used(command: Command, space: Space) -> None:
    """For a command that does not read input.json."""
    used = {name for template in command.all_templates for name in template.names}
    used |= {name for rule in space.rules if rule.is_equality for name in rule.names}  # the rest of a mixture
    if command.all_templates and (unused := [name for name in space.names if name not in used]):
        tag = unused[0] if unused[0].isidentifier() else f"inputs[{unused[0]!r}]"
        raise InputError(
            f"Nothing uses the input {', '.join(unused)}. Put {{{{ {tag} }}}} in a template, or remove the input. "
            f"If the command reads {INPUT}, add that name to `templates`."
        )


def is_beside(word: str, home: Path) -> bool:
    return word not in ("", ".", INPUT, OUTPUT) and (home / word).exists()


def _placed(key: str, entry: Any, home: Path) -> dict[str, str]:
    """Each one's path from the problem file, by its path in the call's folder."""
    placed = {}
    listed = [] if entry is None else entry if isinstance(entry, list) else [entry]
    for name, source in (
        pair for e in listed for pair in (e.items() if isinstance(e, dict) else [(None, e)])
    ):
        source = os.path.normpath(str(source))
        if not (home / source).exists():
            if (key, source) == ("templates", INPUT):  # it says that the command reads ours
                continue
            raise InputError(
                f"`{key}` names {home / source}, which does not exist. Paths are relative to the "
                "problem file."
            )
        if home.is_relative_to((home / source).resolve()):
            raise InputError(
                f"`{key}` cannot name {source}, which holds the calls. Name the files and folders in it."
            )
        if name is None:
            name = source if _stays_inside(source) else Path(source).name
        if not _stays_inside(name := os.path.normpath(name)) or name in placed:
            raise InputError(
                f"`{key}` cannot put {source} at {name}. Give it a path of its own in the call's folder."
            )
        placed[name] = source
    return placed


def _stays_inside(path: str) -> bool:
    return not Path(path).is_absolute() and ".." not in Path(path).parts


def _template(source: str, home: Path) -> Template:
    if not (file := home / source).is_file() or file.stat().st_size > MAX_TEMPLATE:
        raise InputError(
            f"A template is a file of at most {MAX_TEMPLATE >> 20} MB, and {source} is not. List a folder or a "
            "mesh under `copy`, and under `templates` only the files that hold inputs."
        )
    try:
        return Template(source, file.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None


def _word(word: str, inputs: list[str], is_coupled: bool) -> str | Template:
    """Other braces, such as those of an awk program, are the command's own."""
    if "{{" in word:
        template = Template(f"the command's word {word}", os.fsencode(word))
        with contextlib.suppress(InputError):
            if template.names & {*inputs, "fidelity"} or (is_coupled and template.names):
                return template
    return word
