"""Paper 1's study beside the stock recipe, on one core: the same designs, folds, trees and population.

Each of the nine sizes is a ninth of the grid, so it is sampled apart and weighs a ninth. It takes about 55
minutes, most of them the stock GP's, and goes on from where it was stopped.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import stock
from harness import show, timed
from threadpoolctl import threadpool_limits

from metaeval_hydra import evaluate, make_benchmark
from metaeval_hydra.core.seeds import stream
from metaeval_hydra.experiments.catalogue import option
from metaeval_hydra.surrogates.validation import split

SEED = 613
GRID = {
    key: text.split(",") for key, text in option("experiment", "paper1")["hydra"]["sweeper"]["params"].items()
}
RUNS = 2475  # of each model
HOURS = ["stock hours", "our hours"]
RESULTS = Path("reports/paper1_speed.csv")


def cells():
    """Ten for each model and size, two in each dimension. The GP's largest size has one in each."""
    for n in map(int, GRID["n_samples"]):
        rng = stream("cells", SEED, n)
        names, samplers = rng.permutation(GRID["benchmark"]), rng.permutation(GRID["sampler"] * 2)
        for model in stock.MODELS:
            for index in range(5 if (model, n) == ("gp", 4096) else 10):
                yield model, n, int(GRID["dims"][index % 5]), str(names[index]), str(samplers[index])


def measure(model, n, dims, name, sampler):
    problem, settings = make_benchmark(name, dims), {"optimiser.bounds": "penalty"}
    ours, result = timed(
        lambda: evaluate(problem, model, sampler, n, seed=SEED, settings=settings), time.process_time
    )
    X, y, folds = result.history.U[:n], result.history.y[:n], split(n, stream("folds", SEED, n))
    theirs, (r2, point) = timed(lambda: stock.run(model, X, y, folds, SEED), time.process_time)
    return {
        **{"model": model, "n": n, "dims": dims, "benchmark": name, "sampler": sampler},
        "stock hours": theirs * RUNS / 3600,
        "our hours": ours * RUNS / 3600,
        "stock R²": r2,
        "our R²": result.metrics["r2"],
        "stock Δf": (problem(problem.from_unit(point)) - problem.f_opt) / problem.f_range,
        "our Δf": result.metrics["delta_f"],
    }


def measure_all():
    partial = RESULTS.with_suffix(".partial.csv")
    partial.parent.mkdir(exist_ok=True)
    done = len(pd.read_csv(partial)) if partial.exists() else 0
    for model in stock.MODELS:  # imports and caches, for both sides
        measure(model, 16, 2, "sphere", "lhs")
    for cell in list(cells())[done:]:
        pd.DataFrame([measure(*cell)]).to_csv(partial, mode="a", header=not partial.exists(), index=False)
    return pd.read_csv(partial.replace(RESULTS))


def interval(frame):
    """Of the whole study's ratio, from resampling the cells of each model and size."""
    rng = np.random.default_rng(0)
    strata = [cells[HOURS].to_numpy() for _, cells in frame.groupby(["model", "n"])]
    theirs, ours = sum(rng.choice(hours, (2000, len(hours))).mean(1) for hours in strata).T
    return np.quantile(theirs / ours, [0.05, 0.95])


if __name__ == "__main__":
    with threadpool_limits(1):
        frame = measure_all()
    by_size = frame.drop(columns="dims").groupby(["model", "n"], sort=False).mean(numeric_only=True)
    table = by_size.groupby("model", sort=False).mean()
    table.loc["all"] = table.mean() * np.where(table.columns.isin(HOURS), len(table), 1)
    table.insert(2, "times faster", table["stock hours"] / table["our hours"])
    show(table.reset_index())
    print("The 90 % interval of the whole is {:.0f} to {:.0f} times.".format(*interval(frame)))
