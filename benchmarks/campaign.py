"""How busy a campaign keeps its places, and what its store costs beside Optuna's SQLite storage.

It takes about two minutes. Name parts to run only those: places store imports.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from harness import METAEVAL, command_seconds, show, timed

from metaeval_hydra import Campaign

INPUTS = {f"x{k}": [0.0, 1.0] for k in range(6)}
SLEEPER = """import json, os, random, time
x, began = json.load(open("input.json")), time.time()
time.sleep(random.uniform(1, 4))
print(began, time.time(), file=open(os.environ["METAEVAL_PROBLEM_FOLDER"] + "/times.log", "a"))
print(sum((value - 0.3) ** 2 for value in x.values()))
"""


def places(folder):
    """Calls of 1 to 4 s, timed by the calls themselves, from the first start to the last end."""
    (folder / "sleep.py").write_text(SLEEPER)
    (folder / "p.yaml").write_text(f"command: [python, -S, sleep.py]\ninputs: {INPUTS}\nparallel: 4")
    command_seconds([*METAEVAL, "optimise", "problem=p.yaml", "budget=60"], folder)
    starts, ends = np.loadtxt(folder / "times.log").T
    most = max(((starts <= moment) & (moment < ends)).sum() for moment in starts)
    yield {"parallel": 4, "mean running": (ends - starts).sum() / (ends.max() - starts.min()), "most": most}


def store(folder):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    kinds = {name: optuna.distributions.FloatDistribution(0, 1) for name in INPUTS}
    for count in (1000, 10_000):
        table = pd.DataFrame(np.random.default_rng(0).random((count, 7)), columns=[*INPUTS, "y"])
        Campaign(INPUTS, "y", storage=folder / str(count)).add(table)
        study = optuna.create_study(storage=(uri := f"sqlite:///{folder}/{count}.db"), study_name="s")
        for row in table.to_dict("records"):
            study.add_trial(optuna.trial.create_trial(value=row.pop("y"), params=row, distributions=kinds))
        ours = timed(lambda count=count: Campaign(INPUTS, "y", storage=folder / str(count)).table)[0]
        theirs = timed(lambda uri=uri: optuna.load_study(study_name="s", storage=uri).trials)[0]
        yield {"reopening so many calls": count, "our s": ours, "Optuna's s": theirs, "ratio": theirs / ours}


def imports(folder):
    lines = "from metaeval_hydra import Campaign", "import optuna"
    ours, theirs = (min(command_seconds([sys.executable, "-c", x], folder) for _ in range(3)) for x in lines)
    yield {"importing": "Campaign", "our s": ours, "Optuna's s": theirs, "ratio": theirs / ours}


if __name__ == "__main__":
    for part in (places, store, imports):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                show(list(part(Path(scratch))), part.__name__)
