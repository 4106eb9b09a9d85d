"""Every feature beside its peer, through Python and the command line, at a usual size and at ten times that.

`make bench` runs it. Name parts to run only those: startup samplers models optimisers
tuning sweeps recommend simulator. A ratio above 1 means that ours is faster. Both sides get one BLAS thread.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import stock
import stock_features as peer
from harness import METAEVAL, command_seconds, show, timed
from stock_features import DIMS, FUNCTION, SEED
from threadpoolctl import threadpool_limits

import metaeval_hydra as ours
from metaeval_hydra.experiments.catalogue import option, options
from metaeval_hydra.experiments.config import build

HERE = Path(__file__).resolve().parent
STOCK = [sys.executable, str(HERE / "stock_command.py")]
PROBLEM = ours.make_benchmark("suite/bbob", DIMS, function=FUNCTION, instance=SEED)
ON_PROBLEM = ["benchmark=suite/bbob", f"benchmark.function={FUNCTION}", f"dims={DIMS}", f"seed={SEED}"]
PYTHON, COMMAND = "Python", "command"


def row(feature, through, size, mine, theirs, beside=""):
    times = {"our ms": 1000 * mine, "peer's ms": 1000 * theirs, "ratio": theirs / mine}
    return {"feature": feature + (beside and f", beside {beside}"), "through": through, "size": size, **times}


def quickest(work):
    """The best of several times, as many as fit in about a second."""
    first = timed(work)[0]
    return min([first, *(timed(work)[0] for _ in range(min(200, int(1 / first))))])


def data(n):
    U = np.random.default_rng(SEED).uniform(-1, 1, (n, DIMS))
    return U, peer.bbob(U)


def commands(feature, size, mine, theirs, beside=""):
    """Each in an empty folder, so both make a store."""
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        seconds = command_seconds([*METAEVAL, *mine], first), command_seconds([*STOCK, *theirs], second)
    return row(feature, COMMAND, size, *seconds, beside)


def words(**settings):
    return [f"{key}={value}" for key, value in settings.items()]


def startup(folder):
    helped = command_seconds([*STOCK, "--help"], folder)
    yield row("--help", COMMAND, None, command_seconds([*METAEVAL, "--help"], folder), helped)
    mine, theirs = (
        timed(lambda: subprocess.run([*program, "dimz=2"], cwd=folder, capture_output=True))[0]
        for program in (METAEVAL, STOCK)
    )
    yield row("a mistyped option", COMMAND, None, mine, theirs)
    yield commands("the main job", 3, *[["-m", "model=rf,svr,gp"]] * 2)
    mine, theirs = (
        command_seconds([sys.executable, "-c", line], HERE)
        for line in ("from metaeval_hydra import evaluate", "import stock")
    )
    yield row("imports", PYTHON, None, mine, theirs)


def samplers(_):
    rng = np.random.default_rng(SEED)
    for name in options("sampler"):
        sampler = build("sampler", option("sampler", name))
        for n in (169, 1681):  # squares of primes, for the orthogonal design
            mine = quickest(lambda: sampler.draw(n, DIMS, rng, np.zeros(DIMS)))
            yield row(name, PYTHON, n, mine, quickest(lambda: peer.SAMPLERS[name](n, rng)))
            chosen = words(sampler=name, model="linear")
            yield commands(name, n, [*ON_PROBLEM, *chosen, f"n_samples={n}"], [*chosen, f"size={n}"])


def models(_):
    points = data(120)[0] / 2
    for name in ("dt", "rf", "svr", "gp", "auto", "rbf", "linear"):
        for n in (192, 1920):
            (X, y), model, fits = data(n), ours.make_model(name), []
            theirs = quickest(lambda: fits.append(stock.fitted(name, X, y)))
            yield row(f"{name} fit", PYTHON, n, quickest(lambda: model.fit(X, y)), theirs)
            theirs = quickest(lambda: fits[0](points))
            yield row(f"{name} predict 120", PYTHON, n, quickest(lambda: model.predict(points)), theirs)
            chosen = f"model={name}"
            yield commands(name, n, [*ON_PROBLEM, chosen, f"n_samples={n}"], [chosen, f"size={n}"])


def optimisers(_):
    pairs = [(name, name) for name in ("cma", "plain_cma", "lq_cma", "sa_cma", "csa_cma")]
    for name, rival in [*pairs, ("adaptive", "cobyqa"), ("adaptive", "lq_cma")]:
        beside = rival if rival != name else ""
        for budget in (193, 1930):
            mine = quickest(lambda: ours.evaluate(PROBLEM, "rbf", optimiser=name, budget=budget, seed=SEED))
            theirs = quickest(lambda: peer.run(budget, "rbf", optimiser=rival))
            yield row(name, PYTHON, budget, mine, theirs, beside)
            mine = [*ON_PROBLEM, *words(model="rbf", optimiser=name, budget=budget)]
            yield commands(name, budget, mine, words(model="rbf", optimiser=rival, size=budget), beside)


def tuning(_):
    chosen, one_design = {"model": "svr", "tune": "delta_f"}, {"tune.designs": 1}
    for n in (60, 600):
        mine = quickest(lambda: ours.evaluate(PROBLEM, n_samples=n, seed=SEED, **chosen, settings=one_design))
        yield row("30 trials on Δf", PYTHON, n, mine, quickest(lambda: peer.run(n, **chosen)))
        mine = [*ON_PROBLEM, *words(**chosen, **one_design, n_samples=n)]
        yield commands("30 trials on Δf", n, mine, words(**chosen, size=n))


def sweeps(folder):
    reading = [sys.executable, "-c", "import mlflow, sys; mlflow.search_runs(experiment_names=sys.argv[1:])"]
    benchmarks = option("experiment", "paper1")["hydra"]["sweeper"]["params"]["benchmark"]
    grid = [
        "-m",
        *words(model="linear,dt,rbf", benchmark=benchmarks, n_samples=12),
        "optimiser.generations=2",
    ]
    for seeds in (3, 30, 300):
        name, count = f"s{seeds}", 33 * seeds
        sweep = [*METAEVAL, *grid, f"name={name}", f"seed=range({SEED},{SEED + seeds})"]
        command_seconds(sweep, folder)
        theirs = command_seconds([*reading, name], folder)
        yield row("resuming a finished sweep", COMMAND, count, command_seconds(sweep, folder), theirs)
        theirs = command_seconds([sys.executable, HERE / "stock_report.py", name], folder)
        mine = command_seconds([*METAEVAL, "report", f"name={name}"], folder)
        yield row("report", COMMAND, count, mine, theirs)


def recommend(folder):
    for n in (60, 600):
        (X, y), file = data(n), Path(folder) / "table.csv"
        table = pd.DataFrame(X, columns=list("abcdef")).assign(y=y)
        table.to_csv(file, index=False)
        mine = quickest(lambda: ours.recommend(table, target="y"))
        yield row("recommend", PYTHON, n, mine, quickest(lambda: list(peer.recommend(X, y))))
        yield commands("recommend", n, ["recommend", f"data={file}", "target=y"], [f"table={file}"])


def simulator(folder):
    def problem_file(name):
        file = Path(folder) / f"{name}.yaml"
        file.write_text(f"command: [wc, -c]\ninputs: {{{', '.join(f'x{k}: [-1, 1]' for k in range(DIMS))}}}")
        return str(file)

    for n in (100, 1000):
        X, problem = data(n)[0], ours.make_benchmark("user/command", file=problem_file(f"python{n}"))
        mine = timed(lambda: problem(X))[0]
        with tempfile.TemporaryDirectory() as store:
            yield row(
                "stored calls", PYTHON, n, mine, timed(lambda: [peer.stored_call(x, store) for x in X])[0]
            )
        theirs = timed(lambda: [peer.bare_call(x) for x in X])[0]
        yield row("stored calls", PYTHON, n, mine, theirs, "calls that are not stored")
        mine = [*words(benchmark="user/command", model="linear", budget=n + 1)]
        mine.append(f"benchmark.file={problem_file(f'command{n}')}")
        yield commands("stored calls", n, mine, words(simulator=True, size=n))


if __name__ == "__main__":
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    warnings.simplefilter("ignore")
    for part in (startup, samplers, models, optimisers, tuning, sweeps, recommend, simulator):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
                show(list(part(scratch)), part.__name__)
