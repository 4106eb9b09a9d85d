"""One call of a user's command. It runs in a worker, which holds the time limit."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from metaeval_hydra.core.task import VALUE
from metaeval_hydra.simulators.outputs import Outputs, as_outputs, read_number

INPUT, OUTPUT = "input.json", "output.json"
PRINTED, ERRORS = "metaeval-output.log", "metaeval-output.log.err"

_FORTRAN_EXPONENT = re.compile(rb'("(?:\\.|[^"\\])*")|(?<=[\d.])[dD](?=[+-]?\d)')


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    home: Path

    def __call__(self, inputs: dict[str, Any], folder: Path) -> Outputs:
        (folder / INPUT).write_text(json.dumps(inputs))
        with (folder / PRINTED).open("wb") as printed, (folder / ERRORS).open("wb") as errors:
            status = subprocess.run(
                self.words, cwd=folder, stdout=printed, stderr=errors, env=self._environment(folder)
            ).returncode
        if status:
            raise RuntimeError(f"the command exited with status {status}")
        if (folder / OUTPUT).exists():
            text = _FORTRAN_EXPONENT.sub(lambda match: match[1] or b"e", (folder / OUTPUT).read_bytes())
            try:
                return as_outputs(json.loads(text))
            except (ValueError, RecursionError) as error:
                raise RuntimeError(f"{OUTPUT} is not JSON ({error}):\n{tail(folder / OUTPUT)}") from None
        if (value := read_number(tail(folder / PRINTED).rpartition("\n")[2])) is None:
            raise RuntimeError(f"the command wrote no {OUTPUT}, and its last line is not one number")
        return {VALUE: value}

    def _environment(self, folder: Path) -> dict[str, str]:
        # `python` means the Python that runs us, as it would in an activated environment.
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
        ours = {"PATH": path, "METAEVAL_PROBLEM_FOLDER": str(self.home), "PWD": str(folder)}
        if "-m" in self.words:  # `python -m solver` finds it as it would in the problem's folder
            ours["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(self.home)]))
        return os.environ | ours


def tail(file: Path) -> str:
    if not file.exists():
        return ""
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - 4000))
        return stream.read().decode(errors="replace").strip()
