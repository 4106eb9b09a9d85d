"""A campaign as one MLflow run: what it logs as calls end, and when the budget is spent."""

import json

import numpy as np
from moocore import hypervolume

from metaeval_hydra.campaign.best import Best
from metaeval_hydra.campaign.ledger import Ledger
from metaeval_hydra.campaign.simulation import Simulation
from metaeval_hydra.core.history import History
from metaeval_hydra.core.threads import one_thread
from metaeval_hydra.experiments.archive import archive_of, point_text
from metaeval_hydra.optimisers.optimiser import training_data
from metaeval_hydra.simulators import usercode
from metaeval_hydra.surrogates import Auto, Surrogate
from metaeval_hydra.surrogates.validation import FOLDS
from metaeval_hydra.tables import csv_bytes
from metaeval_hydra.tracking.record import KEY, Curve, Record, model_files

MAX_FITTED = 2048  # rows of the logged model, the latest
SCALING_CALLS = 5  # the first calls within the limits set the scale of the hypervolume


def opening(simulation: Simulation, budget: float, seed: int) -> Record:
    """One run for each series of calls and choice of targets, whatever the budget, the seed or the bounds."""
    task, file = simulation.task, simulation.description.path
    targets = [target.output for target in task.targets]
    identity = [
        file.name,
        simulation.series.version.name,
        sorted((t.output, t.maximise) for t in task.targets),
    ]
    params = {
        "command": "optimise",
        "problem": file.name,
        "target": ", ".join(targets),
        "maximise": ", ".join(target.output for target in task.targets if target.maximise),
        "limits": ", ".join(map(str, task.limits)),
        "budget": f"{budget:g}",
        "seed": seed,
    }
    key = usercode.digest({"campaign": json.dumps(identity).encode()})
    return Record(f"{file.stem} · campaign", {k: v for k, v in params.items() if v != ""}, tags={KEY: key})


def curves(history: History) -> dict[str, Curve]:
    """The best so far, or a front's hypervolume, by the whole number of full calls that it had cost."""
    history = history[~history.pending]
    steps = np.ceil(np.cumsum(history.task.costs[history.fidelity] * ~history.free) - 1e-9).astype(int)
    ends = np.flatnonzero(np.diff(steps, append=-1))
    if len(history.task.targets) > 1:
        name, values = "hypervolume", _hypervolumes(history, ends)
    else:
        name, values = "best_f", history.task.targets[0].sign * history.best_so_far()[ends]
    is_known = np.isfinite(values)
    return {name: list(zip(steps[ends][is_known].tolist(), values[is_known].tolist(), strict=True))}


def _hypervolumes(history: History, ends: np.ndarray) -> np.ndarray:
    """The first calls span a unit box, and the reference lies a tenth beyond it. So no later call moves it."""
    rows = np.flatnonzero(history.violation == 0)
    if len(rows) < SCALING_CALLS:
        return np.full(len(ends), np.nan)
    first = history.objectives[rows[:SCALING_CALLS]]
    scaled = (history.objectives[rows] - first.max(0)) / np.where(
        np.ptp(first, axis=0), np.ptp(first, axis=0), 1
    )
    counts = np.searchsorted(rows, ends, "right")
    return np.array(
        [hypervolume(scaled[:count], np.full(first.shape[1], 0.1)) if count else 0.0 for count in counts]
    )


def closing(record: Record, simulation: Simulation, ledger: Ledger, best: Best) -> Record:
    history, task = ledger.history[~ledger.history.pending], ledger.task
    full, target = history.full, task.targets[0].output
    record.curves = curves(history)
    record.metrics = {
        "cost": ledger.spent,
        "high_evals": (~full.free).sum(),
        "low_evals": (~history.free).sum() - (~full.free).sum(),
        "failed_evals": (full.failed & ~full.free).sum(),
        "violation": float(not best.meets_limits),
    }
    record.metrics |= {f"best.{name}": best.outputs[name] for name in task.outputs}
    record.tags["x_best"] = point_text(best.inputs)
    summary = {"x_best": [best.inputs[name] for name in task.space.names], "inputs": task.space.names}
    summary |= {"outputs": best.outputs, "std": best.std, "call": best.number, "how": best.how}  # type: ignore[dict-item]
    record.files = {"archive.csv": csv_bytes(archive_of(history, simulation))}
    if len(task.targets) == 1:
        record.metrics["f_best"] = summary["f_best"] = best.outputs[target]
        X, y = (values[-MAX_FITTED:] for values in training_data(full))
        if len(y) >= FOLDS:
            with one_thread():
                model = Surrogate(Auto(caution=0.0)).fit(X, y)
            record.files |= model_files(model.in_units(task.space, simulation.maximise))
    record.files["result.json"] = json.dumps(summary, indent=1, ensure_ascii=False).encode()
    return record
