"""What a sweep says before it starts and when it ends."""

import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from metaeval_hydra.cli.progress import duration
from metaeval_hydra.experiments.sweep import cost
from metaeval_hydra.experiments.sweep.controls import Controls
from metaeval_hydra.experiments.sweep.job import Job
from metaeval_hydra.experiments.sweep.plan import Plan
from metaeval_hydra.experiments.sweep.runner import Summary
from metaeval_hydra.report.cells import cell

MAX_ROWS = 60
MAX_DETAILED = 6  # runs whose best points are printed
_COMPARED = ("model", "optimiser", "tune")

type Groups = dict[tuple[str, ...], list[Summary]]


def announcement(plan: Plan, new: Mapping[str, Job], controls: Controls) -> str:
    lines = [f"Skipping {_runs(count)} with {reason}" for reason, count in plan.impossible.items()]
    seconds = sum(map(cost.seconds, new.values()))
    line = f"{_runs(len(plan.jobs))}: {len(new):,} new, {len(plan.jobs) - len(new):,} already finished."
    if new and (controls.dry_run or seconds > 60):
        line += (
            f" Roughly {duration(seconds)} of one core{', without the simulator' if plan.simulators else ''}."
        )
    lines.append(line)
    if dear := [calls for key, calls in plan.most_calls.items() if key in new]:
        high, low = map(sum, zip(*dear, strict=True))
        retries = max(each.simulator.retries for each in plan.simulators.values())
        line = f"At most {high:,} calls of the simulator" + (
            f" and {low:,} of its low fidelity" if low else ""
        )
        line += f", each tried up to {retries + 1} times." if retries else "."
        lines.append(f"{line} Stored calls are not repeated.")
    return "\n".join(lines)


def show(plan: Plan, summaries: Mapping[str, Summary], swept: list[str]) -> int:
    """Print the table and every failure, and return the exit status."""
    runs = [(job, summaries[key]) for key, job in plan.jobs.items()]
    good = [(job, summary) for job, summary in runs if summary.error is None]
    if good:
        _table(runs, swept)
    for job, summary in good if len(runs) <= MAX_DETAILED else ():
        if len(runs) == 1 or plan.simulators:
            print(f"x_best of {job.name}: {summary.x_best}")
        if summary.note:
            print(f"Note on {job.name}: {summary.note}")
    if len(runs) > MAX_DETAILED:
        for note, count in Counter(summary.note for _, summary in good if summary.note).most_common(3):
            print(f"Note on {_runs(count)}: {note}")
    if len(good) == len(runs):
        return 0
    print(
        f"{len(runs) - len(good):,} of {_runs(len(runs))} failed. The same command retries them.",
        file=sys.stderr,
    )
    for job, summary in runs:
        if summary.error is not None:
            print(f"  {job.name}: {summary.error}", file=sys.stderr)
    return 1


def _table(runs: list[tuple[Job, Summary]], swept: list[str]) -> None:
    keys = [key for key in swept if key != "seed"] or ["optimiser" if "model" in runs[0][0].idle else "model"]
    while len(keys) > 1 and len(_grouped(runs, keys)) > MAX_ROWS:
        keys.remove(next((key for key in reversed(keys) if key not in _COMPARED), keys[-1]))
    groups, pooled = _grouped(runs, keys), [key for key in swept if key not in keys]
    present = {name for _, summary in runs for name in summary.metrics}
    names = ["r2", "r2_test", "delta_x", "delta_f", "delta_f_best_sample"]
    names += ["delta_hv", "delta_hv_best_sample", "front_size"]
    names += [] if {"delta_f", "delta_hv"} & present else ["f_best", "gain"]
    if any(job.config["choices"]["optimiser"] != "cma" for job, _ in runs) or "delta_f" not in present:
        names += ["high_evals"] + ["low_evals"] * any(summary.metrics.get("low_evals") for _, summary in runs)
    names = [name for name in names if name in present]
    counted = any(len(group) > 1 or group[0].error or group[0].broke_a_limit for group in groups.values())
    rows = []
    for labels, group in _side_by_side(groups, keys):
        values = [[each.metrics[name] for each in group if name in each.metrics] for name in names]
        failed = sum(each.error is not None for each in group)
        faults = {"failed": failed, "broke a limit": sum(each.broke_a_limit for each in group)}
        count = [
            f"{len(group) - failed}" + "".join(f" ({n} {fault})" for fault, n in faults.items() if n)
        ] * counted
        rows.append([*labels, *count, *(cell(statistics.median(each) if each else None) for each in values)])
    print_table([*keys, *["runs"] * counted, *names], rows, len(keys))
    if pooled:
        print(f"Medians over {', '.join(pooled)}.")


def _grouped(runs: list[tuple[Job, Summary]], keys: list[str]) -> Groups:
    groups = defaultdict(list)
    for job, summary in runs:
        labels = (job.swept[key] if key in job.swept else job.settings.get(key) for key in keys)
        groups[tuple(map(str, labels))].append(summary)
    return groups


def _side_by_side(groups: Groups, keys: list[str]) -> list[tuple[tuple[str, ...], list[Summary]]]:
    """The methods that are compared on one problem stand in adjacent rows."""
    by_problem = defaultdict(list)
    for labels, group in groups.items():
        problem = tuple(label for key, label in zip(keys, labels, strict=True) if key not in _COMPARED)
        by_problem[problem].append((labels, group))
    return [row for rows in by_problem.values() for row in rows]


def print_table(header: list[str], rows: list[list[Any]], labels: int) -> None:
    """The first `labels` columns are text, and the rest numbers. Nothing is cut to fit the terminal."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(header):
        table.add_column(Text(name), justify="left" if index < labels else "right")
    for row in rows:
        table.add_row(*(Text(str(value)) for value in row))
    Console(width=1000).print(table)


def _runs(count: int) -> str:
    return f"{count:,} run{'' if count == 1 else 's'}"
