"""A function on a box, with whatever is known about its optimum."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from metaeval_hydra.core.errors import InputError, number
from metaeval_hydra.core.inputs import Input
from metaeval_hydra.core.space import MAX_DIMS, Space, from_unit, to_unit
from metaeval_hydra.core.task import Limit, usable

type Fidelity = Literal["high", "low"]


@dataclass
class Observations:
    """Results of calls. A failed call has the value NaN, and its reason in `errors` under its row."""

    values: np.ndarray
    margins: np.ndarray  # (calls, limits); a limit is met where its margin is at most 0
    errors: dict[int, str]


class Problem:
    """Minimise `f` within `bounds`.

    `f` and the cheaper `low` take one point, a 1-D array in the user's units, and return a float.
    `x_opt` is one optimum or several rows of them; NaN marks a coordinate that is free on an optimal face.
    Δf is divided by `f_range`.
    """

    target = "f"
    limits: tuple[Limit, ...] = ()
    is_expensive = False  # a simulator command: calls are made only within a budget that the user gave

    def __init__(
        self,
        f: Callable[[np.ndarray], Any],
        bounds: ArrayLike,
        low: Callable[[np.ndarray], Any] | None = None,
        low_cost: float = 0.01,
        x_opt: ArrayLike | None = None,
        f_opt: float | None = None,
        *,
        f_range: float = 1.0,
        maximise: bool = False,
    ) -> None:
        if not callable(f) or not (low is None or callable(low)):
            raise InputError("f and low must be functions that take one point and return a number.")
        self.functions = {"high": f} if low is None else {"high": f, "low": low}
        self.bounds = _checked_bounds(bounds)
        self.low_cost = number("low_cost", low_cost, 0, 1)
        self.x_opt = None if x_opt is None else self._checked_optimum(x_opt)
        self.f_opt = None if f_opt is None else number("f_opt", f_opt)
        self.f_range = number("f_range", f_range, 1e-300)
        self.maximise = maximise

    @property
    def dims(self) -> int:
        return len(self.bounds)

    @property
    def space(self) -> Space:
        return Space(
            tuple(Input(f"x{k + 1}", low, high) for k, (low, high) in enumerate(self.bounds.tolist()))
        )

    @property
    def sign(self) -> float:
        """What turns the problem's values into values to minimise, and back."""
        return -1.0 if self.maximise else 1.0

    def __call__(self, X: ArrayLike) -> Any:
        """The values at the rows of X, or a float for one point."""
        return self._call(X, "high")

    @property
    def low(self) -> Callable[[ArrayLike], Any] | None:
        """The low fidelity, called like the problem itself, or None."""
        return (lambda X: self._call(X, "low")) if "low" in self.functions else None

    def _call(self, X: ArrayLike, fidelity: Fidelity) -> Any:
        points = np.asarray(X, dtype=float)
        if points.ndim not in (1, 2) or points.shape[-1] != self.dims:
            raise InputError(f"Expected points with {self.dims} inputs, but got the shape {points.shape}.")
        values = self._values(np.atleast_2d(points), fidelity)
        return values if points.ndim == 2 else float(values[0])

    def _values(self, X: np.ndarray, fidelity: Fidelity) -> np.ndarray:
        return np.array([np.asarray(self.functions[fidelity](x.copy()), dtype=float).item() for x in X])

    def observe(self, X: np.ndarray, fidelity: Fidelity = "high") -> Observations:
        """Call the function at each row, and survive the calls that fail."""
        values, errors = np.full(len(X), np.nan), {}
        for row, x in enumerate(X):
            try:
                values[row] = self._call(x, fidelity)
            except Exception as error:
                errors[row] = f"{type(error).__name__}: {error}"
        for row in np.flatnonzero(~usable(values)).tolist():
            errors.setdefault(row, f"returned {values[row]}")
            values[row] = np.nan
        return Observations(values, np.empty((len(X), 0)), errors)

    def to_unit(self, X: ArrayLike) -> np.ndarray:
        return to_unit(X, self.bounds)

    def from_unit(self, U: np.ndarray) -> np.ndarray:
        return from_unit(U, self.bounds)

    def snap(self, U: np.ndarray) -> np.ndarray:
        """The nearest points, in [-1, 1] coordinates, at which the function can be called."""
        return np.clip(U, -1.0, 1.0)

    def called_at(self, U: np.ndarray) -> np.ndarray:
        """Snapped points in the problem's units, exactly as the function gets them."""
        return self.from_unit(U)

    def regret(self, y: Any) -> np.ndarray:
        """How far values to minimise lie above the known optimum."""
        assert self.f_opt is not None
        return y - self.sign * self.f_opt

    def with_instance(self, instance: int) -> Problem:
        """The same kind of problem under another shift and rotation, if it has any."""
        return self

    def unrecorded(self) -> Problem:
        """The problem without a record of its calls, for the exact model's many."""
        return self

    def continued_design(self, name: str, U: np.ndarray) -> np.ndarray:
        """A design like U that keeps the points of an earlier one, if their results are stored."""
        return U

    def _checked_optimum(self, x_opt: ArrayLike) -> np.ndarray:
        optima = np.array(x_opt, dtype=float)
        if optima.ndim not in (1, 2) or optima.shape[-1] != self.dims:
            raise InputError(f"x_opt needs {self.dims} coordinates, one for each pair of bounds.")
        if (np.abs(self.to_unit(optima)) > 1 + 1e-9).any():
            raise InputError("x_opt lies outside the bounds. Give it in the problem's own units.")
        return optima


def margins(limits: Any, outputs: Any, rows: int) -> np.ndarray:
    columns = [limit.margin(np.asarray(outputs[limit.output], dtype=float)) for limit in limits]
    return np.column_stack(columns) if columns else np.empty((rows, 0))


def _checked_bounds(bounds: ArrayLike) -> np.ndarray:
    try:
        box = np.array(bounds, dtype=float)
    except TypeError, ValueError:
        box = np.empty(0)
    if box.ndim != 2 or box.shape[1] != 2 or not len(box) or not np.isfinite(box).all():
        raise InputError(
            "bounds must be one finite (low, high) pair for each input, such as [(0, 1), (-5, 5)]."
        )
    if len(box) > MAX_DIMS:
        raise InputError(f"The problem has {len(box)} inputs, and the limit is {MAX_DIMS}.")
    for index, (low, high) in enumerate(box):
        if low >= high:
            raise InputError(
                f"The bounds of input {index + 1} are ({low:g}, {high:g}). Put the lower one first."
            )
    return box
