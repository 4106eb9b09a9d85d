import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from metaeval_hydra import recommend
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.tables import read_table

OWN_MODEL = """
from sklearn.neighbors import KNeighborsRegressor

class Near(KNeighborsRegressor):
    pass
"""
LOAD = """
import sys, metaeval_hydra.advice
assert "mlflow" not in sys.modules
import mlflow, pandas as pd
table = pd.read_parquet("table.parquet")
runs = mlflow.search_runs(experiment_names=["metaeval"]).set_index("params.model")
assert set(runs.index) == {"gp", "near", "linear", "mean"}
assert set(runs["params.command"]) == {"recommend"} and set(runs["params.target"]) == {"=1+1"}
assert runs["metrics.rank"]["gp"] == 1 and runs["metrics.r2"]["gp"] > 0.99
for name, flavour in (("near", mlflow.pyfunc), ("gp", mlflow.sklearn), ("gp", mlflow.pyfunc)):
    model = flavour.load_model(f"runs:/{runs.run_id[name]}/model")
    assert abs(model.predict(table.iloc[:, :3]) - table["=1+1"]).max() < 0.01
"""


def table():
    rng = np.random.default_rng(0)
    force, length, metal = rng.uniform(10, 20, 40), rng.random(40), rng.choice(["<i>steel", "=tin"], 40)
    result = (force - 14) ** 2 / 25 + length + (metal == "=tin")
    return pd.DataFrame({"Force, peak (kN)": force, "Länge": length, "<b>": metal, "=1+1": result})


def python(folder, *arguments):
    environment = {key: value for key, value in os.environ.items() if key != "MLFLOW_TRACKING_URI"}
    environment |= {"MLFLOW_DISABLE_TELEMETRY": "true"}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_command_writes_its_files_and_tracks_each_model(tmp_path):
    table().to_csv(tmp_path / "Größe [2].csv", sep=";", decimal=",")
    table().to_parquet(tmp_path / "table.parquet")
    out = tmp_path / "my advice"
    for folder in (out, tmp_path / "conf" / "model"):
        folder.mkdir(parents=True)
    (tmp_path / "conf/model/near.yaml").write_text("estimator: {_target_: own.Near, n_neighbors: 1}")
    (tmp_path / "own.py").write_text(OWN_MODEL)
    for name in ("ranking.csv", "mine.txt"):
        (out / name).write_text("old")
    options = (
        "data=Größe [2].csv",
        "target==1+1",
        "models=[gp,near]",
        "--config-dir",
        "conf",
        "out=my advice",
    )
    printed = python(tmp_path, "-m", "metaeval_hydra", "recommend", *options)

    assert "Inputs: Force, peak (kN), Länge, <b>." in printed
    assert "Trust gp" in printed
    assert (out / "mine.txt").read_text() == "old"
    assert pd.read_csv(out / "ranking.csv").model[0] == "gp"
    first = read_table(out / "suggestions.csv").iloc[0]
    assert (first["Force, peak (kN)"], first["<b>"]) == (pytest.approx(14, abs=0.1), "<i>steel")
    html = (out / "report.html").read_text(encoding="utf-8")
    assert html.count("data:image/png") == 8
    assert "&lt;b&gt;" in html
    assert not any(text in html for text in ("<b>", "<i>", "http://", "https://"))

    (tmp_path / "own.py").unlink()  # the run carries it
    shutil.rmtree(tmp_path / "__pycache__", ignore_errors=True)
    python(tmp_path, "-c", LOAD)


def test_a_users_model_is_composed_as_in_a_sweep(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "config.yaml").write_text("defaults: [missing]")  # another program's
    (tmp_path / "model/few trees.yaml").write_text(
        "defaults: [rf, _self_]\nestimator:\n  n_estimators: 7\n  random_state: ${seed}"
    )
    (tmp_path / "model/svr.yaml").write_text("estimator: {_target_: sklearn.svm.NuSVR}")
    models = recommend(table(), "=1+1", models=["few trees", "svr"], config_dir=tmp_path, seed=3).models
    forest, machine = (models[name].surrogate.model for name in ("few trees", "svr"))
    assert (forest.n_estimators, forest.random_state, type(machine).__name__) == (7, 3, "NuSVR")


def test_a_refused_table_leaves_no_store_and_a_refused_store_keeps_the_advice(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    table().to_csv("table.csv", index=False)
    cli("recommend", "data=table.csv", "target=drag", status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]
    (tmp_path / "mlflow.db").write_text("not a database")
    ended = cli("recommend", "data=table.csv", "target==1+1", "models=[rbf]", status=2)
    assert "Cannot open the MLflow store" in ended.err and (tmp_path / "advice/suggestions.csv").exists()


def test_help_needs_no_heavy_imports(tmp_path):
    script = (
        "import sys; from metaeval_hydra.cli.recommend import main; main(['--help']);"
        "assert not {'numpy', 'pandas'} & set(sys.modules)"
    )
    assert "failed_value" in python(tmp_path, "-c", script)


def test_out_never_replaces_the_table(tmp_path):
    table().to_csv(tmp_path / "suggestions.csv")
    with pytest.raises(InputError, match="overwrite your table"):
        recommend(tmp_path / "suggestions.csv", "=1+1", out=tmp_path)
    with pytest.raises(InputError, match="not a writable folder"):
        recommend(table(), "=1+1", out=tmp_path / "suggestions.csv" / "advice")
