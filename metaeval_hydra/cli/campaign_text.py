"""What a campaign says before it starts, while calls run, and when it ends."""

import os
import shlex
import shutil
import sys
import time
from typing import Any, Self

import pandas as pd
from rich.console import Console
from rich.live import Live
from rich.text import Text

from metaeval_hydra.campaign.best import Best, front_of
from metaeval_hydra.campaign.ledger import Ledger
from metaeval_hydra.campaign.simulation import Simulation
from metaeval_hydra.cli.progress import duration
from metaeval_hydra.core.call import Call
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.task import HIGH
from metaeval_hydra.experiments.archive import point_text
from metaeval_hydra.simulators.simulator import Simulator

MAX_LISTED = 8  # running calls on the terminal


def announcement(simulation: Simulation, ledger: Ledger, budget: float) -> str:
    task, ended = ledger.task, [call for call in ledger.calls if call.state != "pending"]
    aims = " and ".join(f"{'maximise' if t.maximise else 'minimise'} {t.output}" for t in task.targets)
    limits = f", with {', '.join(map(str, task.limits))}" if task.limits else ""
    by_hand = [call for call in ledger.calls if call.state == "pending" and not call.owner]
    spent, free = sum(map(ledger.cost, ended + by_hand)), sum(call.is_free for call in ended)
    lines = [f"{simulation.description.path.name}: {aims}{limits}."]
    if free:
        lines.append(f"{free:,} results from elsewhere cost nothing.")
    if by_hand:
        lines.append(
            f"{len(by_hand):,} calls were asked for from Python and not told. They count, and are not made here."
        )
    if (left := budget - spent) < 1:
        return "\n".join(
            [*lines, f"The stored calls have cost {spent:g}, so the budget of {budget:g} is spent."]
        )
    stored = f"The stored calls have cost {spent:g}, so " if spent else ""
    lines.append(
        f"{stored}{left:g} of the budget of {budget:g} is left, {simulation.simulator.parallel} at a time."
    )
    if simulation.cluster and "parallel" not in simulation.description.entries:
        lines.append("For more at a time, set `parallel` in the problem file.")
    return "\n".join(lines)


def dry_run(simulator: Simulator) -> list[str]:
    """Fills a folder for each command that has templates or copies, as for a call."""
    if not simulator.commands:
        return []
    point = simulator.trial_points[0]
    lines = [f"A call at {point_text(point)} would go like this."]
    for fidelity, command in simulator.commands.items():
        lines.append("A full call:" if fidelity == HIGH else f"A call of the fidelity {fidelity}:")
        folder = simulator.description.storage / "dry-run" / (fidelity.replace("/", "-").strip(".") or "-")
        try:
            if command.templates or command.copies:
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(parents=True)
                command.prepare(point, folder)
                lines += [f"  fills in {folder / name}" for name in command.templates]
                lines += [f"  copies {source} to {folder / name}" for name, source in command.copies.items()]
            lines.append(f"  runs {shlex.join(command.line(point))}")
        except (OSError, RuntimeError) as error:
            raise InputError(f"At {point_text(point)}: {error}") from None
        lines += [f"  reads {p.name} from {p.file} ({p.take} match of {p.pattern})" for p in command.patterns]
    return lines


