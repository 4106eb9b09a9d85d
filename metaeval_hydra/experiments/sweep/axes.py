"""Overrides as the axes of a grid."""

import math
from dataclasses import dataclass
from typing import Any

from hydra.core.override_parser.types import Override, QuotedString, RangeSweep

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.experiments.catalogue import GROUPS
from metaeval_hydra.experiments.composer import Composer

MAX_RUNS = 1_000_000


@dataclass(frozen=True)
class Axis:
    key: str
    arguments: list[str]  # one override for each value
    values: list[Any]
    is_plain: bool  # it sets its key to scalars, and does nothing else

    def only(self, indices: list[int]) -> Axis:
        return Axis(
            self.key, [self.arguments[i] for i in indices], [self.values[i] for i in indices], self.is_plain
        )

    def shared_with(self, other: Axis) -> Axis:
        return self.only([index for index, value in enumerate(self.values) if value in other.values])


def read_axes(composer: Composer, arguments: list[str]) -> list[Axis]:
    """As in Hydra, the last override of a key holds."""
    overrides = {each.get_key_element(): each for each in map(composer.parse, arguments)}
    check_size(math.prod(map(_count, overrides.values())))
    axes = {name: axis_of(override) for name, override in overrides.items()}
    for name, axis in axes.items():
        for value in axis.values if name in GROUPS else ():
            composer.check_option(name, value)
    return list(axes.values())


def axis_of(override: Override) -> Axis:
    key, name = override.key_or_group, override.get_key_element()
    if override.is_sweep_override():
        if not override.is_discrete_sweep():
            raise InputError(f"Cannot sweep {override.input_line}. Use a list, range() or glob().")
        sweep: Any = override.value()
        if getattr(sweep, "shuffle", False):
            sweep.shuffle = False  # the order of runs is ours to choose
        values = [_unquoted(value) for value in override.sweep_iterator()]
        arguments = [f"{name}={text}" for text in override.sweep_string_iterator()]
        if not values:
            raise InputError(f"{override.input_line} matches nothing.")
    else:
        values, arguments = [override.value()], [str(override.input_line)]
    is_scalar = all(value is None or isinstance(value, str | int | float) for value in values)
    return Axis(key, arguments, values, is_scalar and override.package is None and not override.is_delete())


def _unquoted(value: Any) -> Any:
    return value.text if isinstance(value, QuotedString) else value


def _count(override: Override) -> int:
    """Without expanding a range."""
    if not override.is_sweep_override() or not override.is_discrete_sweep():
        return 1
    sweep: Any = override.value()
    if isinstance(sweep, RangeSweep):
        span: Any = sweep
        size = (span.stop - span.start) / span.step if span.step else math.nan
        if not math.isfinite(size):
            raise InputError(
                f"{override.input_line} never ends. Give it finite ends, and a step that is not 0."
            )
        return max(1, math.ceil(size))
    return max(1, len(list(override.sweep_iterator())))


def check_size(count: int) -> None:
    if count > MAX_RUNS:
        raise InputError(
            f"This grid has {count:,} runs, and the limit is {MAX_RUNS:,}. Split it, or narrow it."
        )
