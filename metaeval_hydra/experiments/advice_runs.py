"""Each model of a piece of advice as a run to track."""

import json
from typing import Any

from metaeval_hydra.advice.result import Advice
from metaeval_hydra.simulators.usercode import module_sources
from metaeval_hydra.tracking.record import NOTE, Record, model_files


def records(advice: Advice, table: str) -> list[Record]:
    """`table` is the name of the user's file."""
    workings = advice.workings
    measured = advice.ranking.set_index("model").astype(float).to_dict("index")
    for place, metrics in enumerate(measured.values(), 1):
        metrics["rank"] = place
    if workings.coarse:
        measured[workings.coarse.name] = workings.coarse.metrics
    seconds = {each.name: each.seconds for each in workings.assessments}
    return [
        _record(advice, table, name, metrics, seconds.get(name, 0.0)) for name, metrics in measured.items()
    ]


def _record(advice: Advice, table: str, name: str, metrics: dict[str, float], seconds: float) -> Record:
    data, model = advice.workings.region.data, advice.models[name]
    request, estimator = data.request, model.surrogate.model
    params = {
        "command": "recommend",
        "model": name,
        "data": table,
        "target": request.target,
        "inputs": json.dumps(data.space.names, ensure_ascii=False),
        "maximise": request.maximise,
        "limits": ", ".join(map(str, request.limits)) or None,
        "low": request.low,
        "group": request.group,
        "failed_value": request.failed_value,
        "n_samples": len(data.y),
        "dims": len(data.space.columns),
        "seed": advice.workings.seed,
    } | {f"model.{key}": value for key, value in estimator.get_params(deep=False).items() if key != "coarse"}
    modules = _modules(estimator)
    return Record(
        f"{name} · {table} · {request.target}",
        {key: value for key, value in params.items() if value is not None},
        metrics,
        model_files(model, module_sources(modules), modules),
        {NOTE: advice.verdict},
        seconds=seconds,
    )


def _modules(estimator: Any) -> list[str]:
    """Where the classes and functions in a model are defined, also inside a pipeline."""
    parts = [estimator, *estimator.get_params(deep=True).values()]
    return sorted({module for part in parts if isinstance(module := getattr(part, "__module__", None), str)})
