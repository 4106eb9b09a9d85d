"""Hydra adds any key that it is given with `+`, or that a preset holds. One that nothing reads is a mistake."""

import difflib
import re
from dataclasses import fields

from metaeval_hydra.core.errors import unknown
from metaeval_hydra.experiments.catalogue import GROUPS, Config, flattened
from metaeval_hydra.experiments.composer import Composer
from metaeval_hydra.experiments.sweep.axes import Axis
from metaeval_hydra.experiments.sweep.controls import Controls
from metaeval_hydra.experiments.sweep.job import SIZES

_OPTIONS = (*GROUPS, *SIZES, *(field.name for field in fields(Controls)), "paper", "further_grids")
_OF_A_MODEL = (
    "model.estimator",
    "model.search_space",
)  # the other parts' classes refuse what they do not take


def check_every_key_is_read(composer: Composer, axes: list[Axis]) -> None:
    """A file may hold keys of the user's own, such as a description, unless they look like misspellings."""
    first = [axis.arguments[0] for axis in axes]
    config = composer.compose(first)
    settings = [
        key for key in flattened(config.get("model") or {}, "model") if key.startswith("model.estimator.")
    ]
    unread = [(key, list(_OPTIONS)) for key in config if key not in (*_OPTIONS, "choices")]
    unread += [(key, settings) for key in _model_keys(config) if key not in _OF_A_MODEL]
    for key, valid in unread:
        is_typed = any(f"{axis.key}.".startswith(f"{key}.") for axis in axes)
        is_like = difflib.get_close_matches(key.replace("model.", "model.estimator."), valid, cutoff=0.85)
        if (is_typed or is_like) and not _is_interpolated(key, composer, axes):
            raise unknown("option", key, valid)


def _model_keys(config: Config) -> list[str]:
    return [f"model.{key}" for key in config.get("model") or {}]


def _is_interpolated(key: str, composer: Composer, axes: list[Axis]) -> bool:
    """Whether another setting takes its value from this one, under any of the options that are swept."""
    first = [axis.arguments[0] for axis in axes]
    variants = [first] + [
        [*first[:place], word, *first[place + 1 :]]
        for place, axis in enumerate(axes)
        for word in axis.arguments[1:]
        if axis.key in GROUPS or "${" in word
    ]
    pattern = rf"\$\{{[^}}]*\b{re.escape(key.rpartition('.')[2])}\b"
    return any(re.search(pattern, repr(composer.compose(variant))) for variant in variants)
