"""A saved view for the MLflow UI, which by default opens on language models and shows no metric."""

import json

_METRICS = [f"metrics.`{name}`" for name in ("r2", "delta_x", "delta_f", "f_best")]
_NAME = "attributes.`Run Name`"
_STATE = {
    "selectedColumns": _METRICS,
    "columnOrder": [_NAME, *_METRICS],
    # A narrower column cuts off the exponent, so that 2.9e-9 reads as 2.9.
    "columnWidths": dict.fromkeys(_METRICS, 200) | {_NAME: 320},
}

EXPERIMENT_TAGS = {
    "mlflow.experimentKind": "custom_model_development",
    "mlflow.sharedViewState.results": json.dumps(
        {"name": "Results", "createdAt": 0, "state": json.dumps(_STATE)}
    ),
}


def path(experiment: str) -> str:
    return f"#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey=results"
