"""What `adaptive` and its peers pay to reach a target. docs/adaptive.md gives the method.

python benchmarks/adaptive.py            # every table; a second run resumes the first
python benchmarks/adaptive.py headline   # only the shifted problems with an informative low fidelity
python benchmarks/adaptive.py time       # only the engine's own time for a suggestion
"""

import argparse
import hashlib
import json
from functools import cache
from pathlib import Path

import engine_time
import harness
import numpy as np
from adaptive_peers import BUDGET, measure
from threadpoolctl import threadpool_limits

from metaeval_hydra import engine, make_benchmark, surrogates

CACHE = Path(__file__).parents[1] / "reports" / "adaptive.jsonl"
SEEDS = range(100, 110)  # also the instances
LOW_COSTS = 0.01, 0.1

HARD_FOUR = [("booth", 2), ("branin", 2), ("himmelblau", 2), ("camel", 2)]
PAPER = [*HARD_FOUR, ("bohachevsky_mf", 2), ("park91a", 4), ("park91b", 4), ("borehole", 8)]
# A number is a BBOB function: 10 ellipsoid, 11 discus, 12 bent cigar, 13 sharp ridge, 14 powers, 21 Gallagher.
MOVED = [("rosenbrock", 2), ("rastrigin", 2), (21, 2), (13, 3), ("ackley", 4), ("rosenbrock", 4), (10, 4)]
MOVED += [(14, 4), (12, 8), ("bohachevsky", 8), (11, 16)]
SMALL = [("branin", 2), ("rosenbrock", 2)]

COLD = ["lq_cma", "COBYQA"]
WARM = [f"{peer} from f_l" for peer in COLD]
QUALITIES = {"useless": 0.0, "misleading": -1.0}

# A change to the optimiser must not be answered from the cache.
SOURCES = sorted(file for each in (engine, surrogates) for file in Path(each.__file__).parent.glob("*.py"))
VERSION = hashlib.sha256(b"".join(file.read_bytes() for file in SOURCES)).hexdigest()[:12]


def build(problem, seed, quality):
    name, dims = problem
    if problem in PAPER:
        return make_benchmark(name)
    if isinstance(name, int):
        return make_benchmark("suite/bbob", dims=dims, function=name, instance=seed, low_quality=quality)
    return make_benchmark(name, dims=dims, shift=True, rotate=True, instance=seed, low_quality=quality)


@cache
def stored():
    return dict(map(json.loads, CACHE.read_text().splitlines())) if CACHE.exists() else {}


def result(method, problem, seed, quality=1.0, low_cost=0.01):
    key = repr((method, problem, seed, quality) + ((low_cost, VERSION) if method == "adaptive" else ()))
    if key not in stored():
        stored()[key] = measure(method, build(problem, seed, quality), seed, low_cost)
        CACHE.parent.mkdir(exist_ok=True)
        with CACHE.open("a") as file:
            print(json.dumps([key, stored()[key]]), file=file)
    return stored()[key]


def costs(method, problems, quality=1.0, low_cost=0.01):
    """The median cost on each problem. A `low_cost` of None takes the low fidelity away."""

    def cost(problem, seed):
        regret, high, low = result(method, problem, seed, quality, low_cost)
        return high + (low_cost or 0) * low if regret <= 1 else 2 * BUDGET * problem[1]

    return np.array([np.median([cost(problem, seed) for seed in SEEDS]) for problem in problems])


def mean(values):
    return np.exp(np.log(values).mean())


def label(problem):
    name, dims = problem
    return f"{f'BBOB f{name}' if isinstance(name, int) else name} {dims}D"


def show(title, header, rows):
    harness.show([dict(zip(header, row, strict=True)) for row in rows], title)


def compare(title, problems, ours, peers, parts=()):
    """A column for each method, and one for the best peer on each problem."""
    columns = ours | peers | {"best peer": np.min(list(peers.values()), axis=0)}
    rows = [
        [label(problem), *(each[i].round(1) for each in columns.values())]
        for i, problem in enumerate(problems)
    ]
    for name, part in [("all", slice(None)), *parts]:
        means = {method: mean(values[part]) for method, values in columns.items()}
        rows.append([f"geometric mean, {name}", *np.round(list(means.values()), 1)])
        for method in ours:
            ratios = ("" if other in ours else f"{means[method] / means[other]:.2f}" for other in columns)
            rows.append([f"{method} ÷ peer", *ratios])
    show(title, ["problem", *columns], rows)


def informative(title, problems, peers, low_cost, parts=()):
    ours = {"adaptive": costs("adaptive", problems, low_cost=low_cost)}
    theirs = {peer: costs(peer, problems, low_cost=low_cost) for peer in peers}
    compare(f"{title}, low_cost {low_cost}", problems, ours, theirs, parts)


def unhelpful(low_cost):
    """The peers start cold, since this low fidelity would only lead them astray."""
    ours = {name: costs("adaptive", MOVED, quality, low_cost) for name, quality in QUALITIES.items()}
    ours["no f_l"] = costs("adaptive", MOVED, low_cost=None)
    peers = {peer: costs(peer, MOVED) for peer in COLD}
    compare(f"adaptive with an unhelpful low fidelity, low_cost {low_cost}", MOVED, ours, peers)


def bayesian():
    """Single runs, since smt-optim is too slow to be given its whole budget or ten seeds."""
    rows = [
        [label(problem), seed, method, *result(method, problem, seed)]
        for problem in SMALL
        for seed in SEEDS[:2]
        for method in ("adaptive", "smt-optim")
    ]
    header = ["problem", "seed", "method", "regret ÷ target", "high calls", "low calls"]
    show("Against smt-optim, low_cost 0.01", header, rows)


def headline():
    informative("Shifted and rotated, with an informative low fidelity", MOVED, COLD + WARM, LOW_COSTS[0])


def tables():
    for low_cost in LOW_COSTS:
        parts = [("the four where f_l's minimiser is not the optimum", slice(len(HARD_FOUR)))]
        informative("Paper 2's functions", PAPER, [*COLD, "csa_cma", *WARM], low_cost, parts)
        informative("Shifted and rotated, with an informative low fidelity", MOVED, COLD + WARM, low_cost)
        unhelpful(low_cost)
    bayesian()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    modes = {"tables": tables, "headline": headline, "time": engine_time.main}
    parser.add_argument("mode", nargs="?", choices=modes, default="tables")
    parser.add_argument("--seeds", type=int, default=len(SEEDS), help="how many to use")
    parser.add_argument("--most-dims", type=int, default=16, help="leave out larger shifted problems")
    options = parser.parse_args()
    SEEDS, MOVED = SEEDS[: options.seeds], [each for each in MOVED if each[1] <= options.most_dims]
    with threadpool_limits(1):
        modes[options.mode]()
