"""The models to compare."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from metaeval_hydra import catalogue
from metaeval_hydra.config import build_model, checked_model
from metaeval_hydra.errors import InputError, one_of

DEFAULTS = ("auto", "gp", "rbf", "svr", "rf", "dt")
CONTROLS = ("linear", "mean")


def make_candidates(models: Any, config_dir: str | Path | None) -> dict[str, Any]:
    """From names, regressors, or a mapping of label to either. The controls are always added."""
    folders = [] if config_dir is None else [Path(config_dir)]
    if folders and not folders[0].is_dir():
        raise InputError(f"There is no folder {config_dir}. It should hold model/NAME.yaml.")
    if models is None:
        models = DEFAULTS
    labelled = dict(models) if isinstance(models, Mapping) else _labelled(models)
    if not labelled:
        raise InputError("models is empty. Name at least one, or leave it out.")
    labelled |= {name: name for name in CONTROLS if name not in labelled}
    return {
        str(label): build_model(model_node(model, folders))
        if isinstance(model, str)
        else checked_model(model)
        for label, model in labelled.items()
    }


def model_node(name: str, folders: list[Path]) -> catalogue.Config:
    if name == "exact":
        raise InputError("The exact model is the true function, which a table lacks. Choose another model.")
    one_of("model", name, catalogue.options("model", *folders))
    for path in (folder / "model" / f"{name}.yaml" for folder in folders):
        if path.is_file():
            try:
                node: Any = OmegaConf.to_container(OmegaConf.load(path), resolve=True)
            except Exception as error:
                raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
            return node
    return catalogue.option("model", name)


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
