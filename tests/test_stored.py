"""What released versions stored must open whole."""

import json
import tarfile

import mlflow
import pandas as pd
import pytest
from support import ROOT

from metaeval_hydra import make_benchmark
from metaeval_hydra.surrogates.stored import FORMAT
from metaeval_hydra.tables import read_table


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_an_earlier_store_opens(version, folder, cli):
    with tarfile.open(ROOT / f"tests/stored/format-{version}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    expected = json.loads((folder / "expected.json").read_text())
    assert len(expected) >= 15
    for run_id, run in expected.items():
        assert mlflow.get_run(run_id).data.metrics == run["metrics"]
        for flavour in (mlflow.sklearn, mlflow.pyfunc):
            predicted = flavour.load_model(f"runs:/{run_id}/model").predict(pd.DataFrame(run["rows"]))
            assert predicted == pytest.approx(run["values"], rel=1e-4)
    assert cli("report", "only=tables").out.startswith("Runs: 10 finished")

    cli("export", "problem=p.yaml", "out=calls.csv")
    calls = read_table("calls.csv")
    assert len(calls) >= 9 and calls["y"].tolist() == pytest.approx(
        (calls["x"] - 0.3) ** 2 + (calls["kind"] == "b")
    )
    problem = make_benchmark("user/function", file="p.yaml")
    problem(problem.space.encode(calls))
    assert len(list(problem.ledger.calls("high"))) == len(calls)  # none was made again
