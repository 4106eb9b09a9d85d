"""The models to compare."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from metaeval_hydra.advice.assessment import CONTROLS
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.experiments.catalogue import option
from metaeval_hydra.experiments.composer import Composer
from metaeval_hydra.experiments.config import build_model, checked_model

DEFAULTS = ("auto", "gp", "rbf", "svr", "rf", "dt")


def make_candidates(models: Any, config_dir: str | Path | None, seed: int) -> dict[str, Any]:
    """From names, regressors, or a mapping of label to either. The controls are always added."""
    composer = None if config_dir is None else Composer(config_dir, own_first=True)

    def made(model: Any) -> Any:
        if not isinstance(model, str):
            return checked_model(model)
        if model == "exact":
            raise InputError(
                "The exact model is the true function, which a table lacks. Choose another model."
            )
        return build_model(composer.option("model", model, seed=seed) if composer else option("model", model))

    if models is None:
        models = DEFAULTS
    labelled = dict(models) if isinstance(models, Mapping) else _labelled(models)
    if not labelled:
        raise InputError("models is empty. Name at least one, or leave it out.")
    labelled |= {name: name for name in CONTROLS if name not in labelled}
    return {str(label): made(model) for label, model in labelled.items()}


def _labelled(models: Any) -> dict[str, Any]:
    is_one = isinstance(models, str) or hasattr(models, "fit") or not isinstance(models, Iterable)
    labelled: dict[str, Any] = {}
    for model in [models] if is_one else models:
        label = model.strip() if isinstance(model, str) else type(model).__name__
        if isinstance(model, str):
            labelled[label] = label
        else:
            labelled[f"{label} {len(labelled) + 1}" if label in labelled else label] = model
    return labelled
