"""The same runs through Hydra's own sweeper and launchers, where each job logs itself."""

import os
import sys
from functools import cache
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from metaeval_hydra.core.errors import CombinationError, InputError
from metaeval_hydra.experiments.catalogue import CONF
from metaeval_hydra.experiments.composer import interpolated, plain
from metaeval_hydra.experiments.sweep.controls import Controls
from metaeval_hydra.experiments.sweep.grid import Cell
from metaeval_hydra.experiments.sweep.pool import compute
from metaeval_hydra.tracking.record import ERROR
lazy from metaeval_hydra.experiments.sweep.plan import make_plan
lazy from metaeval_hydra.experiments.sweep.runner import finished
lazy from metaeval_hydra.tracking.store import Store, is_one_file

_LOCAL_LAUNCHERS = ("BasicLauncher", "JoblibLauncher", "LocalLauncher")


def check_launcher(launcher: str) -> None:
    if not launcher.endswith(_LOCAL_LAUNCHERS) and is_one_file():
        raise InputError(
            "Jobs on other hosts must not write to one SQLite file. Start `mlflow server`, and set "
            "MLFLOW_TRACKING_URI to its address."
        )


def hand_over(arguments: list[str]) -> None:
    sys.argv[1:] = arguments
    hydra.main(str(CONF), "config", version_base="1.3")(run_one)()


@cache
def _store(name: str) -> Any:
    store = Store(name)
    store.close_abandoned()
    return store


def run_one(composed: DictConfig) -> None:
    sys.path.append(os.getcwd())  # noqa: PTH109 - a launcher's process may not have it
    config = interpolated(plain(composed, HydraConfig.get().runtime.choices))
    try:
        jobs = make_plan([Cell(config, {})]).jobs
    except CombinationError as error:
        print(f"Skipped: {error}")
        return
    (job,), controls = jobs.values(), Controls.of(config)
    if not controls.force and finished(_store(job.experiment), jobs):
        print(f"Already finished: {job.name}")
        return
    record = compute(job, "launcher")
    _store(job.experiment).log(record)
    if record.status != "FINISHED":
        print(f"Failed: {job.name}: {record.tags[ERROR]}", file=sys.stderr)
        raise RunFailed(f"{job.name} failed: {record.tags[ERROR]}")
    print(f"Finished: {job.name}")


class RunFailed(InputError, hydra.errors.CompactHydraException):
    """Hydra prints it without a traceback."""
