"""Sweeps with real processes, and things that go wrong in them."""

import errno
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest
from support import (
    METAEVAL,
    add_model,
    answers,
    finished,
    free_port,
    is_gone,
    kill_with_children,
    results,
    runs,
    started,
    wait_for,
)

BIN = Path(sys.executable).parent
# The run with mode 1 says where it is, and then waits until it may go on.
STALL = (
    "while self.mode == 1 and not os.path.exists({0!r} + '/go'): "
    "pathlib.Path({0!r}, 'stalled', str(os.getpid())).touch(); time.sleep(0.05)"
)


def stalling_grid(folder, name):
    (folder / "stalled").mkdir()
    return ["-m", *add_model(folder, name, STALL.format(str(folder))), "model.estimator.mode=0,1,2"]


def stalled(folder):
    return int(wait_for(lambda: list((folder / "stalled").iterdir()))[0].name)


def assert_complete(cells, uri=None):
    assert Counter(run.data.params["model.estimator.mode"] for run in finished(uri=uri)) == Counter(cells)
    assert "RUNNING" not in {run.info.status for run in runs(uri=uri)}


def test_failures_are_stored_listed_and_retried(folder, cli):
    faults = "[int, lambda: 1 / 0, lambda: os.kill(os.getpid(), 9), lambda: time.sleep(999)]"
    chosen = add_model(folder, "faulty", f"os.path.exists('mended') or {faults}[self.mode]()")
    grid = ["-m", *chosen, "model.estimator.mode=range(4)", "time_limit=2"]
    ended = cli(*grid, status=1)
    reasons = ["ZeroDivisionError", "killed by SIGKILL", "time limit of 2 s"]
    errors = " ".join(run.data.tags["error"] for run in runs() if run.info.status == "FAILED")
    assert all(reason in ended.err and reason in errors for reason in reasons)
    assert cli("report", "only=tables").out.startswith("Runs: 1 finished, 3 failed")
    (folder / "mended").touch()
    assert "3 new, 1 already finished" in cli(*grid).out
    assert_complete("0123")


@pytest.mark.parametrize("kind", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_sweep_loses_nothing_and_leaves_no_process(folder, cli, kind):
    grid = stalling_grid(folder, f"stalling{kind.value}")
    with started([*METAEVAL, *grid, "workers=2"]) as parent:
        stalled(folder)
        wait_for(lambda: len(finished()) == 2)
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.send_signal(kind)
        assert parent.wait(20) != 0
        wait_for(lambda: all(is_gone(child.pid) for child in children), 10)
    (folder / "go").touch()
    assert "1 new, 2 already finished" in cli(*grid).out
    assert_complete("012")


def test_a_full_disk_stops_the_sweep_and_leaves_no_run_open(folder, cli, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("metaeval_hydra.tracking.artifacts.write_files", full)
        assert "No space left" in cli("model=mean", status=2).err
    cli("model=mean")
    assert sorted(run.info.status for run in runs()) == ["FINISHED", "KILLED"]


def test_sweeps_started_at_once_in_an_empty_folder_make_each_run_once(tmp_path):
    words = [[*METAEVAL, "-m", "model=mean", "workers=1", f"seed=range({count})"] for count in (30, 30, 33)]
    processes = [subprocess.Popen(each, cwd=tmp_path, stdout=subprocess.PIPE, text=True) for each in words]
    rows = [process.communicate()[0].split("mean")[1].split()[0] for process in processes]
    assert rows == ["30", "30", "33"] and [process.returncode for process in processes] == [0] * 3
    assert len(runs(uri=f"sqlite:///{tmp_path}/mlflow.db")) == 33


@pytest.mark.parametrize("launcher", ["basic", "joblib", "submitit_local"])
def test_hydras_launchers_give_the_same_runs_in_one_store(folder, cli, launcher):
    grid = ["-m", "model=gp", "seed=0,1" if launcher == "basic" else "seed=0"]
    words = [*METAEVAL, *grid, "hydra/sweeper=basic", f"hydra/launcher={launcher}", "hydra.job.chdir=true"]
    ended = subprocess.run(words, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    assert len(list(folder.rglob("mlflow.db"))) == 1
    theirs = results(finished(), "seed")
    assert "0 new" in cli(*grid).out
    cli(*grid, "name=ours")
    assert theirs == results(finished("ours"), "seed")


def test_dask_gives_the_same_numbers_and_survives_a_lost_worker(folder, cli, tmp_path):
    port, grid = free_port(), stalling_grid(folder, "remote")
    address, elsewhere = f"tcp://127.0.0.1:{port}", tmp_path / "elsewhere"  # where the user's module is not
    elsewhere.mkdir()
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [BIN / "dask", "worker", address, "--nthreads", "1", "--no-nanny", *quiet]
    with (
        started([BIN / "dask", "scheduler", "--port", str(port), *quiet], elsewhere),
        started(worker, elsewhere) as first,
    ):
        wait_for(lambda: answers(port))
        with started([*METAEVAL, *grid, f"workers={address}"]) as sweep:
            stuck = stalled(folder)
            first.kill()
            wait_for(lambda: is_gone(stuck), 10)
            (folder / "go").touch()
            with started(worker, elsewhere):
                assert sweep.wait(90) == 0
    assert_complete("012")
    cli(*grid, "name=local")
    assert results(finished(), "model.estimator.mode") == results(finished("local"), "model.estimator.mode")


def test_a_tracking_server_that_stops(folder, cli, tmp_path, monkeypatch):
    import mlflow

    port, grid, home = free_port(), stalling_grid(folder, "served"), tmp_path / "server"
    home.mkdir()
    (folder / "mlflow.db").rename(home / "mlflow.db")
    uri = f"http://127.0.0.1:{port}"
    server = [BIN / "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    server += ["--backend-store-uri", "sqlite:///mlflow.db"]
    with started(server, home, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false") as first:
        wait_for(lambda: answers(port))
        with started(
            [*METAEVAL, *grid, "workers=2"], MLFLOW_TRACKING_URI=uri, MLFLOW_HTTP_REQUEST_MAX_RETRIES="0"
        ) as sweep:
            stalled(folder)
            wait_for(lambda: len(finished(uri=uri)) == 2)
            kill_with_children(first)
            (folder / "go").touch()
            assert sweep.wait(60) == 2
    with started(server, home, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"):
        wait_for(lambda: answers(port))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        assert "1 new, 2 already finished" in cli(*grid).out
        assert_complete("012", uri)
        assert mlflow.sklearn.load_model(f"runs:/{finished()[0].info.run_id}/model").predict(
            [[0, 0]]
        ).shape == (1,)
    assert len(list(home.rglob("artifacts/model/model.pkl"))) == 3 and not (folder / "mlruns").exists()
