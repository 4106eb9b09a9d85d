"""Calls on Dask, with a real scheduler and workers, and on Slurm.

Slurm's programs are stand-ins that run a job here. METAEVAL_TEST_SLURM=1 sends the jobs to the real Slurm on the
PATH instead, whose nodes must see pytest's temporary folder.
"""

import contextlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import answers, free_port, is_gone, started, wait_for

from metaeval_hydra import Campaign
from metaeval_hydra.campaign import attempts
from metaeval_hydra.campaign.simulation import Simulation
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.simulators import clusters

# A call notes its process, and waits while the file `.hold-X` exists.
SOLVER = """
home=$METAEVAL_PROBLEM_FOLDER
[ -e used ] && exit 9; touch used
echo $1 $$ $SLURM_JOB_NAME >> $home/calls.log
[ $1 = 1.0 ] && exit 3
[ $1 = 0.0 ] && kill $$
while [ -e $home/.hold-$1 ]; do sleep 0.05; done
echo $1
"""
PROBLEM = "command: [sh, solve.sh, '{{ x }}']\ninputs: {x: [0, 1]}\nparallel: 2\nslurm: {time: 5}\n"
STAND_INS = {
    "sbatch": r"""
        grep -q -- --partition=none $1 && { echo "invalid partition specified" >&2; exit 1; }
        export SLURM_JOB_ID=$$ SLURM_JOB_NAME=$(sed -n 's/^#SBATCH --job-name=//p' $1)
        log=$(sed -n "s/%j/$$/; s/^#SBATCH --output=//p" $1) job=$(dirname $0)/jobs/$SLURM_JOB_NAME
        echo RUNNING > $job
        setsid sh -c 'echo $$ > $1.pid; bash -c "$0" && echo COMPLETED > $1 || echo FAILED > $1' \
            "$(cat $1)" $job > $log 2>&1 &
        echo Submitted batch job $$""",
    "squeue": "cd $(dirname $0)/jobs; for job in $(ls | grep -v pid); do echo $job $(cat $job); done",
    "scancel": "job=$(dirname $0)/jobs/${1#--name=}; kill -- -$(cat $job.pid); echo CANCELLED > $job",
    "srun": "",
}
QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
DASK = Path(sys.executable).parent / "dask"


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    port, elsewhere = free_port(), tmp_path_factory.mktemp("cluster")
    address = f"tcp://127.0.0.1:{port}"
    worker = [DASK, "worker", address, "--nthreads", "2", "--no-nanny", *QUIET]
    with (
        started([DASK, "scheduler", "--port", str(port), *QUIET], elsewhere),
        started(worker, elsewhere) as first,
        started(worker, elsewhere) as second,
    ):
        wait_for(lambda: answers(port))
        yield address, {first.pid: first, second.pid: second}


