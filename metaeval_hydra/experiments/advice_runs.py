"""Each model of a piece of advice as a run to track."""

import json
from typing import Any

from metaeval_hydra.advice.comparison import Comparison
from metaeval_hydra.advice.pipeline import Advice, model_key
from metaeval_hydra.simulators.usercode import module_sources
from metaeval_hydra.tracking.record import NOTE, Record, model_files


def records(advice: Advice, table: str) -> list[Record]:
    """`table` is the name of the user's file."""
    return [record for comparison in advice.comparisons for record in _of_target(advice, table, comparison)]


def _of_target(advice: Advice, table: str, comparison: Comparison) -> list[Record]:
    measured = comparison.ranking.table.set_index("model").astype(float).to_dict("index")
    for place, metrics in enumerate(measured.values(), 1):
        metrics["rank"] = place
    if comparison.coarse:
        measured[comparison.coarse.name] = comparison.coarse.metrics
    return [_record(advice, table, comparison, name, metrics) for name, metrics in measured.items()]


def _record(
    advice: Advice, table: str, comparison: Comparison, name: str, metrics: dict[str, float]
) -> Record:
    data = comparison.data
    model, space = advice.models[model_key(data, data.target.output, name)], data.history.task.space
    request, estimator = data.request, model.surrogate.model
    params = {
        "command": "recommend",
        "model": name,
        "data": table,
        "target": data.target.output,
        "inputs": json.dumps(space.names, ensure_ascii=False),
        "maximise": data.target.maximise,
        "limits": ", ".join(map(str, request.limits)) or None,
        "low": request.low,
        "group": request.group,
        "failed_value": request.failed_value,
        "n_samples": len(data.done),
        "dims": len(space.columns),
        "seed": advice.seed,
    } | {f"model.{key}": value for key, value in estimator.get_params(deep=False).items() if key != "coarse"}
    modules = _modules(estimator)
    return Record(
        f"{name} · {table} · {data.target.output}",
        {key: value for key, value in params.items() if value is not None},
        metrics,
        model_files(model, module_sources(modules), modules),
        {NOTE: comparison.verdict},
        seconds=sum(each.seconds for each in comparison.assessments if each.name == name),
    )


def _modules(estimator: Any) -> list[str]:
    """Where the classes and functions in a model are defined, also inside a pipeline."""
    parts = [estimator, *estimator.get_params(deep=True).values()]
    return sorted({module for part in parts if isinstance(module := getattr(part, "__module__", None), str)})
