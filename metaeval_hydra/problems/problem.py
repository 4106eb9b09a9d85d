"""A function on a box, with whatever is known about its optimum."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metaeval_hydra.core.errors import InputError, flag, number
from metaeval_hydra.core.history import History
from metaeval_hydra.core.space import MAX_DIMS, Space
from metaeval_hydra.core.task import Target, Task


class Problem:
    """A function to optimise, for `evaluate`.

    Args:
        f: takes one point, a 1-D array in your units, and returns a number.
        bounds: a (low, high) pair for each input.
        low: a cheaper version of `f`.
        low_cost: what a call of `low` costs, as a share of a call of `f`.
        x_opt: the optimum, or several rows of them, for Δx. NaN marks a coordinate that is free there.
        f_opt: the value at the optimum, for Δf.
        f_range: Δf is divided by it.
        maximise: whether higher is better.

    Example:
        problem = Problem(lambda x: (x[0] - 0.3) ** 2, bounds=[(0, 1)], f_opt=0)
    """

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
        self.functions = [f] if low is None else [f, low]  # by fidelity
        costs = frozendict({} if low is None else {"low": number("low_cost", low_cost, 0, 1)})
        target = Target("f", flag("maximise", maximise))
        self._describe(Task(Space.box(_checked_bounds(bounds)), (target,), low=costs), x_opt, f_opt, f_range)

    def _describe(self, task: Task, x_opt: ArrayLike | None, f_opt: float | None, f_range: float) -> None:
        self.task, self.space, self.bounds, self.dims = task, task.space, task.space.bounds, task.space.dims
        self.maximise, self.sign = task.targets[0].maximise, task.targets[0].sign
        self.low_cost = next(iter(task.low.values()), 0.0)
        self.to_unit, self.from_unit = task.space.to_unit, task.space.from_unit
        self.x_opt = None if x_opt is None else self._checked_optimum(x_opt)
        self.f_opt = None if f_opt is None else number("f_opt", f_opt)
        self.f_range = number("f_range", f_range, 1e-300)

    def __call__(self, X: ArrayLike) -> Any:
        """The values at the rows of X, or a float for one point."""
        return self._call(X, 0)

    @property
    def low(self) -> Callable[[ArrayLike], Any] | None:
        """The low fidelity, called like the problem itself, or None."""
        return (lambda X: self._call(X, 1)) if self.task.low else None

    def _call(self, X: ArrayLike, fidelity: int) -> Any:
        points = np.asarray(X, dtype=float)
        if points.ndim not in (1, 2) or points.shape[-1] != self.dims:
            raise InputError(f"Expected points with {self.dims} inputs, but got the shape {points.shape}.")
        values = self._values(np.atleast_2d(points), fidelity)
        return values if points.ndim == 2 else float(values[0])

    def _values(self, X: np.ndarray, fidelity: int) -> np.ndarray:
        return np.array([_one_number(self.functions[fidelity](x.copy())) for x in X])

    def observe(self, asked: History) -> History:
        """Make the calls, and survive those that fail."""
        values, errors = np.full(len(asked), np.nan), {}
        for row, (x, fidelity) in enumerate(zip(self.from_unit(asked.U), asked.fidelity, strict=True)):
            try:
                values[row] = self._call(x, fidelity)
            except Exception as error:
                errors[row] = f"{type(error).__name__}: {error}"
        return asked.told(values, errors)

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

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Format 1 held the bounds and the functions by name, and no task."""
        if "task" in state:
            self.__dict__.update(state)
            return
        settings = {
            key: state[key] for key in ("bounds", "low_cost", "x_opt", "f_opt", "f_range", "maximise")
        }
        Problem.__init__(self, state["functions"]["high"], low=state["functions"].get("low"), **settings)

    def _checked_optimum(self, x_opt: ArrayLike) -> np.ndarray:
        optima = np.array(x_opt, dtype=float)
        if optima.ndim not in (1, 2) or optima.shape[-1] != self.dims:
            raise InputError(f"x_opt needs {self.dims} coordinates, one for each pair of bounds.")
        if (np.abs(self.to_unit(optima)) > 1 + 1e-9).any():
            raise InputError("x_opt lies outside the bounds. Give it in the problem's own units.")
        return optima


def _one_number(result: Any) -> float:
    if isinstance(result, bool | np.bool_):  # such as `converged and value`
        raise TypeError(f"it returned {result}, and not a number")
    return np.asarray(result, dtype=float).item()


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
