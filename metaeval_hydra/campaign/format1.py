"""Calls as format 1 stored them. They are read where they lie, and copied into a journal at its first write.

wing.calls/versions/HASH              the series that a version of the code added to
wing.calls/series-1/high/POINT.json   a call; likewise low/
"""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

from metaeval_hydra.core.call import Call
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.task import HIGH, VALUE
lazy from metaeval_hydra.simulators import usercode
lazy from metaeval_hydra.simulators.simulator import Simulator


def read_calls(series: Path) -> list[Call]:
    calls = []
    for fidelity in (HIGH, "low"):
        own = [_call(path, fidelity) for path in (series / fidelity).glob("*.json")]
        # It did not record where a number came from, but a bare one among named outputs was a printed one.
        has_names = any(call.outputs.keys() - {VALUE} for call in own)
        for call in own:
            source = ("printed" if call.outputs.keys() == {VALUE} else "file") if has_names else None
            calls.append(replace(call, source=source))
    calls.sort(key=lambda call: call.started)
    return [replace(call, number=number) for number, call in enumerate(calls, 1)]


def _call(path: Path, fidelity: str) -> Call:
    try:
        entry = json.loads(path.read_bytes())
        return Call(
            entry["inputs"],
            fidelity,
            "done" if entry["outputs"] else "failed",
            entry["outputs"] or {},
            entry["error"],
            started=entry["started"],
            seconds=entry["seconds"],
            cost=float(fidelity == HIGH),
        )
    except ValueError, TypeError, KeyError:
        raise InputError(f"{path} is damaged. Move it away, and that call will be made again.") from None


def versions_of(series: Path) -> list[str]:
    return [
        file.name for file in (series.parent / "versions").glob("[!.]*") if file.read_text() == series.name
    ]


def version(simulator: Simulator, depends: list[str]) -> str:
    """The hash by which format 1 knew this simulator."""
    files = simulator.files
    for path in (simulator.home / name for name in depends):
        below = (file for file in sorted(path.rglob("*")) if not _is_a_by_product(file.relative_to(path)))
        files += [file for file in below if file.is_file()] if path.is_dir() else [path]
    written = dict(zip((HIGH, "low"), simulator.written.values(), strict=False))
    return usercode.digest(simulator.sources | {"": json.dumps([written, list(map(_hash, files))]).encode()})


def _is_a_by_product(path: Path) -> bool:
    return any(
        part in ("__pycache__", "mlruns") or part.startswith((".", "mlflow.db")) or part.endswith(".calls")
        for part in path.parts
    )


def _hash(file: Path) -> str:
    with file.open("rb") as stream:
        return f"{file.name} {hashlib.file_digest(stream, 'sha256').hexdigest()}"
