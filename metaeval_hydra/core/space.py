"""The inputs and the rules between them.

A point has three forms: values by name; a row of X, which has columns of numbers in the user's units; and a
row of U, which maps each column's bounds to -1 and 1. Optimisers and models see U.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.inputs import Input, level_text
from metaeval_hydra.core.repair import projected
from metaeval_hydra.core.rules import Rule
from metaeval_hydra.core.seeds import stream

MAX_DIMS = 200


@dataclass(frozen=True)
class Space:
    """A `table` below is a DataFrame, or a dict of name to values."""

    inputs: tuple[Input, ...]
    rules: tuple[Rule, ...] = ()

    @classmethod
    def box(cls, bounds: ArrayLike) -> Self:
        """Real inputs named x1, x2, ..."""
        pairs = np.asarray(bounds, dtype=float).tolist()
        return cls(tuple(Input(f"x{k}", low, high) for k, (low, high) in enumerate(pairs, 1)))

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.inputs]

    @cached_property
    def columns(self) -> list[str]:
        return [column for each in self.inputs for column in each.columns]

    @property
    def dims(self) -> int:
        return len(self.columns)

    @cached_property
    def blocks(self) -> list[tuple[Input, slice]]:
        """Each input with its columns."""
        edges = np.cumsum([0, *(len(each.columns) for each in self.inputs)]).tolist()
        return [(each, slice(*ends)) for each, ends in zip(self.inputs, pairwise(edges), strict=True)]

    @cached_property
    def bounds(self) -> np.ndarray:
        return np.array([pair for each in self.inputs for pair in each.bounds], dtype=float).reshape(-1, 2)

    @cached_property
    def logarithmic(self) -> list[int]:
        """The columns that are searched by their logarithm."""
        return [columns.start for each, columns in self.blocks if each.log and each.columns]

    @cached_property
    def continuous(self) -> np.ndarray:
        """A mask of the columns."""
        return np.array([not each.is_discrete for each in self.inputs for _ in each.columns], dtype=bool)

    @property
    def count(self) -> float:
        """How many points it holds, the rules aside."""
        return math.prod(float(each.count) for each in self.inputs)

    def by_name(self) -> Self:
        """The same space in an order that does not depend on how the user wrote it."""
        inputs = sorted(self.inputs, key=lambda each: (len(each.name), each.name))
        ordered = (replace(each, levels=tuple(sorted(each.levels, key=level_text))) for each in inputs)
        return type(self)(tuple(ordered), tuple(sorted(self.rules, key=lambda rule: rule.text)))

    def encode(self, table: Any) -> np.ndarray:
        """X from values."""
        return np.hstack([each.encode(table[each.name]) for each in self.inputs])

    def decode(self, X: np.ndarray) -> dict[str, np.ndarray]:
        """From X to the nearest values that each input can take."""
        return {each.name: each.decode(X[:, columns]) for each, columns in self.blocks}

    def point(self, x: np.ndarray) -> dict[str, Any]:
        """One row of X as a plain mapping of name to value."""
        return {name: values.tolist()[0] for name, values in self.decode(x[None]).items()}

    def to_unit(self, X: ArrayLike) -> np.ndarray:
        return to_unit(X, self.bounds, self.logarithmic)

    def from_unit(self, U: np.ndarray) -> np.ndarray:
        return from_unit(U, self.bounds, self.logarithmic)

    def coordinates(self, table: Any) -> np.ndarray:
        """U from values. A value beyond its bounds lies beyond ±1."""
        return self.to_unit(self.encode(table))

    def values(self, U: np.ndarray, clip: bool = True) -> dict[str, np.ndarray]:
        """The nearest that each input can take. Without `clip`, one beyond its bounds stays there."""
        values = self.decode(self.from_unit(U))
        for each, at in self.blocks if not clip and (np.abs(U) > 1).any() else ():
            if each.columns and not each.is_text:
                (low, high), u = each.span, U[:, at.start]
                beyond = low * (high / low) ** ((1 + u) / 2) if each.log else low + (high - low) * (1 + u) / 2
                values[each.name] = np.where(np.abs(u) > 1, beyond, values[each.name])
        return values

    def places(self, table: Any) -> np.ndarray:
        """The rows that have coordinates. One with a level that is no longer listed has none."""
        return np.all([each.places(table[each.name]) for each in self.inputs], axis=0)

    def allows(self, table: Any) -> np.ndarray:
        """Of rows that it places, those that could be asked for: within the bounds, the steps and the rules."""
        checks = [each.allows(table[each.name]) for each in self.inputs]
        return np.all([*checks, *(rule.holds(table) for rule in self.rules)], axis=0)

    def rounded(self, U: np.ndarray) -> np.ndarray:
        """Inside the box, and on whole numbers, steps and levels."""
        inside = np.clip(U, -1.0, 1.0)
        if self.continuous.all():
            return inside
        return np.where(self.continuous, inside, self.coordinates(self.values(inside)))

    def obeys(self, U: np.ndarray) -> np.ndarray:
        """The rounded points that break no rule."""
        values = self.values(U) if self.rules else {}
        return np.all([np.ones(len(U), dtype=bool), *(rule.holds(values) for rule in self.rules)], axis=0)

    def gaps(self, U: np.ndarray) -> np.ndarray:
        """A column for each rule (see `Rule.gap`), with numeric inputs left unrounded so that it has slopes."""
        X, named = self.from_unit(U), set().union(*(rule.names for rule in self.rules))
        values = {
            each.name: each.decode(X[:, at]) if each.is_text or each.is_constant else X[:, at.start]
            for each, at in self.blocks
            if each.name in named
        }
        return np.array([rule.gap(values) for rule in self.rules]).reshape(-1, len(U)).T

    def snap(self, U: np.ndarray) -> np.ndarray:
        """For each row, a point nearby that may be called: it is rounded, and breaks no rule."""
        U = self.rounded(U)
        if self.rules and (is_broken := ~self.obeys(U)).any():
            mended, known = self._repaired(U[is_broken]), self._valid_points
            lost = ~self.obeys(mended)
            mended[lost] = known[((known**2).sum(1) - 2 * mended[lost] @ known.T).argmin(1)]
            U[is_broken] = mended
        return U

    def from_cube(self, shares: np.ndarray) -> np.ndarray:
        """Rounded points from a design in [0, 1] that has a column for each input. They may break rules."""
        pairs = zip(self.inputs, shares.T, strict=True)
        return self.coordinates({each.name: each.quantile(column) for each, column in pairs}).clip(-1, 1)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Random points that may be called. Repaired ones lie on a rule's edge, so they come last."""
        is_roomy = self.rules and not any(rule.is_equality for rule in self.rules)
        U = self.from_cube(rng.random((count * (8 if is_roomy else 1), len(self.inputs))))
        return self.snap(U[np.argsort(~self.obeys(U), kind="stable")[:count]])

    def check_rules(self) -> None:
        """Refuse rules that nothing can satisfy."""
        if self.rules:
            _ = self._valid_points

    @cached_property
    def _valid_points(self) -> np.ndarray:
        for count in (512, 8192):
            U = self.from_cube(stream("rules").random((count, len(self.inputs))))
            U[~self.obeys(U)] = self._repaired(U[~self.obeys(U)])
            if self.obeys(U).any():
                return U[self.obeys(U)][:512]
        texts = "; ".join(dict.fromkeys(rule.text for rule in self.rules))
        raise InputError(
            f"No point within the bounds satisfies the rules: {texts}. Loosen one, or widen a bound."
        )

    def _repaired(self, U: np.ndarray) -> np.ndarray:
        """Discrete inputs are rounded one at a time, coarsest first, and the rest make up for each."""
        named = set().union(*(rule.names for rule in self.rules))
        blocks = [(each, at) for each, at in self.blocks if each.name in named and each.columns]
        numeric = sorted((each.count, at.start) for each, at in blocks if not each.is_text)
        free, is_equality = [column for _, column in numeric], np.array([r.is_equality for r in self.rules])
        if not len(U):
            return U
        U = projected(U, self.gaps, is_equality, free)
        while free and not self.continuous[free[0]]:
            U[:, free[0]] = self.rounded(U)[:, free[0]]
            U = projected(U, self.gaps, is_equality, free := free[1:])
        for each, at in blocks:
            if each.is_discrete and (rows := np.flatnonzero(~self.obeys(U))).size:
                for block in _neighbours(each, self.from_unit(U[rows])[:, at]):
                    trial = U[rows]
                    trial[:, at] = to_unit(block, self.bounds[at], [0] * each.log)
                    U[rows] = np.where(self.obeys(trial)[:, None], trial, U[rows])
        return U


def _neighbours(each: Input, block: np.ndarray) -> list[np.ndarray]:
    """The block of X at every level, or one step either way."""
    if each.levels:
        return [each.encode([level] * len(block)) for level in each.levels]
    return [each.encode(each.decode(block + way * (each.step or 1))) for way in (-1, 1)]


def to_unit(X: ArrayLike, bounds: np.ndarray, logarithmic: list[int] | None = None) -> np.ndarray:
    X = np.asarray(X, dtype=float)
    if logarithmic:
        X, bounds = X.copy(), bounds.copy()
        X[..., logarithmic], bounds[logarithmic] = np.log(X[..., logarithmic]), np.log(bounds[logarithmic])
    low, high = bounds.T
    return 2 * (X - low) / (high - low) - 1


def from_unit(U: np.ndarray, bounds: np.ndarray, logarithmic: list[int] | None = None) -> np.ndarray:
    low, high = bounds.T
    down, up = (1 - U) / 2, (1 + U) / 2
    X = low * down + high * up  # this form lands exactly on both walls
    if columns := logarithmic:
        X[..., columns] = low[columns] ** down[..., columns] * high[columns] ** up[..., columns]
    return np.clip(X, low, high)
