"""What a tuned run logs: its trials as nested runs, the chosen values, and two figures."""

import numpy as np
import yaml

from metaeval_hydra.experiments.catalogue import Config
from metaeval_hydra.experiments.tuning.study import Study, Trial
from metaeval_hydra.report import style
from metaeval_hydra.tracking.record import ERROR, Record


def add_study(record: Record, study: Study, model: Config) -> None:
    chosen = study.best.settings
    record.params |= {f"tuned.{name}": value for name, value in chosen.items()}
    record.children = [_nested(number, trial) for number, trial in enumerate(study.trials)]
    reusable = model | {"estimator": _with_settings(model["estimator"], chosen)}
    record.files["tuning/model.yaml"] = yaml.safe_dump(reusable, sort_keys=False).encode()
    record.files["tuning/history.png"] = _history(study)
    record.files["tuning/importance.png"] = _importance(study)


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


def _history(study: Study) -> bytes:
    figure, ((axes,),) = style.new_figure(panel=(5, 3))
    figure.set_layout_engine(None)  # laying it out takes as long as drawing it
    figure.subplots_adjust(0.15, 0.14, 0.97, 0.97)
    states, scores = np.array([t.state for t in study.trials]), np.array([t.score for t in study.trials])
    numbers = np.arange(len(scores))
    axes.plot(
        numbers[states == "complete"], scores[states == "complete"], "o", color=style.BLUE, label="complete"
    )
    axes.plot(numbers[states == "pruned"], scores[states == "pruned"], "x", color="#888888", label="pruned")
    best = np.fmin.accumulate(np.where(states == "complete", scores, np.nan))
    axes.step(numbers, best, where="post", color=style.RED, label="best so far")
    axes.set(xlabel="trial (0 has the model's own settings)", ylabel=study.score_name)
    axes.legend(loc="upper right", frameon=True)
    return style.rendered(figure)


def _importance(study: Study) -> bytes:
    figure, ((axes,),) = style.new_figure(panel=(5, 0.6 + 0.3 * len(study.space)))
    shares = study.importances()
    axes.barh(list(shares)[::-1], list(shares.values())[::-1], color=style.BLUE)
    axes.set(xlabel="importance (PED-ANOVA)" if shares else "too few complete trials to tell")
    return style.rendered(figure)
