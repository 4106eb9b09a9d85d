"""Writes an archive of everything that a release can store, with what that release answered about it.

    python tests/stored/write.py tests/stored/format-2.tar.xz

Run it once for each new format, and keep the older archives: later releases must open them all.
format-1-full.tar.xz is from 0.2.0 on Python 3.11, and format-1.tar.xz is a smaller one of that release.
"""

import json
import os
import re
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

os.environ.update(MLFLOW_DISABLE_TELEMETRY="true")

import mlflow
import numpy as np
import pandas as pd

import metaeval_hydra
from metaeval_hydra.cli.main import COMMANDS, main
from metaeval_hydra.experiments.sweep.job import VERSIONS
from metaeval_hydra.report import run_figures

# Both simulators note each call in the file that PAID names, so that a test can count them.
FUNCTION = """\
import os
import re

def coarse(x, ribs, kind):
    with open(os.environ.get("PAID", os.devnull), "a") as paid:
        print(x, ribs, kind, file=paid)
    return {"y": (x - 0.3) ** 2 + 0.1 * ribs + "abc".index(kind), "stress": 10 / ribs + x}

def fine(x, ribs, kind):
    outputs = coarse(x, ribs, kind)
    if 0.7 < x < 0.8:
        raise ValueError("the mesh is tangled")
    return outputs | {"y": outputs["y"] + 0.1 * x}

def smooth(h, b):
    return {"area": -((h - 2) ** 2) - (b - 30) ** 2 / 100}
"""
SCRIPT = """\
import json, os, sys

inputs = json.load(open("input.json"))
with open(os.environ.get("PAID", os.devnull), "a") as paid:
    print(inputs["a"], inputs["b"], file=paid)
if "--coarse" not in sys.argv and inputs["a"] > 0.8:
    sys.exit("diverged")
json.dump({"drag": (inputs["a"] - 0.3) ** 2 + inputs["b"] ** 2 + 1.0}, open("output.json", "w"))
"""
MODELS = """\
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from metaeval_hydra.surrogates import Kriging

class Bowl(RegressorMixin, BaseEstimator):
    def __init__(self, broken=False):
        self.broken = broken

    def fit(self, X, y):
        if self.broken:
            raise ArithmeticError("no fit")
        self.weights_ = np.linalg.lstsq(np.c_[np.ones(len(X)), X, X**2], y, rcond=None)[0]
        return self

    def predict(self, X):
        return np.c_[np.ones(len(X)), X, X**2] @ self.weights_

class Raised(Kriging):
    def predict(self, X):
        return super().predict(X) + 0.25
"""
FILES = {
    "solve.py": FUNCTION,
    "p.yaml": "function: solve.py:fine\nlow: {function: solve.py:coarse, cost: 0.1}\n"
    "inputs: {x: [0, 1], ribs: {low: 1, high: 5, integer: true}, kind: {levels: [a, b, c]}}\n"
    "target: y\nlimits: {stress: {max: 4}}\n",
    "smooth.yaml": "function: solve.py:smooth\ninputs: {h: [1, 4], b: [10, 50]}\ntarget: area\nmaximise: true\n",
    "wing/run.py": SCRIPT,
    "wing/wing.yaml": "command: [python, run.py]\nlow: {command: [python, run.py, --coarse], cost: 0.2}\n"
    "inputs: {a: [0, 1], b: [-1, 1]}\ntarget: drag\n",
    "my_models.py": MODELS,
    "my_conf/model/bowl.yaml": "estimator: {_target_: my_models.Bowl, broken: false}\n",
    "my_conf/model/raised.yaml": "estimator: {_target_: my_models.Raised}\n",
    "my_conf/model/knn.yaml": "estimator: {_target_: sklearn.neighbors.KNeighborsRegressor, n_neighbors: 3}\n",
}
MINE = "name=mine benchmark=user/function benchmark.file=p.yaml"
WING = "name=wing benchmark=user/command benchmark.file=wing/wing.yaml"
SHORT = "optimiser.g_int=1 optimiser.population=4"
SWEEPS = [
    "-m name=models model=dt,svr,gp,rbf,auto,mean,linear,exact n_samples=12",
    "name=models model=rf model.estimator.n_estimators=3 n_samples=12",
    "-m name=own --config-dir my_conf model=bowl,raised,knn n_samples=12",
    "-m name=exact model=exact benchmark=booth,sphere n_samples=9",
    "name=exact model=exact benchmark=ackley benchmark.shift=true benchmark.rotate=true n_samples=9 seed=3",
    "name=exact model=exact benchmark=suite/bbob benchmark.function=8 n_samples=9",
    "-m name=samplers model=linear sampler=glob(*) n_samples=9",
    "name=tuned model=gp tune=r2 tune.trials=3 n_samples=12",
    "name=tuned model=svr tune=delta_f tune.trials=3 tune.designs=2 n_samples=12",
    "-m name=searches model=rbf optimiser=sa_cma,csa_cma,plain_cma,lq_cma benchmark=booth budget=26",
    "name=searches optimiser=adaptive benchmark=booth budget=14",
    f"-m {MINE} model=gp,dt n_samples=14",
    f"{MINE} model=rbf optimiser=csa_cma {SHORT} n_samples=8 budget=11",
    f"{MINE} model=linear seed=1 budget=8",
    f"{MINE} model=linear seed=1 budget=11",  # its design grows from the last one
    f"{MINE} optimiser=adaptive budget=14",
    "-m name=smooth benchmark=user/function benchmark.file=smooth.yaml model=gp,exact n_samples=8",
]
LAST_SERIES = [
    f"{WING} model=linear budget=8 benchmark.changed=anew",
    f"{WING} model=rbf optimiser=csa_cma {SHORT} n_samples=6 budget=8",
]
EXPORTS = [
    f"problem={file} fidelity={each}" for file in ("p.yaml", "wing/wing.yaml") for each in ("high", "low")
]
REPORTS = ["models", "own", "exact", "tuned", "searches", "mine", "wing"]


