"""The same runs through Hydra's own sweeper and launchers, where each job logs itself."""

import contextlib
import sys
from functools import cache
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from metaeval_hydra.core.errors import CombinationError, InputError
from metaeval_hydra.experiments.catalogue import CONF
from metaeval_hydra.experiments.composer import Composer, interpolated, plain
from metaeval_hydra.experiments.sweep.axes import read_axes
from metaeval_hydra.experiments.sweep.controls import Controls
from metaeval_hydra.experiments.sweep.grid import Cell
from metaeval_hydra.experiments.sweep.job import Job
lazy from metaeval_hydra.experiments.sweep import runner
lazy from metaeval_hydra.experiments.sweep.execute import Draw
lazy from metaeval_hydra.experiments.sweep.plan import make_plan
lazy from metaeval_hydra.experiments.sweep.pool import compute
lazy from metaeval_hydra.tracking.store import Store, is_one_file

_LOCAL_LAUNCHERS = ("BasicLauncher", "JoblibLauncher", "LocalLauncher")


def check_launcher(launcher: str) -> None:
    if not launcher.endswith(_LOCAL_LAUNCHERS) and is_one_file():
        raise InputError(
            "Jobs on other hosts must not write to one SQLite file. Start `mlflow server`, and set "
            "MLFLOW_TRACKING_URI to its address."
        )


def has_own_sweeper(composer: Composer, overrides: list[str]) -> bool:
    """Whether the command line or its preset names a sweeper that chooses the runs by itself."""
    early = [word for word in overrides if word.lstrip("+").startswith(("experiment=", "hydra/"))]
    if not early:
        return False
    composed = composer.hydra_config([axis.arguments[0] for axis in read_axes(composer, early)])
    if (sweeper := composed.hydra.runtime.choices["hydra/sweeper"]) == "basic":
        return False
    if composed.dry_run or any(word.lower() == "dry_run=true" for word in overrides):
        raise InputError(
            f"The sweeper '{sweeper}' chooses its runs as it goes, so dry_run cannot count them."
        )
    check_launcher(composed.hydra.launcher._target_)
    return True


def hand_over(arguments: list[str], draw: Draw) -> None:
    def task(composed: DictConfig) -> float | None:
        return run_one(composed, draw)

    sys.argv[1:] = arguments
    hydra.main(str(CONF), "config", version_base="1.3")(task)()


@cache
def _store(name: str) -> Any:
    store = Store(name)
    store.close_abandoned()
    return store


def run_one(composed: DictConfig, draw: Draw) -> float | None:
    """Returns Δf or `delta_hv`, or else `f_best`, for a sweeper that optimises."""
    runtime = HydraConfig.get().runtime
    sys.path.append(runtime.cwd)  # a launcher's process may not have it
    with contextlib.chdir(
        runtime.cwd
    ):  # the store and the user's files are there, whatever hydra.job.chdir says
        config = interpolated(plain(composed, runtime.choices))
        try:
            jobs = make_plan([Cell(config, {})]).jobs
        except CombinationError as error:
            print(f"Skipped: {error}")
            return None
        metrics = _completed(jobs, Controls.of(config), draw).metrics
    return metrics.get("delta_f", metrics.get("delta_hv", metrics.get("f_best")))


def _completed(jobs: dict[str, Job], controls: Controls, draw: Draw) -> runner.Summary:
    ((key, job),), made = jobs.items(), []
    store = _store(job.experiment)

    def run(_: dict[str, Job]) -> dict[str, runner.Summary]:
        made.append(record := compute(job, "launcher", draw))
        store.log(record, list_model=HydraConfig.get().mode == RunMode.RUN)
        return {key: runner.Summary.of(record.metrics, record.tags, detailed=False)}

    summary = runner.after_other_sweeps({job.experiment: store}, jobs, controls, run)[key]
    if summary.error is not None:
        print(f"Failed: {job.name}: {summary.error}", file=sys.stderr)
        raise RunFailed(f"{job.name} failed: {summary.error}")
    print(f"{'Finished' if made else 'Already finished'}: {job.name}")
    return summary


class RunFailed(InputError, hydra.errors.CompactHydraException):
    """Hydra prints it without a traceback."""
