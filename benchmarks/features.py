"""Every feature beside its peer or baseline, at a usual size and at ten times that. `make bench` runs it.

Name parts to run only those: startup samplers models optimisers tuning sweeps recommend simulator.
A ratio above 1 means that ours is faster.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import cma
import numpy as np
import optuna
import pandas as pd
import stock
from harness import METAEVAL, command_seconds, show, timed
from scipy.interpolate import RBFInterpolator
from scipy.stats import qmc
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

import metaeval_hydra as ours
from metaeval_hydra.catalogue import option, options
from metaeval_hydra.config import build
from metaeval_hydra.validation import split

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
HERE = Path(__file__).resolve().parent
SEED = 907
PROBLEM = ours.make_benchmark("suite/bbob", 6, function=14, instance=SEED)


def row(feature, size, mine, peer, theirs):
    return {
        "feature": feature,
        "size": str(size),
        "our ms": 1000 * mine,
        "peer": peer,
        "its ms": 1000 * theirs,
        "ratio": theirs / mine,
    }


def quickest(work):
    """The best of five, unless once takes long enough to trust."""
    first = timed(work)[0]
    return first if first > 1 else min(timed(work)[0] for _ in range(5))


def data(n):
    U = np.random.default_rng(SEED).uniform(-1, 1, (n, 6))
    return U, PROBLEM(PROBLEM.from_unit(U))


def startup(folder):
    peer = [sys.executable, str(HERE / "stock_sweep.py")]
    helped = command_seconds([*peer, "--help"], folder)
    yield row("--help", "", command_seconds([*METAEVAL, "--help"], folder), "Hydra script", helped)
    mistyped = timed(lambda: subprocess.run([*METAEVAL, "dimz=2"], capture_output=True))[0]
    yield row("a mistyped option", "", mistyped, "Hydra script's --help", helped)
    with tempfile.TemporaryDirectory() as other:
        theirs = command_seconds([*peer, "-m", "seed=0,1,2"], other)
    mine = command_seconds([*METAEVAL, "-m", "model=rf,svr,gp"], folder)
    yield row("main job, empty folder", 3, mine, "Hydra script that only logs", theirs)


def samplers(_):
    rng = np.random.default_rng(SEED)
    peers = {
        "sobol": ("qmc.Sobol", lambda n: qmc.Sobol(6, rng=rng).random(n)),
        "halton": ("qmc.Halton", lambda n: qmc.Halton(6, rng=rng).random(n)),
        "hammersley": ("qmc.Halton", lambda n: qmc.Halton(6, rng=rng).random(n)),
        "maximin": (
            "qmc's optimised LHS",
            lambda n: qmc.LatinHypercube(6, optimization="random-cd", rng=rng).random(n),
        ),
        "orthogonal": (
            "qmc's LHS of strength 2",
            lambda n: qmc.LatinHypercube(6, strength=2, rng=rng).random(n),
        ),
    }
    for name in options("sampler"):
        sampler = build("sampler", option("sampler", name))
        peer, draw = peers.get(name, ("qmc's LHS", lambda n: qmc.LatinHypercube(6, rng=rng).random(n)))
        for n in (169, 1681):
            mine = quickest(lambda: sampler.draw(n, 6, rng, np.zeros(6)))
            yield row(f"sampler {name}", n, mine, peer, quickest(lambda: draw(n)))


def models(_):
    peers = {
        name: ("scikit-learn", lambda X, y, name=name: stock.fitted(name, X, y)) for name in stock.MODELS
    }
    peers["auto"] = ("scikit-learn's GP", peers["gp"][1])
    peers["rbf"] = ("SciPy", lambda X, y: RBFInterpolator(X, y, kernel="multiquadric", epsilon=1))
    peers["linear"] = ("scikit-learn", lambda X, y: LinearRegression().fit(X, y).predict)
    points, known = data(120)[0] / 2, {}
    for name, (peer, fit) in peers.items():
        for n in (192, 1920):
            X, y = data(n)
            model = ours.make_model(name)
            if (fit, n) not in known:
                seconds, predict = timed(lambda: fit(X, y))
                known[fit, n] = (seconds if seconds > 1 else quickest(lambda: fit(X, y))), predict
            seconds, predict = known[fit, n]
            yield row(f"{name} fit", n, quickest(lambda: model.fit(X, y)), peer, seconds)
            yield row(
                f"{name} predict 120",
                n,
                quickest(lambda: model.predict(points)),
                peer,
                quickest(lambda: predict(points)),
            )


def optimisers(_):
    def pycma(minimise, budget):
        settings = {"bounds": [-5, 5], "maxfevals": budget, "verbose": -10, "verb_log": 0, "seed": SEED}
        return timed(lambda: minimise(PROBLEM, np.zeros(6), 2, settings, restarts=9))[0]

    def evaluated(name, budget):
        model = "svr" if name == "cma" else "rbf"
        return timed(lambda: ours.evaluate(PROBLEM, model, optimiser=name, budget=budget, seed=SEED))[0]

    evaluated("cma", 30)
    for budget in (193, 1930):
        X, y = data(budget - 1)
        theirs = timed(lambda: stock.run("svr", X, y, split(len(y), np.random.default_rng(0)), SEED))[0]
        yield row("run with cma, svr", budget, evaluated("cma", budget), "stock recipe", theirs)
        yield row(
            "run with plain_cma",
            budget,
            evaluated("plain_cma", budget),
            "pycma, no model",
            pycma(cma.fmin2, budget),
        )
        theirs = pycma(cma.fmin_lq_surr2, budget)
        for name in ("lq_cma", "sa_cma", "csa_cma", "adaptive"):
            yield row(f"run with {name}", budget, evaluated(name, budget), "pycma's lq-CMA-ES", theirs)


def tuning(_):
    def objective(trial):
        settings = {
            name: trial.suggest_float(name, **span)
            for name, span in option("model", "svr")["search_space"].items()
        }
        model = SVR(**settings, max_iter=200 * n).fit(X, (y - y.mean()) / y.std())
        return PROBLEM(PROBLEM.from_unit(stock.search(model.predict, X[y.argmin()], SEED)))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for n in (60, 600):
        X, y = data(n)
        mine = timed(
            lambda: ours.evaluate(PROBLEM, "svr", "lhs", n, tune="delta_f", settings={"tune.designs": 1})
        )[0]
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=SEED))
        yield row(
            "30 trials on Δf",
            n,
            mine,
            "Optuna on the stock recipe",
            timed(lambda: study.optimize(objective, 30))[0],
        )


def sweeps(folder):
    reading = [sys.executable, "-c", "import mlflow, sys; mlflow.search_runs(experiment_names=sys.argv[1:])"]
    for seeds in (10, 100):
        grid = [
            "-m",
            f"name=s{seeds}",
            "model=linear,dt,rbf",
            "benchmark=sphere,ackley,griewank",
            f"seed=range({seeds})",
        ]
        command_seconds([*METAEVAL, *grid], folder)
        theirs = command_seconds([*reading, f"s{seeds}"], folder)
        yield row(
            "resume a finished sweep",
            9 * seeds,
            command_seconds([*METAEVAL, *grid], folder),
            "search_runs alone",
            theirs,
        )
        mine = command_seconds([*METAEVAL, "report", f"name=s{seeds}"], folder)
        yield row("report", 9 * seeds, mine, "search_runs alone", theirs)


def recommend(folder):
    for n in (60, 600):
        X, y = data(n)
        table = pd.DataFrame(X, columns=list("abcdef")).assign(y=y)
        table.to_csv(Path(folder) / "table.csv", index=False)
        folds = split(n, np.random.default_rng(0))
        theirs = timed(lambda: [stock.run(name, X, y, folds, SEED) for name in stock.MODELS])[0]
        peer = "stock recipe, 4 models, folds not repeated"
        yield row("recommend, Python", n, timed(lambda: ours.recommend(table, target="y"))[0], peer, theirs)
        mine = command_seconds([*METAEVAL, "recommend", "data=table.csv", "target=y", "out=advice"], folder)
        yield row("recommend, command with page and runs", n, mine, peer, theirs)


def simulator(folder):
    def by_hand(X):
        for x in X:
            with tempfile.TemporaryDirectory() as fresh:
                Path(fresh, "input.json").write_text(json.dumps({"x": x[0]}))
                float(subprocess.run([shutil.which("echo"), "1"], cwd=fresh, capture_output=True).stdout)

    for n in (100, 1000):
        file, X = Path(folder) / f"echo{n}.yaml", np.linspace(0, 1, n)[:, None]
        file.write_text("command: [echo, 1]\ninputs: {x: [0, 1]}")
        problem = ours.make_benchmark("user/command", file=str(file))
        theirs = timed(lambda: by_hand(X))[0]
        yield row(
            "simulator calls, stored durably",
            n,
            timed(lambda: problem(X))[0],
            "subprocess, storing nothing",
            theirs,
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (startup, samplers, models, optimisers, tuning, sweeps, recommend, simulator):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
                show(list(part(scratch)))
