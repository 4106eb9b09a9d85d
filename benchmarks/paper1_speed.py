"""Paper 1's study beside the stock recipe, on one core: the same designs, folds, trees and population.

Each of the nine sizes is a ninth of the grid, so it is sampled apart and weighs a ninth. The stock GP takes
minutes at the largest sizes, where it gets fewer cells. The whole takes about 15 minutes.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import stock
from harness import show, timed
from threadpoolctl import threadpool_limits

from metaeval_hydra import evaluate, make_benchmark
from metaeval_hydra.catalogue import option
from metaeval_hydra.seeds import stream
from metaeval_hydra.validation import split

SEED = 41
GRID = {
    key: text.split(",") for key, text in option("experiment", "paper1")["hydra"]["sweeper"]["params"].items()
}
GP_CELLS = {1024: 5, 2048: 2, 4096: 1}
DIMS = (8, 4, 16, 2, 32)  # so that a short sample is a middling one


def cells(model):
    for n in map(int, GRID["n_samples"]):
        rng = stream("cells", SEED, n)
        names, samplers = rng.permutation(GRID["benchmark"]), rng.permutation(GRID["sampler"] * 2)
        for index in range(GP_CELLS.get(n, 10) if model == "gp" else 10):
            yield n, DIMS[index % 5], str(names[index]), str(samplers[index])


def measure(model, n, dims, name, sampler):
    problem, settings = make_benchmark(name, dims), {"optimiser.bounds": "penalty"}
    ours, result = timed(lambda: evaluate(problem, model, sampler, n, seed=SEED, settings=settings))
    X, y, folds = result.archive.X[:n], result.archive.y[:n], split(n, stream("folds", SEED, n))
    theirs, (r2, point) = timed(lambda: stock.run(model, X, y, folds, SEED))
    regret = (problem(problem.from_unit(point)) - problem.f_opt) / problem.f_range
    seconds = {"stock hours": theirs * 2475 / 3600, "our hours": ours * 2475 / 3600}
    return {"model": model, "n": n, "dims": dims, "benchmark": name, "sampler": sampler, **seconds} | {
        "stock R²": r2,
        "our R²": result.metrics["r2"],
        "stock Δf": regret,
        "our Δf": result.metrics["delta_f"],
    }


if __name__ == "__main__":
    with threadpool_limits(1):
        for model in stock.MODELS:  # imports and caches, for both sides
            measure(model, 16, 2, "sphere", "lhs")
        frame = pd.DataFrame([measure(model, *cell) for model in stock.MODELS for cell in cells(model)])
    Path("reports").mkdir(exist_ok=True)
    frame.to_csv("reports/paper1_speed.csv", index=False)
    table = (
        frame.groupby(["model", "n"], sort=False).mean(numeric_only=True).groupby("model", sort=False).mean()
    )
    table = table.drop(columns="dims")
    table.loc["all"] = table.mean() * np.where(table.columns.str.endswith("hours"), 4, 1)
    table.insert(2, "times faster", table["stock hours"] / table["our hours"])
    show(table.reset_index())
