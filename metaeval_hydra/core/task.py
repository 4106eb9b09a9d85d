"""What is to be optimised, without the function and without its optimum."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from metaeval_hydra.core.space import Space

HIGH = "high"  # the fidelity of a full call
VALUE = "value"  # the name of an output that came as a bare number, and of a target left unnamed
FAILURE_SIZE = 1e30  # solvers mark a failed run with values such as 1e50


@dataclass(frozen=True, order=True)
class Target:
    output: str
    maximise: bool = False

    @property
    def sign(self) -> float:
        """What turns its values into values to minimise, and back."""
        return -1.0 if self.maximise else 1.0


@dataclass(frozen=True, order=True)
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


@dataclass(frozen=True)
class Task:
    """`low` names the cheaper fidelities, each with its cost as a share of a full call."""

    space: Space
    targets: tuple[Target, ...]
    limits: tuple[Limit, ...] = ()
    low: frozendict[str, float] = field(default_factory=frozendict)

    @cached_property
    def outputs(self) -> list[str]:
        """The targets, then the other outputs that have limits."""
        return list(dict.fromkeys(each.output for each in (*self.targets, *self.limits)))  # type: ignore[attr-defined]

    @cached_property
    def fidelities(self) -> list[str]:
        """A history numbers fidelities by their place here, so the full one is 0."""
        return [HIGH, *self.low]

    @cached_property
    def costs(self) -> np.ndarray:
        return np.array([1.0, *self.low.values()])

    def by_name(self) -> Self:
        """The same task in an order that does not depend on how the user wrote it."""
        targets, limits = tuple(sorted(self.targets)), tuple(sorted(self.limits))
        return type(self)(self.space.by_name(), targets, limits, frozendict(sorted(self.low.items())))


def usable(values: np.ndarray) -> np.ndarray:
    """False for NaN, infinities and the huge numbers that mark a failure."""
    return np.abs(values) < FAILURE_SIZE
