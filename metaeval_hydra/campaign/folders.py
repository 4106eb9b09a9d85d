"""The calls' folders: which are kept, and the outputs that can be read from them later.

wing.calls/series-1/outputs.json   the patterns by which the stored calls were read
"""

import contextlib
import json
import shutil
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from metaeval_hydra.campaign.attempts import Digests, folder_of
from metaeval_hydra.campaign.journal import Journal
from metaeval_hydra.campaign.ledger import Ledger
from metaeval_hydra.core.call import Call
from metaeval_hydra.core.durable import write_durably
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.task import HIGH, VALUE
from metaeval_hydra.simulators.commands import Command
from metaeval_hydra.simulators.jobs import Outcome
from metaeval_hydra.simulators.patterns import Pattern
from metaeval_hydra.simulators.simulator import Simulator

CONTENDERS = 5  # folders that `keep: best` holds while calls run: with noise, the best may not be the least
_WHILE_BEST = ".kept-while-best"  # marks a folder that may go. One that was kept for good never does.


class Folders:
    def __init__(self, journal: Journal, simulator: Simulator) -> None:
        assert journal.folder
        self.journal, self.series, self.simulator = journal, journal.folder, simulator
        self._ledger: Ledger | None = None

    def of(self, call: Call) -> Path | None:
        folder = folder_of(self.series, call.number)
        return folder if folder.is_dir() else None

    def tidy(self, call: Call) -> None:
        """After a call is stored. A function's folder held only its outcome."""
        if (folder := self.of(call)) is None:
            return
        keep = self.simulator.keep if call.fidelity in self.simulator.commands else "none"
        if keep == "best" and call.fidelity == HIGH and call.state == "done":
            (folder / _WHILE_BEST).touch()
            self.keep_only_best()
        elif keep != "all" and not (keep == "failed" and call.state == "failed"):
            shutil.rmtree(folder, ignore_errors=True)

    def keep_only_best(self, best: Call | None = None) -> None:
        """With the front. Until the `best` is known, the nearest to it stay too."""
        if self.simulator.keep != "best":
            return
        markers = list(self.series.glob(f"call-*/{_WHILE_BEST}"))  # first, as another process may add one
        self._ledger = ledger = self._ledger or Ledger(self.journal, self.simulator.description.task)
        ledger.refresh()
        history = ledger.history
        rows = [*history.front(), *history.ranked()[: 0 if best else CONTENDERS]]
        kept = [ledger.calls[ledger.places[row]] for row in rows] + ([best] if best else [])
        for folder in {marker.parent for marker in markers} - set(map(self.of, kept)):
            shutil.rmtree(folder, ignore_errors=True)

    def read_again(self, is_current: Callable[[str, Digests], bool], changed: str | None) -> list[Call]:
        """After `outputs` has changed, bring the stored calls up to date from their folders. Returns those calls.

        `changed` is the option to name, if calls that cannot give a new target or limit are to be refused.
        """
        commands, file = self.simulator.commands, self.series / "outputs.json"
        now = {name: list(map(vars, command.patterns)) for name, command in commands.items()}
        if not any(now.values()):
            return []
        with self.journal.lock("outputs"):
            if (before := json.loads(file.read_bytes()) if file.exists() else {}) == now:
                return []
            self.journal.refresh()
            pairs = []
            for call in self.journal.calls:
                if call.is_free or now.get(call.fidelity) == (old := before.get(call.fidelity, [])):
                    continue
                if call.state == "done" and (command := commands.get(call.fidelity)):
                    new = [each for each in command.patterns if vars(each) not in old]
                    pairs.append((call, self._completed(call, new, changed)))
                elif call.state == "failed" and (command := commands.get(call.fidelity)):
                    pairs.append((call, self._mended(call, command, is_current)))
            with self.journal.writing():
                calls = [
                    new for call, new in pairs if new != call and self.journal.calls[call.number - 1] == call
                ]
                self.journal.put(*calls) if calls else None
            write_durably(file, json.dumps(now).encode())
        return calls

    def _completed(self, call: Call, patterns: Iterable[Pattern], changed: str | None) -> Call:
        task, folder = self.simulator.description.task, self.of(call)
        needed = task.outputs if call.fidelity == HIGH else task.outputs[: len(task.targets)]
        for pattern in patterns:
            try:
                if folder is None:
                    raise RuntimeError("its folder was not kept")
                earlier = {k: v for k, v in call.outputs.items() if (k, call.source) != (VALUE, "printed")}
                call = replace(call, outputs=earlier | {pattern.name: pattern.read(folder)}, source="file")
            except RuntimeError as error:
                if changed and pattern.name in needed and pattern.name not in call.outputs:
                    raise InputError(
                        f"The stored call {call.number} cannot give the new output {pattern.name}: {error}\n"
                        f"Mend the pattern, add {changed}=anew to start a new series, or add {changed}=reuse to "
                        "count such calls as failed."
                    ) from None
        return call

    def _mended(self, call: Call, command: Command, is_current: Callable[[str, Digests], bool]) -> Call:
        """A call in which only a pattern was at fault."""
        outcome = Outcome.read(folder := folder_of(self.series, call.number))
        if outcome and outcome.has_run and is_current(call.fidelity, outcome.made_with):
            with contextlib.suppress(RuntimeError):
                outputs, source = command.results(folder)
                return replace(call, state="done", outputs=outputs, source=source, error=None)
        return call
