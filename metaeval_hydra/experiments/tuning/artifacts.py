"""What a tuned run logs: its trials as nested runs, and the chosen values."""

import yaml

from metaeval_hydra.experiments.catalogue import Config
from metaeval_hydra.experiments.tuning.study import Study, Trial
from metaeval_hydra.tracking.record import ERROR, Record


def add_study(record: Record, study: Study, config: Config) -> None:
    """`config` is the run's, as it is stored."""
    chosen, model = study.best.settings, config["model"]
    record.params |= {f"tuned.{name}": value for name, value in chosen.items()}
    record.children = [_nested(number, trial) for number, trial in enumerate(study.trials)]
    base = {} if "_target_" in model["estimator"] else {"defaults": [config["choices"]["model"], "_self_"]}
    reusable = base | model | {"estimator": _with_settings(model["estimator"], chosen)}
    record.files["tuning/model.yaml"] = yaml.safe_dump(reusable, sort_keys=False).encode()


def _with_settings(node: Config, settings: Config) -> Config:
    """scikit-learn names an inner estimator's setting outer__inner."""
    for name, value in settings.items():
        outer, _, inner = name.partition("__")
        if not inner and isinstance(value, str | int | float | list | None):
            node = node | {name: value}
        elif inner and isinstance(node.get(outer), dict):
            node = node | {outer: _with_settings(node[outer], {inner: value})}
        elif inner:  # a pipeline's step
            steps = [
                [key, _with_settings(step, {inner: value}) if key == outer else step]
                for key, step in node["steps"]
            ]
            node = node | {"steps": steps}
    return node


def _nested(number: int, trial: Trial) -> Record:
    tags = {"metaeval.trial": trial.state} | ({"capped": "true"} if trial.capped else {})
    tags |= {ERROR: trial.error} if trial.error else {}
    status = {"complete": "FINISHED", "pruned": "KILLED"}.get(trial.state, "FAILED")
    params = {f"trial.{name}": value for name, value in trial.settings.items()}
    name = f"trial {number}" if trial.state == "complete" else f"trial {number} ({trial.state})"
    return Record(
        name,
        params,
        {"trial_score": trial.score},
        tags=tags,
        status=status,
        started=trial.started,
        seconds=trial.seconds,
    )
