"""Rows that a user gives to a logged model: columns go by their names, and levels by their text.

A model holds the fields of each Input as a plain dict, so that its pickle names no class.
"""

from typing import Any

import numpy as np

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.inputs import Input
from metaeval_hydra.core.space import Space

type Fields = list[dict[str, Any]]


def encoded(X: Any, inputs: Fields) -> np.ndarray:
    """Columns of numbers from a table, or from rows of values in the order of `inputs`."""
    space = Space(tuple(Input(**fields) for fields in inputs))
    names = ", ".join(space.names)
    if not hasattr(X, "keys"):
        rows = np.asarray(X, dtype=object)
        if rows.ndim != 2 or rows.shape[1] != len(inputs):
            raise InputError(f"Each row needs {len(inputs)} values: {names}.")
        X = dict(zip(space.names, rows.T, strict=True))
    varying = Space(tuple(each for each in space.inputs if not each.is_constant))
    if missing := [name for name in varying.names if name not in X]:
        raise InputError(f"The column '{missing[0]}' is missing. The model takes: {names}.")
    return varying.encode(X)


def encoded_unless_numbers(X: Any, inputs: Fields, has_low: bool) -> np.ndarray:
    """As `encoded`, but it also takes the columns of numbers themselves. The low fidelity's value comes last."""
    space = Space(tuple(Input(**fields) for fields in inputs))
    labels = list(X.keys()) if hasattr(X, "keys") else []
    low = [label for label in labels if label not in {*space.names, *space.columns}][-1:] or ["low"]
    low = low if has_low else []
    if labels and {*space.columns, *low} <= set(labels) and space.columns != space.names:
        return np.column_stack([np.asarray(X[label], dtype=float) for label in [*space.columns, *low]])
    # x1, x2, ... are our names for a benchmark's inputs, so its user may have others.
    is_box = space.names == Space.box(space.bounds).names and not set(space.names) <= set(labels)
    if is_box or all(str(label).isdecimal() for label in labels):
        X = np.asarray(X)
        if X.dtype.kind in "fiub" or not any(isinstance(value, str) for value in X.flat):
            return X.astype(float)
    return encoded(X, [*inputs, *({"name": label} for label in low)])


def input_types(inputs: Fields) -> dict[str, str]:
    """Each input that varies, with MLflow's word for its type."""
    return {
        each.name: "string" if each.is_text else "long" if _is_whole(each) else "double"
        for each in (Input(**fields) for fields in inputs)
        if not each.is_constant
    }


def _is_whole(each: Input) -> bool:
    return all(isinstance(level, int) for level in each.levels) if each.levels else each.integer
