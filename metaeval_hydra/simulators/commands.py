"""One call of a user's command. It runs in a worker, which holds the time limit."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from metaeval_hydra.core.task import VALUE
from metaeval_hydra.simulators.outputs import Outputs, as_outputs, read_number
from metaeval_hydra.simulators.patterns import ERRORS, PRINTED, Pattern, ending, tail
from metaeval_hydra.simulators.templates import Template
from metaeval_hydra.simulators.workers import WorkerLost

INPUT, OUTPUT = "input.json", "output.json"

_FORTRAN_EXPONENT = re.compile(rb'("(?:\\.|[^"\\])*")|(?<=[\d.])[dD](?=[+-]?\d)')


@dataclass(frozen=True)
class Command:
    """`templates` and `copies` go by their paths in the call's folder."""

    words: tuple[str | Template, ...]
    home: Path
    fidelity: str
    templates: dict[str, Template]
    copies: dict[str, str]
    patterns: tuple[Pattern, ...]

    @property
    def all_templates(self) -> list[Template]:
        return [*self.templates.values(), *(word for word in self.words if isinstance(word, Template))]

    def prepare(self, inputs: dict[str, Any], folder: Path) -> None:
        """Fill an empty folder."""
        for name, source in self.copies.items():
            _copy(self.home / source, folder / name)
        # A result from a run by hand may have come along, and must not pass for this call's.
        for name in (OUTPUT, *(pattern.path for pattern in self.patterns)):
            (folder / name).unlink(missing_ok=True)
        (folder / INPUT).write_text(json.dumps(inputs))
        for name, template in self.templates.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(template.filled(inputs, self.fidelity))
            if os.access(self.home / template.name, os.X_OK):
                (folder / name).chmod((self.home / template.name).stat().st_mode | 0o200)

    def line(self, inputs: dict[str, Any]) -> list[str]:
        return [w if isinstance(w, str) else os.fsdecode(w.filled(inputs, self.fidelity)) for w in self.words]

    def run(self, inputs: dict[str, Any], folder: Path) -> None:
        self.prepare(inputs, folder)
        words = self.line(inputs)
        with (folder / PRINTED).open("wb") as printed, (folder / ERRORS).open("wb") as errors:
            try:
                status = subprocess.run(
                    words, cwd=folder, stdout=printed, stderr=errors, env=self._environment(folder)
                ).returncode
            except OSError as error:
                raise RuntimeError(f"{words[0]} cannot be run: {error.strerror}") from None
        if status in (-signal.SIGTERM, 128 + signal.SIGTERM):  # the second is how a shell reports it
            raise WorkerLost("the command was ended by SIGTERM", signal.SIGTERM)
        if status < 0:
            raise RuntimeError(f"the command was killed by signal {-status} ({signal.strsignal(-status)})")
        if status:
            raise RuntimeError(f"the command exited with status {status}")

    def results(self, folder: Path) -> tuple[Outputs, str]:
        """The outputs in a folder where it has run, and their source: "file" or "printed"."""
        outputs: Outputs = {pattern.name: pattern.read(folder) for pattern in self.patterns}
        if (folder / OUTPUT).exists() and all(pattern.file != OUTPUT for pattern in self.patterns):
            text = _FORTRAN_EXPONENT.sub(lambda match: match[1] or b"e", (folder / OUTPUT).read_bytes())
            try:
                return as_outputs(json.loads(text)) | outputs, "file"
            except (ValueError, RecursionError) as error:
                raise RuntimeError(
                    f"{OUTPUT} is not JSON ({error})\n{ending(OUTPUT, folder / OUTPUT)}"
                ) from None
        if self.patterns:
            return outputs, "file"
        if (value := read_number(tail(folder / PRINTED).rpartition("\n")[2])) is None:
            raise RuntimeError(f"the command wrote no {OUTPUT}, and its last line is not one number")
        return {VALUE: value}, "printed"

    def _environment(self, folder: Path) -> dict[str, str]:
        # `python` means the Python that runs us, as it would in an activated environment.
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
        ours = {"PATH": path, "METAEVAL_PROBLEM_FOLDER": str(self.home), "PWD": str(folder)}
        if "-m" in self.words:  # `python -m solver` finds it as it would in the problem's folder
            ours["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(self.home)]))
        return os.environ | ours


def _copy(source: Path, target: Path) -> None:
    """Never a link, through which a solver could change the original. The copy may be written to."""
    if source.is_dir():
        target.mkdir(parents=True, exist_ok=True)
        for each in source.iterdir():
            _copy(each, target / each.name)
    elif source.is_file():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target)
        target.chmod(source.stat().st_mode | 0o200)