def run(command, status=0):
    is_sweep = command.split()[0] not in COMMANDS
    assert main([*command.split(), *["workers=1"] * is_sweep]) == status, command


def store_everything():
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    x, z = np.random.default_rng(0).random((2, 40))
    kind, ribs = np.resize(["a", "b", "c"], 40), np.resize([1, 2, 3, 4], 40)
    y = np.sin(9 * x) + z + (kind == "b") + 0.1 * ribs
    table = pd.DataFrame({"x": x, "z": z, "ribs": ribs, "kind": kind, "coarse": y - z**2, "y": y})
    table.loc[32:, "y"] = np.nan  # rows with only a coarse result
    table.to_csv("table.csv", index=False)

    # First, since an edit below a problem's folder counts as a change of its simulator.
    run(f"{WING} model=linear budget=6")
    Path("wing/run.py").write_text(SCRIPT + "# a remark\n")
    run(f"{WING} model=linear budget=7 benchmark.changed=reuse")
    Path("wing/run.py").write_text(SCRIPT.replace("+ 1.0", "+ 2.0"))
    for command in LAST_SERIES:
        run(command)
    for command in SWEEPS:
        run(command)
    run("name=own --config-dir my_conf model=bowl model.estimator.broken=true n_samples=12", status=1)
    run("recommend name=table --config-dir my_conf data=table.csv target=y low=coarse models=[gp,dt,bowl]")
    run("optimise name=campaign problem=smooth.yaml budget=19")


def predictions(run):
    model = mlflow.sklearn.load_model(f"runs:/{run.info.run_id}/model")
    if run.data.params.get("command") == "recommend":
        rows = pd.read_csv("table.csv").head(3).to_dict("list")
        return {"rows": rows, "values": model.predict(pd.DataFrame(rows)).tolist()}
    rows = np.random.default_rng(0).random((3, model.n_features_in_))
    found = {"rows": rows.tolist(), "values": model.predict(rows).tolist()}
    if run.data.params.get("model") in ("gp", "auto"):
        found["stds"] = model.predict(rows, return_std=True)[1].tolist()
    return found


def answers(scratch):
    expected = {"sweeps": SWEEPS + LAST_SERIES, "runs": {}, "exports": {}, "reports": {}}
    expected["versions"] = {name: version for (_, name), version in VERSIONS.items()}
    for each in mlflow.search_runs(search_all_experiments=True, output_format="list"):
        facts = {"name": each.info.run_name, "params": each.data.params, "metrics": each.data.metrics}
        has_model = each.info.status == "FINISHED" and "mlflow.parentRunId" not in each.data.tags
        expected["runs"][each.info.run_id] = facts | (predictions(each) if has_model else {})
    for arguments in EXPORTS:
        run(f"export {arguments} out={scratch}/calls.csv force=true")
        expected["exports"][arguments] = Path(scratch, "calls.csv").read_text()
    for name in REPORTS:
        run(f"report name={name} only=tables out={scratch}/{name}")
        expected["reports"][name] = {
            path.stem: path.read_text() for path in Path(scratch, name).glob("*.csv")
        }
    return expected


def without_local_traces(folder):
    """As if it had been written elsewhere. The new path has the old one's length, since pickles hold it."""
    elsewhere = "/stored/".ljust(len(folder), "x")
    with closing(sqlite3.connect("mlflow.db", isolation_level=None)) as link:
        link.execute("DELETE FROM tags WHERE key = 'metaeval.writer'")
        for table, column in (
            ("runs", "artifact_uri"),
            ("experiments", "artifact_location"),
            ("logged_models", "artifact_location"),
            ("tags", "value"),
        ):
            link.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", [folder, elsewhere])
        link.execute("VACUUM")
        link.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    for path in Path().rglob("*"):
        if path.is_file() and not path.name.startswith("mlflow.db"):
            content = path.read_bytes().replace(folder.encode(), elsewhere.encode())
            content = re.sub(rb'metaeval-hydra @ [^"]*', b"metaeval-hydra @ file:///installed", content)
            for installed in (sys.prefix, sys.base_prefix, str(Path(metaeval_hydra.__file__).parents[1])):
                content = content.replace(installed.encode() + b"/", b"/installed/")  # in tracebacks
            path.write_bytes(content)


def anonymous(member):
    member.uname = member.gname = ""
    return None if member.name.endswith(("-wal", "-shm", "__pycache__")) else member


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as scratch:
        os.chdir(folder)
        run_figures.MAX_PICTURED = 0  # to keep the archive small
        store_everything()
        Path("expected.json").write_text(json.dumps(answers(scratch)))
        without_local_traces(folder)
        with tarfile.open(target, "x:xz") as archive:
            for path in sorted(Path().iterdir()):
                archive.add(path, filter=anonymous)
