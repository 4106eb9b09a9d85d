"""How good is the advice on a table whose function is hidden?

    python benchmarks/advice.py          # resumes from reports/advice.jsonl; delete that to start afresh
    python benchmarks/advice.py --quick  # one instance at the smallest size: 18 tables
    python benchmarks/advice.py --times  # only the time of the whole command, at 300 and 3,000 rows
    python benchmarks/advice.py --ishigami  # Sobol indices and standard deviations against the formula

A ratio is the true regret of a point over that of the table's best row, clipped below at 0.01. The score's
weights were chosen on five other benchmarks, the odd BBOB functions and instances below 200.
"""

import argparse
import itertools
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import METAEVAL, command_seconds

from metaeval_hydra import make_benchmark, recommend
from metaeval_hydra.advice.prediction import with_predictions
from metaeval_hydra.advice.sources import read_dataset
from metaeval_hydra.core.seeds import stream
from metaeval_hydra.problems.samplers import LatinHypercube

CACHE = Path("reports/advice.jsonl")
SHIFTED = ("bohachevsky", "plane", "rastrigin_scaled", "rastrigin_skew", "schwefel", "sphere")
FUNCTIONS = (*SHIFTED, *range(2, 25, 2))
SIZES = ((2, 60), (4, 80), (6, 120), (10, 200))  # inputs and rows
INSTANCES = (1001, 1002)
NOISE_SEEDS = range(1001, 1011)


def draw(function, dims, rows, seed):
    rng = stream("advice", function, dims, rows, seed)
    U = LatinHypercube().draw(rows, dims, rng)
    if function == "noise":
        return None, pd.DataFrame(U).add_prefix("x").assign(y=rng.standard_normal(rows))
    if isinstance(function, int):
        problem = make_benchmark("suite/bbob", dims, function=function, instance=seed)
    else:
        problem = make_benchmark(function, dims, shift=True, instance=seed)
    X = problem.from_unit(U)
    return problem, pd.DataFrame(X).add_prefix("x").assign(y=problem(X))


def measure(case):
    problem, table = draw(*case)
    advice = recommend(table, "y", failed_value="none")
    result = {"case": case, "trusted": advice.best is not None}
    if problem is None:
        return result

    def ratios(points):
        return (problem(np.asarray(points, dtype=float)) - problem.f_opt) / (table.y.min() - problem.f_opt)

    def ratio_of(model):
        optimum = next(each.optimum for each in advice.comparisons[0].assessments if each.name == model)
        return ratios(pd.DataFrame(advice.data.history.task.space.values(optimum[None])))[0]

    ranking, suggestions = advice.ranking, advice.suggestions
    points = suggestions[table.columns[:-1]].to_numpy()
    return result | {
        "first in the ranking": ratio_of(ranking.model[0]),
        "best R²": ratio_of(ranking.model[ranking.r2.idxmax()]),
        "always auto": ratio_of("auto"),
        "always gp": ratio_of("gp"),
        "first suggestion": ratios(points)[0],
        "best of five": ratios(points).min(),
        "covered": (abs(problem(points) - suggestions.prediction) <= 2 * suggestions.uncertainty).mean(),
    }


def results(is_quick):
    plans = ((FUNCTIONS, INSTANCES), (["noise"], NOISE_SEEDS))
    cases = [[f, *size, seed] for fs, seeds in plans for seed, size, f in itertools.product(seeds, SIZES, fs)]
    if is_quick:
        cases = [[f, *size, INSTANCES[0]] for size in SIZES[:1] for f in FUNCTIONS]
    CACHE.parent.mkdir(exist_ok=True)
    done = [json.loads(line) for line in CACHE.read_text().splitlines()] if CACHE.exists() else []
    for case in [case for case in cases if case not in [each["case"] for each in done]]:
        done.append(measure(case))
        with CACHE.open("a") as file:
            print(json.dumps(done[-1]), file=file)
    return pd.DataFrame([each for each in done if each["case"] in cases])


def summarise(table):
    is_noise = table.case.str[0] == "noise"
    noise, table = table[is_noise], table[~is_noise]
    logs = np.log(table.drop(columns=["case", "trusted", "covered"]).clip(lower=0.01))
    by_dims = logs.groupby(table.case.str[1].map("{:2d}-D".format)).mean().T
    print(f"Geometric means of the ratios on {len(table)} tables")
    print(np.exp(by_dims.assign(all=logs.mean())).round(3).to_string())
    gain = logs["first in the ranking"] - logs["best R²"]
    draws = stream("interval").choice(gain, (2000, len(gain))).mean(1)
    low, high = np.exp(np.percentile(draws, [5, 95]))
    print(f"First in the ranking over best R²: {np.exp(gain.mean()):.3f} (90%: {low:.3f} to {high:.3f})")
    print(f"  better on {(gain < 0).sum()} tables, and worse on {(gain > 0).sum()}")
    print(
        f"Suggestions within two standard deviations, if trusted: {table.covered[table.trusted].mean():.0%}"
    )
    print(f"Trust none: {sum(~table.trusted)} of these; {sum(~noise.trusted)} of {len(noise)} on noise")


def ishigami():
    def table(rows, seed):
        x = pd.DataFrame(
            stream("ishigami", rows, seed).uniform(-np.pi, np.pi, (rows, 3)), columns=list("abc")
        )
        return x.assign(y=np.sin(x.a) * (1 + 0.1 * x.c**4) + 7 * np.sin(x.b) ** 2)

    a, b, ac = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * (1 / 18 - 1 / 50)
    exact, rows = np.array([[a, a + ac], [b, b], [0, ac]]) / (a + b + ac), []
    for seed in range(10):
        indices = recommend(table(300, seed), "y", models=["auto"], n_suggestions=1).sensitivity.set_index(
            "input"
        )
        history = read_dataset(table(120, seed), None, None, {"target": "y"}, []).history
        new = with_predictions(history, table(1000, seed), [])
        errors = (new.y_predicted - new.y).abs()
        rows.append(
            [
                np.abs(indices - exact).max(axis=None),
                (errors <= 2 * new.y_std).mean(),
                new.y_std.mean() / errors.mean(),
            ]
        )
    measured = pd.DataFrame(rows, columns=["error of an index", "covered", "deviation over error"])
    print(measured.agg(["min", "median", "max"]).round(3))


def times():
    for rows in (300, 3000):
        with tempfile.TemporaryDirectory() as folder:
            draw("rosenbrock", 10, rows, 1001)[1].to_csv(Path(folder) / "table.csv", index=False)
            seconds = command_seconds([*METAEVAL, "recommend", "data=table.csv", "target=y"], folder)
            print(f"{rows} rows × 10 inputs: {seconds:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--times", action="store_true")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--ishigami", action="store_true")
    if (arguments := parser.parse_args()).times:
        times()
    elif arguments.ishigami:
        ishigami()
    else:
        summarise(results(arguments.quick))
