"""The engine against its peers, at the budgets that engineers have.

    python benchmarks/arena.py                                 every development problem
    python benchmarks/arena.py noise box/hartmann --seeds 0-3  some tracks or problems
    python benchmarks/arena.py --label wider --against engine  a variant beside an earlier run
    python benchmarks/arena.py --held-out                      the problems that nothing was tuned on
    python benchmarks/arena.py --peer gp                       a peer's missing runs (needs the `peers` extra)

Finished runs are kept and not made again: the peers' in arena_peers.jsonl, and ours in reports/arena/LABEL.jsonl.
After a change to the engine, give a new label or --fresh.
"""

import argparse
import json
import sys
import time
import warnings
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from itertools import product
from pathlib import Path

from arena_entrants import ENGINE, PEERS
from arena_models import store_optimum
from arena_run import CHEAPER, Run
lazy import arena_development
lazy import arena_held_out
lazy from arena_scores import report, scored

from metaeval_hydra.core.threads import one_thread

PEERS_FILE = Path(__file__).with_name("arena_peers.jsonl")
OURS_FOLDER = Path(__file__).parents[1] / "reports" / "arena"
RANDOM_SEEDS = range(15)  # their median regret is the unit of every score


def file_of(name):
    return PEERS_FILE if name in PEERS else OURS_FOLDER / f"{name}.jsonl"


def stored(name):
    lines = file_of(name).read_text().splitlines() if file_of(name).exists() else []
    return [record for record in map(json.loads, lines) if record["entrant"] == name]


def measure(entrant, problem, seed, cheaper="none"):
    run = Run(problem, seed, cheaper)
    with one_thread(), warnings.catch_warnings(action="default" if entrant is ENGINE else "ignore"):
        started = time.process_time()
        entrant.optimise(run)
        seconds = time.process_time() - started
    return run.result() | {"seconds": float(f"{seconds:.3g}")}


def complete(name, problems, seeds, levels=("none",)):
    """Make the runs that are not stored yet, and store each as it ends."""
    entrant = PEERS.get(name, ENGINE)
    done = {(record["problem"], record["seed"], record.get("cheaper", "none")) for record in stored(name)}
    missing = [
        (problem, seed, cheaper)
        for seed, problem in product(seeds, filter(entrant.enters, problems))
        for cheaper in (levels if problem.track == "fidelity" else ["none"])
        if (problem.name, seed, cheaper) not in done
    ]
    if not missing:
        return
    versions = " ".join(f"{library}=={version(library)}" for library in entrant.libraries)
    # A short run first, so that no run's time includes imports.
    measure(entrant, replace(missing[0][0], track="box", budget=12), 0)
    file_of(name).parent.mkdir(parents=True, exist_ok=True)
    for problem, seed, cheaper in missing:
        record = {"entrant": name, "problem": problem.name, "seed": seed}
        record |= {"cheaper": cheaper} if cheaper != "none" else {}
        record |= measure(entrant, problem, seed, cheaper) | {"versions": versions}
        with file_of(name).open("a") as file:
            print(json.dumps(record, separators=(",", ":")), file=file)
        if sys.stderr.isatty():
            print(f"{name} {problem.name} seed {seed}: {record['seconds']} s", file=sys.stderr)


def seed_range(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def parser():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("only", nargs="*", help="tracks, models or track/model; all by default")
    add("--seeds", type=seed_range, help="such as 3 or 0-4; by default 0-1, or 0-3 with --held-out")
    add("--label", default="engine", help="the name under which our runs are kept")
    add("--against", nargs="+", default=[], metavar="LABEL", help="earlier labels to compare with")
    add("--cheaper", nargs="+", default=list(CHEAPER), choices=CHEAPER, help="cases of the fidelity track")
    add("--held-out", action="store_true", help="use the held-out problems")
    add("--peer", choices=PEERS, help="run this peer in place of the engine")
    add("--fresh", action="store_true", help="first forget all of the label's runs")
    add("--no-run", action="store_true", help="only show the runs that are stored")
    add("--brief", action="store_true", help="show the tracks without their problems")
    return parser


def main(words=None):
    options = parser().parse_args(words)
    problems = (arena_held_out if options.held_out else arena_development).PROBLEMS
    known = {word for each in problems for word in (each.track, each.model.name, each.name)}
    if strangers := set(options.only) - known:
        parser().error(f"No problem matches {min(strangers)}. Choose from: {', '.join(sorted(known))}.")
    if options.label in PEERS:
        parser().error(f"{options.label} is a peer's name. Choose another label.")
    chosen = set(options.only) or known
    problems = [each for each in problems if chosen & {each.track, each.model.name, each.name}]
    seeds = options.seeds or range(4 if options.held_out else 2)
    for problem in problems:
        store_optimum(problem.model)
    complete("random", problems, RANDOM_SEEDS)
    if options.peer:
        return complete(options.peer, problems, seeds)
    if options.fresh:
        file_of(options.label).unlink(missing_ok=True)
    if not options.no_run:
        with suppress(KeyboardInterrupt):  # show what there is
            complete(options.label, problems, seeds, options.cheaper)
    names = {each.name for each in problems}
    entrants = dict.fromkeys([options.label, *options.against, *PEERS])
    runs = scored([record for name in entrants for record in stored(name) if record["problem"] in names])
    print(report(runs[runs.seed.isin(seeds)], options.label, options.against, problems, not options.brief))


if __name__ == "__main__":
    main()
