"""The cells of a sweep. Each equals Hydra's composition, though few are composed.

Composing takes 30 ms. But an option that stays in its own group is the same beside any other, and a plain
value only replaces one leaf. So each such option is composed once, and only the rest for every combination.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hydra.types import RunMode

from metaeval_hydra.experiments.catalogue import PARTS, Config, replaced
from metaeval_hydra.experiments.composer import Composer, interpolated
from metaeval_hydra.experiments.sweep.axes import Axis, check_size, read_axes
from metaeval_hydra.experiments.sweep.unread import check_every_key_is_read


@dataclass(frozen=True)
class Cell:
    config: Config
    swept: dict[str, Any]


class Grid:
    """The command line's overrides on top of a preset's `hydra.sweeper.params`."""

    def __init__(self, composer: Composer, arguments: list[str]) -> None:
        self.composer = composer
        given = read_axes(self.composer, arguments)
        self.blocks: list[list[Axis]] = []
        self.is_sweep = False  # even without -m
        self.has_further_grids = False
        self.launcher = ""  # the class of Hydra's launcher
        presets = [axis for axis in given if axis.key == "experiment"]
        for chosen in _product(presets):
            self._add_blocks(
                [axis.only([chosen[axis.key]]) if axis.key in chosen else axis for axis in given]
            )
        check_size(len(self))
        for block in self.blocks:
            check_every_key_is_read(composer, block)
        keys = [axis.key for block in self.blocks for axis in block if len(axis.values) > 1]
        self.swept = list(dict.fromkeys(keys + [axis.key for axis in presets if len(axis.values) > 1]))

    def _add_blocks(self, given: list[Axis]) -> None:
        # As in Hydra, the preset's grid is read before the swept values are known.
        early = [axis for axis in given if axis.key == "experiment" or axis.key.startswith("hydra")]
        preset = self.composer.hydra_config([axis.arguments[0] for axis in early or given])
        main = read_axes(self.composer, _arguments(preset.hydra.sweeper.get("params")))
        self.is_sweep |= bool(main) or preset.hydra.mode == RunMode.MULTIRUN
        self.launcher = preset.hydra.launcher._target_
        self.blocks.append(_overlaid(main, given))
        for extra in preset.get("further_grids") or []:
            own = {axis.key: axis for axis in read_axes(self.composer, _arguments(extra))}
            narrowed = [own.pop(axis.key).shared_with(axis) if axis.key in own else axis for axis in given]
            if all(axis.values for axis in narrowed):
                self.has_further_grids = True
                self.blocks.append(_overlaid(main, [*own.values(), *narrowed]))

    def __len__(self) -> int:
        return sum(math.prod(len(axis.values) for axis in block) for block in self.blocks)

    def __iter__(self) -> Iterator[Cell]:
        for block in self.blocks:
            yield from self._cells(block)

    def _cells(self, axes: list[Axis]) -> Iterator[Cell]:
        def compose(chosen: dict[str, int]) -> Config:
            return self.composer.compose([axis.arguments[chosen.get(axis.key, 0)] for axis in axes])

        swept = [axis for axis in axes if len(axis.values) > 1]
        groups = [axis for axis in swept if self._is_own_group(axis)]
        leaves = [axis for axis in swept if self._is_leaf(axis, axes, compose({}))]
        for outer in _product([axis for axis in swept if axis not in groups + leaves]):
            base = compose(outer)
            variants = {
                axis.key: [compose(outer | {axis.key: index}) for index in range(len(axis.values))]
                for axis in groups
            }
            # A defaults list may choose one group's option by another's.
            is_separable = all(
                _differs_only_in(key, config, base) for key in variants for config in variants[key]
            )
            for chosen in _product(groups):
                config = base if is_separable else compose(outer | chosen)
                for key, index in chosen.items() if is_separable else ():
                    choice = variants[key][index]
                    config = replaced(config | {key: choice[key]}, f"choices.{key}", choice["choices"][key])
                for indices in _product(leaves):
                    cell, where = config, outer | chosen | indices
                    for axis in leaves:
                        cell = replaced(cell, axis.key, axis.values[where[axis.key]])
                    labels = {a.key: a.values[where.get(a.key, 0)] for a in axes if a.key in self.swept}
                    yield Cell(interpolated(cell), labels)

    def _is_own_group(self, axis: Axis) -> bool:
        is_part = axis.key in PARTS and axis.is_plain
        return is_part and all(self.composer.stays_in_its_group(axis.key, name) for name in axis.values)

    def _is_leaf(self, axis: Axis, axes: list[Axis], base: Config) -> bool:
        if not axis.is_plain or self.composer.is_group(axis.key) or "???" in axis.values:
            return False
        others = (other.key for other in axes if other is not axis and not self.composer.is_group(other.key))
        if any(f"{axis.key}.".startswith(f"{key}.") or key.startswith(f"{axis.key}.") for key in others):
            return False
        node: Any = base
        for name in axis.key.split("."):
            if not isinstance(node, dict) or name not in node:
                return False
            node = node[name]
        return True


def _product(axes: list[Axis]) -> Iterator[dict[str, int]]:
    for indices in itertools.product(*(range(len(axis.values)) for axis in axes)):
        yield {axis.key: index for axis, index in zip(axes, indices, strict=True)}


def _differs_only_in(key: str, config: Config, base: Config) -> bool:
    same_name = replaced(config, f"choices.{key}", base["choices"][key])
    return same_name | {key: base[key]} == base


def _arguments(params: Any) -> list[str]:
    return [f"{key}={value}" for key, value in (params or {}).items()]


def _overlaid(lower: list[Axis], upper: list[Axis]) -> list[Axis]:
    return list({axis.arguments[0].partition("=")[0]: axis for axis in lower + upper}.values())
