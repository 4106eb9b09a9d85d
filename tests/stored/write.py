"""Writes format-N.tar.xz: one run of each kind of logged model, and a simulator's calls.

Run it once for each new format, and keep the older archives: later releases must open them all.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

from metaeval_hydra.surrogates.stored import FORMAT

FILES = {
    "solve.py": "def f(x, kind): return (x - 0.3) ** 2 + (kind == 'b')\n",
    "p.yaml": "function: solve.py:f\ninputs: {x: [0, 1], kind: {levels: [a, b]}}\ntarget: y\n",
}
COMMANDS = [
    "-m model=dt,svr,gp,rbf,auto,mean,linear,exact n_samples=12",
    "model=rf model.estimator.n_estimators=3 n_samples=12",
    "model=rbf optimiser=csa_cma benchmark=booth budget=26",
    "-m name=mine benchmark=user/function benchmark.file=p.yaml model=gp,exact n_samples=8",
    "recommend name=table data=table.csv target=y low=coarse models=[gp]",
]


def without_local_traces(folder):
    """As if it had been written in /stored."""
    with closing(sqlite3.connect("mlflow.db", isolation_level=None)) as link:
        for table, column in (("runs", "artifact_uri"), ("experiments", "artifact_location")):
            link.execute(f"UPDATE {table} SET {column} = replace({column}, ?, '/stored')", [folder])
        link.execute("DELETE FROM tags WHERE key = 'metaeval.writer'")
        link.execute("VACUUM")


def predictions():
    import mlflow

    expected = {}
    for run in mlflow.search_runs(search_all_experiments=True, output_format="list"):
        model = mlflow.sklearn.load_model(f"runs:/{run.info.run_id}/model")
        if run.data.params.get("command") == "recommend":
            rows = pd.read_csv("table.csv").head(3).to_dict("list")
        else:
            rows = np.random.default_rng(0).random((3, model.n_features_in_)).tolist()
        values = model.predict(pd.DataFrame(rows)).tolist()
        expected[run.info.run_id] = {"rows": rows, "values": values, "metrics": run.data.metrics}
    return expected


if __name__ == "__main__":
    target = Path(__file__).resolve().with_name(f"format-{FORMAT}.tar.xz")
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, text in FILES.items():
            Path(name).write_text(text)
        x, z = np.random.default_rng(0).random((2, 30))
        kind = np.resize(["a", "b"], 30)
        y = np.sin(9 * x) + z + (kind == "b")
        pd.DataFrame({"x": x, "z": z, "kind": kind, "coarse": y - z**2, "y": y}).to_csv(
            "table.csv", index=False
        )
        for command in COMMANDS:
            subprocess.run([sys.executable, "-B", "-m", "metaeval_hydra", *command.split()], check=True)
        Path("expected.json").write_text(json.dumps(predictions()))
        without_local_traces(folder)
        with closing(sqlite3.connect("mlflow.db")) as link:
            link.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with tarfile.open(target, "x:xz") as archive:
            for name in ("mlflow.db", "mlruns", "p.calls", "expected.json", *FILES):
                archive.add(name)