@pytest.fixture
def wing(folder, tmp_path, monkeypatch):
    (folder / "solve.sh").write_text(SOLVER)
    (folder / "wing.yaml").write_text(PROBLEM)
    monkeypatch.setattr(clusters, "QUEUE_INTERVAL", 0.5)
    if not os.environ.get("METAEVAL_TEST_SLURM"):
        (tmp_path / "bin/jobs").mkdir(parents=True)
        for name, script in STAND_INS.items():
            (tmp_path / "bin" / name).write_text(f"#!/bin/bash\n{script}\n")
            (tmp_path / "bin" / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    yield folder
    for hold in folder.glob(".hold-*"):
        hold.unlink()


@pytest.fixture(params=["dask", "slurm"])
def workers(request):
    return request.getfixturevalue("scheduler")[0] if request.param == "dask" else "slurm"


def calls(wing):
    file = wing / "calls.log"
    return [line.split() for line in file.read_text().splitlines()] if file.exists() else []


def values(workers, *xs):
    problem = Simulation("wing.yaml", cluster=workers)
    with contextlib.closing(problem.cluster) if workers else contextlib.nullcontext():
        return problem(np.array(xs)[:, None]).tolist()


def test_jobs_outlive_the_driver_and_are_paid_for_once(wing, workers):
    for x in (0.25, 0.5):
        (wing / f".hold-{x}").touch()
    program = "from metaeval_hydra.campaign.simulation import Simulation as S; "
    with started(
        [sys.executable, "-c", f"{program}S('wing.yaml', cluster={workers!r})([[0.25], [0.5]])"]
    ) as driver:
        wait_for(lambda: len(calls(wing)) == 2)
        driver.kill()
    (wing / ".hold-0.25").unlink()
    wait_for((wing / "wing.calls/series-1/call-0001/metaeval-result.json").exists)
    assert Simulation("wing.yaml", cluster=workers).recover() == [
        "Calls that ended meanwhile, and were collected: 1."
    ]
    with ThreadPoolExecutor() as threads:
        resumed = threads.submit(values, workers, 0.25, 0.5, 1.0)
        wait_for(lambda: resumed.done() or len(Campaign.from_file("wing.yaml").table) == 2)
        (wing / ".hold-0.5").unlink()
    assert resumed.result()[:2] == [0.25, 0.5] and sorted(x for x, *_ in calls(wing)) == [
        "0.25",
        "0.5",
        "1.0",
    ]
    assert "status 3" in Campaign.from_file("wing.yaml").calls[2].error


def test_a_lost_job_is_made_again_and_is_no_failure(wing, workers, request):
    (wing / ".hold-0.5").touch()
    with ThreadPoolExecutor() as threads:
        result = threads.submit(values, workers, 0.5)
        _, solver, *job = wait_for(lambda: calls(wing))[0]
        try:
            if workers == "slurm":
                subprocess.run(["scancel", f"--name={job[0]}"], check=True)
            else:
                ours = request.getfixturevalue("scheduler")[1]
                next(ours[p.pid] for p in psutil.Process(int(solver)).parents() if p.pid in ours).kill()
            wait_for(lambda: is_gone(int(solver)) and len(calls(wing)) == 2)
        finally:
            (wing / ".hold-0.5").unlink()
    assert result.result() == [0.5] and Campaign.from_file("wing.yaml").cost == 1


def test_a_job_that_is_always_lost_stops_the_campaign_and_stays_pending(wing, scheduler):
    with pytest.raises(InputError, match="lost 4 times"):
        values(scheduler[0], 0.0)
    assert len(calls(wing)) == attempts.MAX_LOSSES and len(Campaign.from_file("wing.yaml").pending) == 1


def test_a_job_ends_once_it_is_given_up(wing, workers):
    (wing / ".hold-0.5").touch()
    problem = Simulation("wing.yaml", cluster=workers)
    with contextlib.closing(problem.cluster), ThreadPoolExecutor() as threads:
        result = threads.submit(problem, [0.5])
        solver = int(wait_for(lambda: calls(wing))[0][1])
        problem._attempts.leave(cancel=True)
        wait_for(lambda: is_gone(solver) and result.done())
    assert len(calls(wing)) == len(Campaign.from_file("wing.yaml").pending) == 1


def test_a_function_is_optimised_on_dask(wing, scheduler, cli):
    (wing / "f.py").write_text("import os\ndef f(x): return {'y': x, 'parent': os.getppid()}")
    (wing / "wing.yaml").write_text("function: f.py:f\ninputs: {x: [0, 1]}\ntarget: y\nparallel: 2")
    assert "2 at a time" in cli("optimise", "problem=wing.yaml", "budget=2", f"workers={scheduler[0]}").out
    table = Campaign.from_file("wing.yaml").table
    assert len(table) == 2 and set(table["parent"]) <= scheduler[1].keys()
    assert not list(wing.glob("wing.calls/*/call-*"))


def test_a_campaign_sends_its_function_to_the_cluster(wing, scheduler):
    with pytest.raises(InputError, match="storage"):
        Campaign({"x": [0, 1]}, "y").optimise(lambda x: x, 2, workers=scheduler[0])
    campaign = Campaign({"x": [0, 1]}, "y", storage="own.calls")
    best = campaign.optimise(lambda x: {"y": x, "parent": os.getppid()}, 2, 2, scheduler[0])
    assert best.outputs["parent"] in scheduler[1] and len(campaign.table) == 2
    assert not list(wing.glob("own.calls/*/call-*"))


@pytest.mark.parametrize(
    ("workers", "slurm", "message"),
    [
        ("many", "{}", "workers must be"),
        ("slurm", "{job-name: mine}", "cannot set job_name"),
        ("slurm", "{partition: none}", "invalid partition"),
    ],
)
def test_mistakes(wing, cli, workers, slurm, message):
    (wing / "wing.yaml").write_text(PROBLEM.replace("{time: 5}", slurm))
    assert message in cli("optimise", "problem=wing.yaml", "budget=3", f"workers={workers}", status=2).err
    assert not calls(wing) and Campaign.from_file("wing.yaml").table.empty
