"""Decides which calls to start, so that none is paid for twice and the budget holds across processes."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from metaeval_hydra.campaign import loop
from metaeval_hydra.campaign.ledger import Ledger
from metaeval_hydra.core.call import Call
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.history import History
from metaeval_hydra.core.task import HIGH

MAX_BUDGET = 50_000
TRIAL = 5  # calls that may fail before any has succeeded
POLL = 0.1  # seconds between looks at another process's calls

type Make = Callable[[Call], Call]


class Caller:
    """Is asked and told by the loop. `attempt` makes one attempt at a call, in any thread.

    `observer` hears of each call as it starts and ends. It may raise, and then no more are started.
    """

    def __init__(
        self,
        ledger: Ledger,
        attempt: Make,
        parallel: int = 1,
        retries: int = 0,
        retry_failed: bool = False,
        observer: Callable[[Call], None] = lambda call: None,
    ) -> None:
        self.ledger, self.journal, self.attempt, self.observer = ledger, ledger.journal, attempt, observer
        self.parallel, self.retries, self.only_full = parallel, retries, False
        stored = [ledger.judged(call) for call in self.journal.calls if not call.is_free]
        self._proven = {call.fidelity for call in stored if call.state == "done"}
        failed = [call for call in stored if call.state == "failed"]
        self._retried = {call.number for call in failed if retry_failed}
        # Where nothing has ever worked, the set-up may have been at fault. One call made again tells.
        self._doubtful = {
            c.number: c.fidelity for c in failed if c.fidelity not in self._proven and not retry_failed
        }
        self._probes: dict[str, int] = {}
        self._trials: Counter[str] = Counter()
        self._running: set[int] = set()
        self._wanted: list[Call] = []
        self.stop = threading.Event()

    def make(self, points: Iterable[Call], budget: float = np.inf) -> None:
        """See to it that each of these points has a call, as far as the budget goes."""
        self._run(list({call.point: call for call in points}.values()), budget, None)

    def optimise(self, budget: float, seed: int) -> None:
        """Make the engine's calls until the budget is spent."""
        self._run([], budget, seed)

    def _run(self, wanted: list[Call], budget: float, seed: int | None) -> None:
        self._wanted, self._budget, self._seed, self._running = wanted, budget, seed, set()
        with self.journal.owner() as self._owner, loop.patient_interrupt() as self.stop:
            loop.run(self, self._made, self.parallel, self.stop)
            while not self.stop.is_set() and (self._wanted or self._others_are_calling()):
                time.sleep(POLL)
                loop.run(self, self._made, self.parallel, self.stop)
        self.ledger.refresh()

    def _others_are_calling(self) -> bool:
        """Their results belong to the best design, and their calls fall to us if they die."""
        owners = {call.owner for call in self.ledger.calls if call.state == "pending" and call.owner}
        return self._seed is not None and any(map(self.journal.is_alive, owners - {self._owner}))

    def ask(self, count: int) -> list[Call]:
        with self.journal.lock("ask"):
            if self._seed is not None:
                self.ledger.refresh()
                self._wanted = self._wanted or self._unfinished()
            started = self._start_wanted(count)
            while self._seed is not None and not self._wanted and len(started) < count:
                self.ledger.refresh()
                allowance = self._budget - self.ledger.spent
                self._wanted = self.ledger.suggest(
                    self._seed, count - len(started), allowance, self.only_full
                )
                if not self._wanted:
                    break
                started += self._start_wanted(count - len(started))
        for call in started:
            self.observer(call)
        return started

    def _unfinished(self) -> list[Call]:
        """Calls to make again, and those of a process that has died, if they still fit the task and the budget."""
        calls, task = (
            [call for call in self.ledger.calls if call.number not in self._running],
            self.ledger.task,
        )
        again = [call for call in calls if call.number in self._retried or call.number in self._doubtful]
        lost = [c for c in calls if c.state == "pending" and c.owner and not self.journal.is_alive(c.owner)]
        if not (found := again + lost):
            return []
        history, places = History.of_calls(task, found)
        fitting = [
            found[k] for k in places[history.allowed & ~(self.only_full & (history.fidelity > 0))].tolist()
        ]
        excess = self.ledger.spent - self._budget
        for call in reversed(lost):
            if call not in fitting or excess > 1e-9:
                with self.journal.writing():
                    if (
                        self.journal.calls[call.number - 1] == call
                    ):  # its owner may have ended it just in time
                        self.journal.put(replace(call, state="withdrawn", owner=None))
                fitting, excess = [each for each in fitting if each != call], excess - self.ledger.cost(call)
        return fitting

    def _start_wanted(self, count: int) -> list[Call]:
        started: list[Call] = []
        waiting: list[Call] = []
        with self.journal.writing():
            while self._wanted and len(started) < count:
                wanted = self._wanted.pop(0)
                stored = self._stored(wanted)
                if not self._is_affordable(wanted, stored):
                    continue
                if stored and self.ledger.run and self.ledger.run not in stored.runs:
                    self.journal.put(stored := self._joined(stored))
                if stored and self._is_settled(stored):
                    continue
                if self._must_wait(stored or wanted):
                    waiting.append(stored or wanted)
                    continue
                started.append(
                    self._start(stored or self._joined(replace(wanted, number=len(self.journal.calls) + 1)))
                )
        self._wanted[:0] = waiting
        return started

    def _stored(self, wanted: Call) -> Call | None:
        if wanted.number:
            return self.journal.calls[wanted.number - 1]
        found = [call for call in self.journal.at(wanted) if call.state != "withdrawn" and not call.is_free]
        if self._seed is not None:  # the engine repeats a call that it knows only on purpose
            found = [call for call in found if self.ledger.run and self.ledger.run not in call.runs]
        return found[0] if found else None

    def _is_affordable(self, wanted: Call, stored: Call | None) -> bool:
        if self._budget == np.inf or (stored and (not self.ledger.run or self.ledger.run in stored.runs)):
            return True
        self.ledger.refresh()
        return self.ledger.spent + wanted.cost <= self._budget + 1e-9

    def _joined(self, call: Call) -> Call:
        if (run := self.ledger.run) is None:
            return call
        return replace(call, runs=call.runs | {run: sum(run in each.runs for each in self.journal.calls)})

    def _is_settled(self, stored: Call) -> bool:
        if self.ledger.judged(stored).state == "done":  # perhaps by another process
            self._proven.add(stored.fidelity)
            self._retried.discard(stored.number)
            self._doubtful.pop(stored.number, None)
        return (
            stored.state != "pending"
            and stored.number not in self._retried
            and stored.number not in self._doubtful
        )

    def _must_wait(self, call: Call) -> bool:
        if call.state == "pending" and call.owner and self.journal.is_alive(call.owner):
            return True
        if call.number in self._doubtful and call.fidelity in self._probes:
            return True
        return call.fidelity not in self._proven and self._trials[call.fidelity] >= max(TRIAL, self.parallel)

    def _start(self, call: Call) -> Call:
        if self._doubtful.pop(call.number, None):
            self._probes[call.fidelity] = call.number
        self._retried.discard(call.number)
        self._trials[call.fidelity] += 1
        self._running.add(call.number)
        fresh = replace(call, state="pending", outputs={}, error=None, source=None, seconds=0.0)
        self.journal.put(call := replace(fresh, started=time.time(), owner=self._owner))
        return call

    def _made(self, call: Call) -> Call:
        """It is stored here, in its own thread, so that it never waits for the engine."""
        for _ in range(1 + self.retries):
            ended = self.attempt(call)
            if self.ledger.judged(ended).state != "failed" or self.stop.is_set():
                break
        if ended.state != "pending":
            self.ledger.store(ended := replace(ended, seconds=ended.seconds or time.time() - call.started))
        return ended

    def tell(self, call: Call) -> None:
        call, fidelity = self.ledger.judged(call), call.fidelity
        self._running.discard(call.number)
        if self._probes.get(fidelity) == call.number:
            own = {number for number, each in self._doubtful.items() if each == fidelity}
            self._retried |= own if call.state == "done" else set()
            self._doubtful = {number: each for number, each in self._doubtful.items() if number not in own}
        if call.state == "done":
            self._proven.add(fidelity)
        self.observer(call)
        others = (self.journal.calls[number - 1] for number in self._running)
        is_last = not any(each.fidelity == fidelity for each in others)
        if (
            fidelity not in self._proven
            and is_last
            and self._trials[fidelity] >= TRIAL
            and call.state == "failed"
        ):
            kind = "calls" if fidelity == HIGH else f"calls of the fidelity {fidelity}"
            raise InputError(
                f"{self._trials.pop(fidelity)} {kind} failed and none has ever succeeded, so no more are made. "
                f"The last, at {call.inputs}: {call.error}\n"
                "Mend the cause and run it again. If only these points are at fault, running it again tries others."
            )
