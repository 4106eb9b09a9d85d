"""From a table to advice: read, assess, rank, suggest."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from metaeval_hydra.advice.assessment import CONTROLS, Assessment, Repeats, assess, repeated_folds
from metaeval_hydra.advice.batch import Batch, fill_space, search_points
from metaeval_hydra.advice.coarse import coarse_candidates, judge_coarse
from metaeval_hydra.advice.dataset import Dataset
from metaeval_hydra.advice.forecast import make_forecast
from metaeval_hydra.advice.ranking import rank
from metaeval_hydra.advice.region import Region
from metaeval_hydra.advice.result import Advice, Workings
from metaeval_hydra.advice.suggestions import limit_notes, suggestion_notes, suggestion_table
from metaeval_hydra.advice.verdict import verdict
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.seeds import stream
from metaeval_hydra.surrogates import ByColumns, Surrogate

type Progress = Callable[[str], object]


def advise(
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
    in_units = surrogate.in_units(data.space, data.request.maximise)
    low = data.request.low if surrogate.co else None
    return ByColumns(in_units, [asdict(each) for each in data.space.inputs], low)
