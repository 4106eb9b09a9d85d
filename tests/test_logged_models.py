"""A run's surrogate, as a user loads, registers and serves it."""

import pickle
import re
from pathlib import Path

import cloudpickle
import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.pyfunc.scoring_server import infer_and_parse_data
from mlflow.utils.virtualenv import _get_python_env
from support import finished

from metaeval_hydra import surrogates
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.inputs import Input
from metaeval_hydra.core.space import Space

SPACE = Space(
    (Input("h", 1, 4), Input("b", 10, 50), Input("t", 2, 2), Input("kind", levels=("steel", "alu", "ti")))
)
ROWS = pd.DataFrame({"h": [2.0, 3.0], "b": [20.0, 15.0], "t": 2, "kind": ["alu", "ti"]})
NUMBERS = np.array([[2, 20, 0, 1, 0], [3, 15, 0, 0, 1.0]])
WEIGHTS = np.array([5, 0.1, 0, 7, 11])


def plane(space=SPACE, co=False):
    U = space.draw(40, np.random.default_rng(0))
    y = space.from_unit(U) @ WEIGHTS[: space.dims]
    X = np.column_stack([U, y]) if co else U
    return pickle.loads(
        pickle.dumps(surrogates.Surrogate(surrogates.Linear(), co=co).fit(X, y).in_units(space, False))
    )


@pytest.mark.parametrize(
    "X",
    [
        ROWS,
        ROWS[["kind", "b", "h"]].assign(remark="ok"),
        ROWS.to_dict("list"),
        ROWS.to_numpy(),
        ROWS.to_numpy().tolist(),
        NUMBERS,
        NUMBERS.astype(int).tolist(),
        pd.DataFrame(NUMBERS),
        pd.DataFrame(NUMBERS, columns=SPACE.columns).iloc[:, ::-1],
    ],
)
def test_columns_go_by_name_and_levels_by_their_text(X):
    assert plane().predict(X) == pytest.approx(NUMBERS @ WEIGHTS)


def test_a_co_surrogate_takes_the_last_other_column_as_its_low_fidelity():
    assert plane(co=True).predict(ROWS.assign(coarse=[1.0, 2.0]).iloc[:, ::-1]) == pytest.approx([1, 2])


def test_other_names_are_refused_unless_ours_are_only_numbers():
    with pytest.raises(InputError, match="'h' is missing"):
        plane().predict(ROWS.rename(columns={"h": "height"}))
    with pytest.raises(InputError, match="'brass' is not a level"):
        plane().predict(ROWS.assign(kind="brass"))
    box = plane(Space.box([[0, 9], [0, 9]]))
    assert box.predict(pd.DataFrame({"x0": [1], "x1": [2]})) == pytest.approx([5.2])
    assert box.predict(pd.DataFrame({"x2": [2], "x1": [1]})) == pytest.approx([5.2])


def test_a_small_sweeps_model_is_listed_registered_and_served(folder, cli):
    Path("solve.py").write_text("def f(h, ribs, kind): return 5 * h + ribs + 7 * (kind == 'alu')")
    inputs = "{h: [1, 4], ribs: {low: 1, high: 5, integer: true}, kind: {levels: [steel, alu]}}"
    Path("p.yaml").write_text(f"function: solve.py:f\ninputs: {inputs}")
    cli("benchmark=user/function", "benchmark.file=p.yaml", "model=linear", "n_samples=12")
    (run,) = finished()
    (listed,) = mlflow.search_logged_models([run.info.experiment_id], output_format="list")
    assert [each.model_id for each in mlflow.get_run(run.info.run_id).outputs.model_outputs] == [
        listed.model_id
    ]
    mlflow.register_model(listed.model_uri, "beam")
    served = mlflow.pyfunc.load_model("models:/beam/1")
    schema = served.metadata.get_input_schema()
    assert schema.input_names() == ["h", "ribs", "kind"]
    request = {"dataframe_records": [{"kind": "alu", "ribs": 3, "h": 2}]}
    assert served.predict(infer_and_parse_data(request, schema)) == pytest.approx([20])

    uri = f"runs:/{run.info.run_id}/model"
    assert mlflow.pyfunc.load_model(uri).predict(np.array([[2.0, 3, 1]])) == pytest.approx([20])
    environment = _get_python_env(Path(mlflow.artifacts.download_artifacts(uri, dst_path=folder / "copy")))
    assert "-r requirements.txt" in environment.dependencies


@pytest.mark.parametrize("name", ["Kriging", "Auto", "Multiquadric", "RandomForest"])
def test_a_users_subclass_is_stored_as_arrays(name):
    class Mine(getattr(surrogates, name)):
        pass

    X = np.random.default_rng(0).random((12, 2))
    model = Mine().fit(X, X.sum(1))
    model.remark = "kept"
    stored = cloudpickle.dumps(model)
    assert b"<lambda>" not in stored and b"sklearn.tree" not in stored
    copy = pickle.loads(stored)
    assert copy.remark == "kept" and copy.predict(X / 2).tolist() == model.predict(X / 2).tolist()


def test_nothing_stored_names_one_of_our_classes_or_modules(folder, cli):
    cli("-m", "model=exact,gp,auto,rf,svr", "n_samples=8", "workers=1")
    cli("model=dt", "tune=r2", "tune.trials=2", "n_samples=10")
    names = rb"metaeval_hydra\.|Kriging|RandomForest|DecisionTree|SupportVectors|LatinHypercube|Surrogate"
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert len(files) > 50 and not [path.name for path in files if re.search(names, path.read_bytes())]

    (tuned,) = folder.rglob("tuning/model.yaml")
    (folder / "mine/model").mkdir(parents=True)
    tuned.copy(folder / "mine/model/tuned.yaml")
    assert "1 new" in cli("--config-dir", "mine", "model=tuned", "dry_run=true").out
