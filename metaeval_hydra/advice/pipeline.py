"""From a table to advice: read, assess, rank, suggest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from metaeval_hydra.advice.assessment import Assessment, Repeats, assess, repeated_folds
from metaeval_hydra.advice.batch import Batch, fill_space, search_points
from metaeval_hydra.advice.candidates import CONTROLS, make_candidates
from metaeval_hydra.advice.coarse import coarse_candidates, judge_coarse
from metaeval_hydra.advice.dataset import Dataset, make_dataset
from metaeval_hydra.advice.files import check_folder, write_advice
from metaeval_hydra.advice.forecast import make_forecast
from metaeval_hydra.advice.ranking import rank
from metaeval_hydra.advice.region import Region
from metaeval_hydra.advice.request import load, make_request
from metaeval_hydra.advice.result import Advice, Workings
from metaeval_hydra.advice.suggestions import limit_notes, suggestion_notes, suggestion_table
from metaeval_hydra.advice.verdict import verdict
from metaeval_hydra.config import MAX_SEED
from metaeval_hydra.errors import InputError, whole
from metaeval_hydra.seeds import stream
from metaeval_hydra.surrogates import ByColumns, Surrogate
from metaeval_hydra.threads import one_thread

MAX_SUGGESTIONS = 100

Progress = Callable[[str], object]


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
        advice = _advise(dataset, candidates, count, seed, notes, progress)
        if out is not None:
            write_advice(advice, Path(out))
    return advice


def _advise(
    data: Dataset,
    candidates: dict[str, Any],
    count: int,
    seed: int,
    notes: list[str],
    progress: Progress | None,
) -> Advice:
    entrants = candidates | coarse_candidates(data)
    region, repeats = Region(data), repeated_folds(data.groups, seed)
    assessed = _assess_all(entrants, region, repeats, seed, notes, progress)
    ranking = rank(list(assessed.values()), data, stream(seed, "bootstrap"))
    ordered = [assessed[name] for name in ranking.table["model"]]
    trusted = ordered[: ranking.table["beats_chance"].sum()]

    batch = Batch(region, stream(seed, "suggestions"))
    forecast = make_forecast(trusted, data) if trusted else None
    purposes = search_points(batch, forecast, trusted, count) if forecast else fill_space(batch, count)
    notes += limit_notes(region, repeats[0]) + suggestion_notes(batch, forecast, count)

    sentences, coarse = [verdict(ranking, data)], None
    surrogates = {each.name: each.surrogate for each in ordered}
    if data.request.low:
        name = next(each.name for each in ordered if each.name in candidates and each.name != "mean")
        coarse = judge_coarse(name, candidates[name], data, stream(seed, "coarse"))
        sentences.append(coarse.verdict)
        surrogates[coarse.name] = coarse.surrogate
    return Advice(
        " ".join(sentences),
        ranking.winner,
        ranking.table,
        suggestion_table(batch, purposes, forecast),
        notes,
        {name: _by_columns(surrogate, data) for name, surrogate in surrogates.items()},
        Workings(region, ordered, repeats[0], forecast, batch.points, coarse, seed),
    )


def _assess_all(
    models: dict[str, Any],
    region: Region,
    repeats: Repeats,
    seed: int,
    notes: list[str],
    progress: Progress | None,
) -> dict[str, Assessment]:
    assessed, failures = {}, []
    for name, model in models.items():
        if progress:
            progress(name)
        try:
            assessed[name] = assess(name, model, region, repeats, seed)
        except Exception as error:  # a user's regressor may raise anything
            failures.append(f"The model {name} failed, so it is not ranked. {type(error).__name__}: {error}")
            continue
        if assessed[name].is_flat and name not in CONTROLS and region.data.y.std() > 0:
            notes.append(f"The model {name} is flat, so its optimum is not offered.")
    if failures and set(assessed) <= set(CONTROLS):
        raise InputError(f"{failures[0]}\nChange its settings, or choose other models.")
    notes += failures
    return assessed


def _by_columns(surrogate: Surrogate, data: Dataset) -> ByColumns:
    in_units = surrogate.in_units(data.space.bounds, data.request.maximise)
    low = data.request.low if surrogate.co else None
    return ByColumns(in_units, [asdict(each) for each in data.space.inputs], low)