class Progress:
    """A line for each full call that ends. A terminal also shows the calls that are running."""

    def __init__(self, simulation: Simulation, ledger: Ledger, budget: float) -> None:
        self.simulation, self.ledger, self.budget = simulation, ledger, budget
        self.parallel = simulation.simulator.parallel
        self._running: dict[int, Call] = {}
        self._status, self._failed = "", set[str]()
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._live = Live(
            console=self._console, get_renderable=self._panel, refresh_per_second=1, transient=True
        )

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show(self, call: Call) -> None:
        if call.state == "pending":
            self._running = self._running | {call.number: call}
            return
        self._running = {number: each for number, each in self._running.items() if number != call.number}
        is_first_failure = call.state == "failed" and call.fidelity not in self._failed
        self._failed |= {call.fidelity} if is_first_failure else set()
        if call.fidelity != HIGH and not is_first_failure:
            return
        self.ledger.refresh()
        ended = [each for each in self.ledger.calls if each.state != "pending" and not each.is_free]
        spent = sum(map(self.ledger.cost, ended))
        self._status = ", ".join(
            filter(None, [self._best(), f"{len(self._running)} running", self._left(ended, spent)])
        )
        result = self._values(call) if call.state == "done" else f"failed: {str(call.error).splitlines()[0]}"
        self._console.print(f"[{spent:.4g}/{self.budget:g}] {_name(call)}: {result} ({self._status})")
        if is_first_failure:  # the set-up may be at fault, so all is shown
            lines = [*str(call.error).splitlines()[1:][-60:], *self._advice(call)]
            self._console.print(f"  at {point_text(call.inputs)}", *lines, sep="\n  ")

    def _advice(self, call: Call) -> list[str]:
        simulator, folder = self.simulation.simulator, self.simulation.folders.of(call)
        if not folder or not (command := simulator.commands.get(call.fidelity)):
            return []
        lines = [f"Its files are in {folder}"] if simulator.keep in ("all", "failed") else []
        mentioned = os.fsencode(str(call.error)) + b"".join(
            each.source for each in command.templates.values()
        )
        outputs = {pattern.file for pattern in command.patterns}
        for file in sorted(simulator.home.glob("[!.]*.*")) if command.templates else ():
            is_absent = file.is_file() and not (folder / file.name).exists() and file.name not in outputs
            if is_absent and os.fsencode(file.name) in mentioned and file not in simulator.files:
                lines.append(f"If the solver needs {file.name} in its folder, add `copy: [{file.name}]`.")
        return lines

    def _values(self, call: Call) -> str:
        return ", ".join(
            f"{name} {call.outputs[name]:.6g}" for name in self.ledger.task.outputs if name in call.outputs
        )

    def _best(self) -> str:
        history = self.ledger.history
        if not (history.violation == 0).any():
            return "none within the limits yet" if history.done.any() else ""
        if len(history.task.targets) > 1:
            return f"{len(history.front())} on the front"
        best = self.ledger.calls[self.ledger.places[row := history.best()]]
        return f"best {history.outputs[row, 0]:.6g} from {_name(best)}"

    def _left(self, ended: list[Call], spent: float) -> str:
        recent = [call for call in ended if call.state == "done"][-30:]
        if self.budget - spent < 1 or not (cost := sum(map(self.ledger.cost, recent))):
            return ""
        rounds = max(1.0, (self.budget - spent) / self.parallel)
        return f"about {duration(rounds * sum(call.seconds for call in recent) / cost)} left"

    def _panel(self) -> Text:
        running = list(self._running.values())
        lines = [
            f"  {_name(c)}, {duration(time.time() - c.started)}: {point_text(c.inputs, 4)}" for c in running
        ]
        more = [f"  and {len(lines) - MAX_LISTED} more"] if lines[MAX_LISTED:] else []
        return Text("\n".join(["Running:", *lines[:MAX_LISTED], *more]), no_wrap=True, overflow="ellipsis")


def conclusion(ledger: Ledger, best: Best, budget: float) -> str:
    task = ledger.task
    lines = [""]
    if len(task.targets) > 1 and (calls := front_of(ledger)):
        table = pd.DataFrame([{"call": call.number or "–"} | call.outputs | call.inputs for call in calls])
        front = table[["call", *task.outputs, *task.space.names]].to_string(
            index=False, float_format="{:.6g}".format
        )
        lines += [f"The front has {len(calls)} call{'s' * (len(calls) > 1)}:", front, ""]
    if best.meets_limits:
        lines.append(f"The best design is {_name(best)}, {best.how}:")
    else:
        lines.append(
            f"NO DESIGN MEETS THE LIMITS yet. Raise the budget, or loosen one. The nearest is {_name(best)}:"
        )
    width = max(map(len, [*task.space.names, *task.outputs]))
    lines += [f"  {name:<{width}} = {_exact(best.inputs[name])}" for name in task.space.names]
    lines.append("It gives:")
    for name in task.outputs:
        noise = f" ± {best.std[name]:.2g} (it measured {best.observed[name]:.6g})" if best.std[name] else ""
        limits = "".join(f"   [{limit}]" for limit in task.limits if limit.output == name)
        lines.append(f"  {name:<{width}} = {best.outputs[name]:.8g}{noise}{limits}")
    failed = sum(call.state == "failed" and not call.is_free for call in ledger.calls)
    lines.append(f"The calls have cost {ledger.spent:g}" + (f", and {failed:,} failed." if failed else "."))
    if budget - ledger.spent >= 1:
        lines.append("Every point that the inputs and rules allow has been called.")
    return "\n".join(lines)


def _name(call: Call) -> str:
    if not call.number:
        return "a row of the warm start"
    return f"call {call.number}" + ("" if call.fidelity == HIGH else f" ({call.fidelity})")


def _exact(value: Any) -> str:
    """With enough digits that a design on the edge of a limit or a rule stays inside it."""
    return f"{value:.12g}" if isinstance(value, float) else str(value)
