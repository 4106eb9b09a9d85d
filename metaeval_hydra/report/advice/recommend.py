"""`recommend`: from a table to advice, and to its files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from metaeval_hydra.advice.dataset import make_dataset
from metaeval_hydra.advice.pipeline import Progress, advise
from metaeval_hydra.advice.request import load, make_request
from metaeval_hydra.advice.result import Advice
from metaeval_hydra.core.errors import whole
from metaeval_hydra.core.seeds import MAX_SEED
from metaeval_hydra.core.threads import one_thread
from metaeval_hydra.experiments.candidates import make_candidates
from metaeval_hydra.report.advice.files import check_folder, write_advice

MAX_SUGGESTIONS = 100


def recommend(
    data: pd.DataFrame | str | Path,
    target: str | None = None,
    *,
    inputs: Sequence[str] | None = None,
    maximise: bool | None = None,
    bounds: Mapping[str, Any] | None = None,
    limits: Mapping[str, Any] | None = None,
    problem: str | Path | None = None,
    failed_value: float | str | None = None,
    low: str | None = None,
    group: str | None = None,
    models: Any = None,
    config_dir: str | Path | None = None,
    n_suggestions: int = 5,
    sheet: str | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    progress: Progress | None = None,
) -> Advice:
    """Rank models on a table of results, and suggest the next points to simulate.

    `bounds` and `limits` are written as in a problem file: `{"height": [0.1, 0.5]}` and
    `{"deflection": {"max": 50}}`. `models` holds names or scikit-learn regressors. Files are written only to
    `out`. `progress` is told the name of each model as its turn starts.
    """
    count, seed = whole("n_suggestions", n_suggestions, 1, MAX_SUGGESTIONS), whole("seed", seed, 0, MAX_SEED)
    if out is not None:
        check_folder(Path(out), data)
    frame = load(data, sheet)
    given = {"target": target, "inputs": inputs, "maximise": maximise, "bounds": bounds, "limits": limits}
    request = make_request(frame, problem, given | {"failed_value": failed_value, "low": low, "group": group})
    candidates = make_candidates(models, config_dir, seed)
    notes: list[str] = []
    with one_thread():
        dataset = make_dataset(frame, request, notes)
        advice = advise(dataset, candidates, count, seed, notes, progress)
        if out is not None:
            write_advice(advice, Path(out))
    return advice
