"""The engine's CPU time and memory for one suggestion, with nothing cached. `adaptive.py time` runs it."""

import time
import tracemalloc

import harness
import numpy as np

from metaeval_hydra.core.history import History
from metaeval_hydra.core.space import Space
from metaeval_hydra.core.task import Limit, Target, Task
from metaeval_hydra.engine import suggest

SIZES = (60, 6, 0), (60, 6, 4), (1000, 10, 0), (10_000, 10, 0), (1000, 200, 0)  # calls, inputs and limits
SEEDS = range(4)


def history_of(calls, dims, limits, seed):
    rng = np.random.default_rng(seed)
    bounds = tuple(Limit(f"g{k}", 0.5, True) for k in range(limits))
    task = Task(Space.box([(-1, 1)] * dims), (Target("f"),), bounds)
    U = task.space.draw(calls, rng)
    waves = np.sin(U @ rng.normal(size=(dims, 1 + limits)))
    return History.asked(task, U).told(waves + np.mean(U**2, axis=1, keepdims=True))


def measure(calls, dims, limits):
    histories = [history_of(calls, dims, limits, seed) for seed in SEEDS]
    seconds = [harness.timed(lambda h=h: suggest(h, 0), time.process_time)[0] for h in histories]
    tracemalloc.start()
    suggest(history_of(calls, dims, limits, len(SEEDS)), 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    sizes = {"calls": calls, "inputs": dims, "limits": limits}
    return sizes | {"mean CPU s": np.mean(seconds), "most CPU s": max(seconds), "peak MB": peak / 1e6}


def main():
    suggest(history_of(20, 2, 0, 0), 0)  # for the imports
    harness.show([measure(*size) for size in SIZES])
