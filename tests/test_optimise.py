"""`metaeval optimise`, with real processes where it matters."""

import json
import signal
import subprocess
import sys

import mlflow
import numpy as np
import pandas as pd
import pytest
from support import METAEVAL, is_gone, kill_with_children, runs, wait_for

from metaeval_hydra import Campaign

# It notes when each call starts and ends. From the fourth on, a call waits while the file `.hold` exists.
SCRIPT = """
home=$METAEVAL_PROBLEM_FOLDER
echo $$ $(cat input.json) >> $home/started.log
[ $(wc -l < $home/started.log) -gt 3 ] && while [ -e $home/.hold ]; do sleep 0.02; done
awk -F '[:,}]' '{ printf "{\\"drag\\": %.17g, \\"lift\\": %.17g}",
    ($2 - 0.3) ^ 2 + $4, $2 + $4 }' input.json > output.json
cat input.json >> $home/ended.log; echo >> $home/ended.log
"""
PROBLEM = """
command: [sh, solve.sh]
inputs: {span: [0, 1], skin: {low: 0, high: 1, step: 0.25}}
rules: [skin <= 2 * span]
target: drag
limits: {lift: {min: 0.4}}
parallel: 2
"""
# The campaign without the command line's imports, so that it starts quickly enough to be killed many times.
BARE = "from metaeval_hydra.campaign.simulation import Simulation; Simulation('wing.yaml').campaign(14, 0, [], None)"


@pytest.fixture
def wing(folder):
    (folder / "solve.sh").write_text(SCRIPT)
    (folder / "wing.yaml").write_text(PROBLEM)
    return folder


def logged(folder, name):
    return (folder / f"{name}.log").read_text().splitlines() if (folder / f"{name}.log").exists() else []


def start(*words):
    def with_interrupts():  # a shell ignores them for a job in the background
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    return subprocess.Popen(
        words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, preexec_fn=with_interrupts
    )


def test_it_ends_with_the_best_design_and_fills_one_run(wing, cli):
    assert "12 of the budget" in cli("optimise", "problem=wing.yaml", "budget=12", "dry_run=true").out
    assert not (wing / "wing.calls").exists()
    ended = cli("optimise", "problem=wing.yaml", "budget=12")
    best = Campaign.from_file("wing.yaml").best
    assert f"span = {best.inputs['span']:.12g}" in ended.out and best.outputs["drag"] < 0.012
    assert "running" in ended.err and "left" in ended.err and "best" in ended.err
    (wing / "wing.yaml").write_text(PROBLEM.replace("0.4", "0.5").replace("[0, 1]", "[0, 2]"))
    cli("optimise", "problem=wing.yaml", "budget=13", "seed=3")
    assert "is spent" in cli("optimise", "problem=wing.yaml", "budget=5").out
    points = [json.loads(line) for line in logged(wing, "ended") if line]
    assert len(logged(wing, "started")) == 13 and all(each["skin"] <= 2 * each["span"] for each in points)

    (run,) = runs()
    best = Campaign.from_file("wing.yaml").best
    assert (run.info.status, run.data.metrics["cost"]) == ("FINISHED", 13) and best.outputs["lift"] >= 0.5
    assert run.data.metrics["f_best"] == run.data.metrics["best_f"] == best.outputs["drag"]
    assert len(mlflow.MlflowClient().get_metric_history(run.info.run_id, "best_f")) > 8
    model = mlflow.sklearn.load_model(f"runs:/{run.info.run_id}/model")
    assert model.predict(pd.DataFrame({"skin": [0.25], "span": [0.5]})) == pytest.approx([0.29], abs=0.02)


def test_a_second_target_keeps_the_calls_and_gives_a_front(wing, cli):
    cli("optimise", "problem=wing.yaml", "budget=6")
    (wing / "wing.yaml").write_text(PROBLEM.replace("target: drag", "target: [drag, lift]\nmaximise: [lift]"))
    assert "The front has" in cli("optimise", "problem=wing.yaml", "budget=10").out
    cli("export", "problem=wing.yaml", "out=calls.csv")
    table = pd.read_csv("calls.csv")
    good = table[table["lift"] >= 0.4]
    beaten = [((good["drag"] < row.drag) & (good["lift"] >= row.lift)).any() for row in good.itertuples()]
    assert len(logged(wing, "started")) == 10 and table["on_front"][good.index].tolist() == [
        not b for b in beaten
    ]
    volumes = [
        m.value for m in mlflow.MlflowClient().get_metric_history(runs()[0].info.run_id, "hypervolume")
    ]
    assert volumes == sorted(volumes) and volumes[-1] > volumes[0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("problem=wing.yaml", "budget=60"),
        ("problem=wing.yaml budget=many", "budget must be"),
        ("problem=wing.yaml budget=9 changed=new", "Did you mean 'anew'"),
        ("problem=wing.yaml budget=9 warm_start=none.csv", "no file"),
        ("problem=none.yaml budget=9", "none.yaml"),
    ],
)
def test_mistakes_are_refused_before_any_call(wing, cli, words, message):
    assert message in cli("optimise", *words.split(), status=2).err and not logged(wing, "started")


def test_the_first_interrupt_waits_and_the_second_ends_the_calls(wing, cli):
    optimise = ["optimise", "problem=wing.yaml", "budget=10"]
    as_a_run = ["benchmark=user/command", "benchmark.file=wing.yaml", "optimiser=adaptive", "budget=10"]
    for words, interrupts, started, stored in ((optimise, 1, 5, 5), (as_a_run, 1, 7, 7), (optimise, 2, 9, 7)):
        (wing / ".hold").touch()
        with start(*METAEVAL, *words) as process:
            try:
                wait_for(lambda started=started: len(logged(wing, "started")) == started)
                process.send_signal(signal.SIGINT)
                assert any(b"Waiting" in line for line in process.stderr)
                process.send_signal(signal.SIGINT) if interrupts == 2 else (wing / ".hold").unlink()
                assert process.wait(60) == 130
            finally:
                kill_with_children(process)
        assert (len(logged(wing, "started")), len(Campaign.from_file("wing.yaml").table)) == (started, stored)
    wait_for(lambda: all(is_gone(int(line.split()[0])) for line in logged(wing, "started")), 10)
    (wing / ".hold").unlink()
    cli(*optimise)
    assert len(logged(wing, "started")) == 12 and Campaign.from_file("wing.yaml").history.done.sum() == 10


def test_kills_and_two_commands_lose_nothing_and_keep_to_the_budget(wing):
    rng, stored = np.random.default_rng(0), []
    for _ in range(2):
        count = len(logged(wing, "started")) + rng.integers(1, 5)
        with start(sys.executable, "-c", BARE) as process:
            wait_for(lambda count=count: len(logged(wing, "started")) >= count)
            process.kill()
        now = Campaign.from_file("wing.yaml").table.to_numpy().tolist()
        assert all(row in now for row in stored)
        stored = now
    before = len(logged(wing, "started"))
    with start(sys.executable, "-c", BARE) as first, start(sys.executable, "-c", BARE) as second:
        assert (first.wait(90), second.wait(90)) == (0, 0)
    campaign = Campaign.from_file("wing.yaml")
    assert len(campaign.table.drop_duplicates()) == campaign.cost == 14
    # One that had ended unheard is collected.
    assert 0 <= 14 - len(stored) - (len(logged(wing, "started")) - before) <= 2
