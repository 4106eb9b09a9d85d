"""A user's named inputs and limits, and their form as columns of numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from metaeval_hydra.errors import InputError


@dataclass(frozen=True)
class Input:
    """A range of real or whole numbers, or a list of levels (numbers or text)."""

    name: str
    low: float = 0.0
    high: float = 1.0
    integer: bool = False
    levels: tuple[Any, ...] = ()

    @property
    def is_text(self) -> bool:
        return any(isinstance(level, str) for level in self.levels)

    @property
    def is_constant(self) -> bool:
        return len(self.levels) == 1 if self.levels else self.low == self.high

    @property
    def columns(self) -> list[str]:
        """A constant takes no column. Text takes one for each level, or one in all for two levels."""
        if self.is_constant:
            return []
        if self.is_text:
            return [f"{self.name}={level}" for level in self._marked]
        return [self.name]

    @property
    def _marked(self) -> tuple[Any, ...]:
        return self.levels[1:] if len(self.levels) == 2 else self.levels

    @property
    def span(self) -> tuple[float, float]:
        """The least and the greatest value of a numeric input."""
        return (min(self.levels), max(self.levels)) if self.levels else (self.low, self.high)

    @property
    def bounds(self) -> list[tuple[float, float]]:
        if self.is_text or self.is_constant:
            return [(0.0, 1.0)] * len(self.columns)
        return [self.span]

    def encode(self, values: Any) -> np.ndarray:
        if self.is_constant:
            return np.empty((len(values), 0))
        if not self.is_text:
            return np.asarray(values, dtype=float)[:, None]
        text, levels = np.asarray(values).astype(str), [str(level) for level in self.levels]
        if strangers := sorted(set(text) - set(levels)):
            raise InputError(f"'{strangers[0]}' is not a level of {self.name}: {', '.join(levels)}.")
        return (text[:, None] == np.array(self._marked, dtype=str)).astype(float)

    def decode(self, block: np.ndarray) -> np.ndarray:
        """The nearest allowed value for each row of this input's columns."""
        levels = np.array(self.levels, dtype=object)
        if self.is_constant:
            constant = self.levels[0] if self.levels else int(self.low) if self.integer else self.low
            return np.full(len(block), constant, dtype=object)
        if self.is_text:
            return levels[(block[:, 0] > 0.5).astype(int) if len(levels) == 2 else block.argmax(1)]
        if self.levels:
            return levels[np.abs(block - levels.astype(float)).argmin(1)]
        values = np.clip(block[:, 0], self.low, self.high)
        return np.rint(values).astype(int) if self.integer else values


@dataclass(frozen=True)
class Space:
    inputs: tuple[Input, ...]

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.inputs]

    @property
    def columns(self) -> list[str]:
        return [column for each in self.inputs for column in each.columns]

    @property
    def bounds(self) -> np.ndarray:
        return np.array([pair for each in self.inputs for pair in each.bounds], dtype=float).reshape(-1, 2)

    def encode(self, table: Any) -> np.ndarray:
        """Columns of numbers from a DataFrame, or from a dict of name to values."""
        return np.hstack([each.encode(table[each.name]) for each in self.inputs])

    def decode(self, X: np.ndarray) -> dict[str, np.ndarray]:
        edges = np.cumsum([len(each.columns) for each in self.inputs])[:-1]
        blocks = zip(self.inputs, np.split(X, edges, axis=1), strict=True)
        return {each.name: each.decode(block) for each, block in blocks}

    def snap(self, X: np.ndarray) -> np.ndarray:
        return self.encode(self.decode(X))

    def point(self, x: np.ndarray) -> dict[str, Any]:
        """One row as a plain mapping of name to value."""
        return {name: values.tolist()[0] for name, values in self.decode(x[None]).items()}


@dataclass(frozen=True)
class Limit:
    """`output` must be at most `bound`, or at least it."""

    output: str
    bound: float
    is_upper: bool

    def margin(self, values: Any) -> Any:
        """At most 0 where the limit is met."""
        return values - self.bound if self.is_upper else self.bound - values

    def value(self, margin: Any) -> Any:
        return self.bound + margin if self.is_upper else self.bound - margin

    def __str__(self) -> str:
        return f"{self.output} {'≤' if self.is_upper else '≥'} {self.bound:g}"


def margins(limits: Sequence[Limit], outputs: Mapping[str, Any], rows: int) -> np.ndarray:
    columns = [limit.margin(np.asarray(outputs[limit.output], dtype=float)) for limit in limits]
    return np.column_stack(columns) if columns else np.empty((rows, 0))
