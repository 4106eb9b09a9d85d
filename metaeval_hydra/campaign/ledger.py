"""Stored calls as one task sees them: which hold a result, what they have cost, and their history."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from metaeval_hydra.campaign.journal import Journal
from metaeval_hydra.core.call import Call
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.history import History
from metaeval_hydra.core.task import Task
from metaeval_hydra.core.threads import one_thread
from metaeval_hydra.simulators.outputs import Convention
lazy from metaeval_hydra.engine import suggest


class Ledger:
    """`known` are results from elsewhere that are not stored.

    A `run` of a sweep sees only the calls that it asked for itself, as far as its `budget` goes.
    """

    def __init__(
        self,
        journal: Journal,
        task: Task,
        known: Sequence[Call] = (),
        run: str | None = None,
        budget: float = np.inf,
    ) -> None:
        self.journal, self.task, self.run, self._budget = journal, task, run, budget
        self._known = list(known) if run else unseen(known, journal.calls)
        self._convention = Convention.of(journal.evidence)
        self._stored: list[Call] = []
        self.calls: list[Call] = []  # as judged
        self.history, self.places = History.of_calls(task, [])  # each row's place in `calls`
        self.refresh()

    def refresh(self) -> None:
        with self.journal.reading:
            self.journal.refresh()
            self._catch_up()

    def _catch_up(self) -> None:
        stored, convention = self._known + self._own(), self.convention
        pairs = zip(stored, self._stored if convention == self._convention else [], strict=False)
        same = next((k for k, (new, old) in enumerate(pairs) if new is not old), None)
        if same is None:
            same = min(len(stored), len(self._stored)) * (convention == self._convention)
        if same == len(stored) == len(self._stored):
            return
        calls = self.calls[:same] + [convention.judged(call, self.task) for call in stored[same:]]
        rest, places = History.of_calls(self.task, calls[same:])
        kept = int(np.searchsorted(self.places, same))
        self.history, self.places = self.history[:kept] + rest, np.append(self.places[:kept], places + same)
        self.calls, self._stored, self._convention = calls, stored, convention

    def _own(self) -> list[Call]:
        calls = [call for call in self.journal.calls if call.state != "withdrawn"]
        if (run := self.run) is None:
            return calls
        calls = sorted((call for call in calls if run in call.runs), key=lambda call: call.runs[run])
        totals = accumulate(map(self.cost, calls))
        return [call for call, total in zip(calls, totals, strict=True) if total <= self._budget + 1e-9]

    @property
    def convention(self) -> Convention:
        return Convention.of(self.journal.evidence.copy())

    def judged(self, call: Call) -> Call:
        return self.convention.judged(call, self.task)

    def cost(self, call: Call) -> float:
        return 0.0 if call.is_free else self.task.low.get(call.fidelity, call.cost)

    @property
    def spent(self) -> float:
        """With the calls that are pending, and those that have no place in the present task."""
        return round(sum(map(self.cost, self.calls)), 9)

    def suggest(
        self, seed: int, count: int, allowance: float = np.inf, only_full: bool = False
    ) -> list[Call]:
        """The engine's next calls. They are not yet stored."""
        history, engine = self.history, suggest  # imported first, so that its libraries get one thread too
        if only_full:
            history = replace(history.full, task=replace(self.task, low=frozendict()))
        with one_thread():
            return calls_at(engine(history, seed, count, allowance))

    def store(self, call: Call) -> None:
        """A call that has ended. If that fails, the user must still get the result."""
        try:
            with self.journal.writing():
                self.journal.put(replace(call, runs=self.journal.calls[call.number - 1].runs, owner=None))
        except OSError as error:
            result = f"Call {call.number} at {call.inputs} gave {call.outputs or call.error}."
            print(result, file=sys.stderr, flush=True)
            raise InputError(
                f"Cannot write {error.filename or self.journal.file}: {error.strerror or error}. {result}\n"
                f"Make room. Then keep this result with Campaign's tell({call.number}, ...), or it is paid for again."
            ) from None


def calls_at(asked: History) -> list[Call]:
    task = asked.task
    values = {name: column.tolist() for name, column in task.space.values(asked.U).items()}
    return [
        Call(
            {name: column[row] for name, column in values.items()},
            task.fidelities[k],
            cost=float(task.costs[k]),
        )
        for row, k in enumerate(asked.fidelity.tolist())
    ]


def rounded_point(call: Call) -> tuple[object, ...]:
    """A point as it survives a spreadsheet."""
    inputs = sorted(call.inputs.items())
    return call.fidelity, *((name, v if isinstance(v, str) else float(f"{v:.9g}")) for name, v in inputs)


def unseen(rows: Sequence[Call], stored: Sequence[Call]) -> list[Call]:
    """The rows that are not copies of stored calls, as those of an export are."""
    if not rows:
        return []
    results: dict[tuple[object, ...], list[Call]] = {}
    for call in stored:
        if call.state in ("done", "failed"):
            results.setdefault(rounded_point(call), []).append(call)
    return [
        row for row in rows if not any(_is_copy(row, call) for call in results.get(rounded_point(row), ()))
    ]


def _is_copy(row: Call, call: Call) -> bool:
    """A repeat with other results is news, since the simulator may be noisy."""
    own = [value for value in call.outputs.values() if isinstance(value, float)]
    given = [value for value in row.outputs.values() if isinstance(value, float) and np.isfinite(value)]
    return row.state == "failed" or all(np.isclose(value, own, rtol=1e-8, atol=0).any() for value in given)
