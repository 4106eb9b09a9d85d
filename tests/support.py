"""Real processes, and what they left in the store."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
METAEVAL = [sys.executable, "-m", "metaeval_hydra"]


def runs(name="metaeval", uri=None):
    import mlflow

    client = mlflow.MlflowClient(uri)
    return client.search_runs([client.get_experiment_by_name(name).experiment_id])


def finished(name="metaeval", uri=None):
    return [run for run in runs(name, uri) if run.info.status == "FINISHED"]


def results(found, *keys):
    """Metrics other than times, by some params."""
    return {
        tuple(run.data.params[key] for key in keys): {
            k: v for k, v in run.data.metrics.items() if "seconds" not in k
        }
        for run in found
    }


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def kill_with_children(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


@contextlib.contextmanager
def started(words, cwd=None, **environment):
    with subprocess.Popen(
        words,
        cwd=cwd,
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        # A suite that was started in the background ignores Ctrl-C, and so would its children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                kill_with_children(process)


def add_model(folder, name, fit_body, settings=""):
    """A user's model: the mean of y, after `fit_body` has run. Returns the arguments that choose it."""
    (folder / f"{name}.py").write_text(
        "import os, pathlib, signal, time\nimport numpy as np\nfrom sklearn.base import BaseEstimator\n"
        "class Model(BaseEstimator):\n"
        "    def __init__(self, mode=0): self.mode = mode\n"
        f"    def fit(self, X, y):\n        {fit_body}\n        self.mean_ = y.mean()\n        return self\n"
        "    def predict(self, X): return self.mean_ + X[:, 0] ** 2\n"
    )
    (folder / "my_conf/model").mkdir(parents=True, exist_ok=True)
    (folder / f"my_conf/model/{name}.yaml").write_text(
        f"estimator: {{_target_: {name}.Model, mode: 0}}\n{settings}"
    )
    return ["--config-dir", "my_conf", f"model={name}"]
