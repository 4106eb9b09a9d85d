"""`benchmark=user/function` and `benchmark=user/command`."""

import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from metaeval_hydra.core.errors import CombinationError, InputError, flag, number, one_of, whole
from metaeval_hydra.core.space import Space
from metaeval_hydra.core.task import usable
from metaeval_hydra.problems.description import Description, read_description
from metaeval_hydra.problems.problem import Fidelity, Observations, Problem, margins
from metaeval_hydra.simulators import calls, usercode
from metaeval_hydra.simulators.direct import Direct
from metaeval_hydra.simulators.ledger import Call, Ledger
from metaeval_hydra.simulators.programs import read_programs
from metaeval_hydra.simulators.workers import WorkerLost, WorkerPool


class Simulator(Problem):
    """`changed` and `retry_failed` say what to do with stored calls; see conf/benchmark/user."""

    def __init__(
        self, file: Any, kind: str, dims: int | None = None, changed: str = "stop", retry_failed: bool = False
    ) -> None:
        if file is None:
            raise InputError("Name the file that describes your problem, such as benchmark.file=beam.yaml.")
        one_of("benchmark.changed", changed, ("stop", "reuse", "anew"))
        self.description = description = read_description(str(file))
        self.programs, entries = read_programs(description, kind), description.entries
        if not description.space.columns:
            raise InputError("Every input is constant, so there is nothing to optimise. Widen a range.")
        programs: dict[str, Any] = self.programs.by_fidelity
        super().__init__(
            programs["high"],
            description.space.bounds,
            programs.get("low"),
            self.programs.low_cost,
            _optimum(description),
            entries.get("f_opt"),
            f_range=entries.get("f_range", 1.0),
            maximise=description.maximise,
        )
        if dims not in (None, self.dims):
            raise CombinationError(
                f"{description.path.name} has {self.dims} dimensions, not {dims}. Leave dims out."
            )
        self.target, self.limits = description.target or calls.VALUE, description.limits
        self.is_expensive = kind == "command"
        self.timeout = (
            None if entries.get("timeout") is None else number("timeout", entries["timeout"], 0.001, 1e8)
        )
        self.retries = whole("retries", entries.get("retries", 0), 0, 100)
        self.parallel = whole("parallel", entries.get("parallel", 1), 1, 256)
        self.retry_failed = flag("benchmark.retry_failed", retry_failed)
        self.ledger = Ledger(description.path, self.programs.version, changed)
        self._workers = WorkerPool(calls.__name__, one_thread=False)

    @property
    def space(self) -> Space:
        return self.description.space

    @property
    def fingerprint(self) -> str:
        """A hash of all that decides a run's results. How patiently calls are made does not."""
        entries = {
            k: v for k, v in self.description.entries.items() if k not in ("timeout", "retries", "parallel")
        }
        return usercode.digest({"file": json.dumps(entries).encode(), "code": self.programs.version.encode()})

    def snap(self, U: np.ndarray) -> np.ndarray:
        discrete = [each.integer or bool(each.levels) for each in self.space.inputs for _ in each.columns]
        inside = super().snap(U)
        return np.where(discrete, self.to_unit(self.called_at(inside)), inside) if any(discrete) else inside

    def called_at(self, U: np.ndarray) -> np.ndarray:
        return self.space.encode(self.space.decode(self.from_unit(U)))

    def _values(self, X: np.ndarray, fidelity: Fidelity) -> np.ndarray:
        return self.observe(X, fidelity).values

    def observe(self, X: np.ndarray, fidelity: Fidelity = "high") -> Observations:
        # Where nothing has ever worked, the set-up was at fault and not the points.
        retry = self.retry_failed or not self.ledger.has_results(fidelity)
        limits = self.limits if fidelity == "high" else ()
        names = [self.target, *(limit.output for limit in limits)]

        def look_up(x: np.ndarray) -> tuple[np.ndarray, str | None]:
            inputs = self.space.point(x)
            call = self.ledger.once(fidelity, inputs, lambda: self._make(inputs, fidelity), retry)
            return _picked(call, names)

        threads = ThreadPoolExecutor(self.parallel)
        try:
            found = list(threads.map(look_up, X))
        except KeyboardInterrupt:
            self._workers.close()
            raise
        finally:
            threads.shutdown(cancel_futures=True)  # calls under way are finished and stored
        table = np.array([row for row, _ in found]).reshape(len(X), len(names))
        errors = {row: error for row, (_, error) in enumerate(found) if error}
        return Observations(
            table[:, 0], margins(limits, dict(zip(names, table.T, strict=True)), len(X)), errors
        )

    def _make(self, inputs: dict[str, Any], fidelity: Fidelity) -> Call:
        started, program = time.time(), self.programs.by_fidelity[fidelity]
        for _ in range(1 + self.retries):
            with tempfile.TemporaryDirectory(prefix="metaeval-", ignore_cleanup_errors=True) as name:
                folder = Path(name)
                try:
                    outputs, error = (
                        self._workers.call(program, inputs, folder, time_limit=self.timeout),
                        None,
                    )
                    break
                except (RuntimeError, WorkerLost) as failure:
                    printed = [calls.tail(folder / log) for log in (calls.LOG, f"{calls.LOG}.err")]
                    reason = str(failure).removeprefix("RuntimeError: ")
                    outputs, error = None, "\n".join(filter(None, [reason, *printed]))
        return {"outputs": outputs, "error": error, "started": started, "seconds": time.time() - started}

    def unrecorded(self) -> Problem:
        program, inputs = self.programs.by_fidelity["high"], self.description.entries["inputs"]
        assert isinstance(program, calls.Function)
        return Direct(str(program.file), program.name, program.source, inputs, self.target, self.maximise)

    def continued_design(self, name: str, U: np.ndarray) -> np.ndarray:
        name = f"{name}-{usercode.digest({'': repr(self.space).encode()})}"
        self.ledger.adopt()
        with self.ledger.lock("designs"):
            points = np.array(max(self.ledger.designs(name), key=len, default=U))[: len(U)]
            gaps = cdist(U, points).min(1)
            while len(points) < len(U):  # add the new points that lie furthest from the old
                points = np.vstack([points, U[gaps.argmax()]])
                gaps = np.minimum(gaps, cdist(U, points[-1:])[:, 0])
            self.ledger.add_design(name, points.tolist())
        return points


def _picked(call: Call, names: list[str]) -> tuple[np.ndarray, str | None]:
    """The named outputs, or NaN and the reason."""
    outputs, failed = call["outputs"], np.full(len(names), np.nan)
    if not outputs:
        return failed, call["error"] or "it gave no number"
    if list(outputs) == [calls.VALUE] or (len(outputs) == 1 and names == [calls.VALUE]):
        outputs = {names[0]: next(iter(outputs.values()))}
    if missing := [name for name in names if name not in outputs]:
        raise InputError(
            f"The simulator gave no output '{missing[0]}', only: {', '.join(call['outputs'])}. "
            "Mend `target` or `limits`. The call is stored."
        )
    row = np.array([outputs[name] for name in names])
    return (row, None) if usable(row).all() else (failed, f"it returned {outputs}")


def _optimum(description: Description) -> np.ndarray | None:
    point, names = description.entries.get("x_opt"), description.space.names
    if point is None:
        return None
    if isinstance(point, list) and len(point) == len(names):
        point = dict(zip(names, point, strict=True))
    if not isinstance(point, dict) or set(point) != set(names):
        raise InputError(f"x_opt needs a value for each input: {', '.join(names)}.")
    return description.space.encode({name: [value] for name, value in point.items()})
