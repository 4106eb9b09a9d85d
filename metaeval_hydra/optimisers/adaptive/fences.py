"""Planes that keep a search away from where calls have failed."""

import numpy as np
from scipy.optimize import nnls


def fences(good: np.ndarray, failed: np.ndarray, whiten: np.ndarray) -> np.ndarray:
    """Rows (normal, 1) such that normal · offset ≤ 1 is allowed, from the calls' offsets from the centre.

    One plane serves if it can part all failures from all successes, since a search can slide along it to an
    optimum on the edge. Otherwise each failure gets its own, halfway to the centre.
    """
    good, failed = good @ whiten, failed @ whiten
    normals = _parting_plane(good, failed) if len(failed) > 1 else None
    if normals is None:
        normals = 2 * failed / (failed * failed).sum(1)[:, None]
    return np.column_stack([normals @ whiten.T, np.ones(len(normals))])


def _parting_plane(good: np.ndarray, failed: np.ndarray) -> np.ndarray | None:
    """The plane in the widest gap between the two sets, by least-distance programming (Lawson and Hanson)."""
    sides = np.vstack(
        [np.column_stack([-good, np.ones(len(good))]), np.column_stack([failed, -np.ones(len(failed))])]
    )
    system, goal = np.vstack([sides.T, np.ones(len(sides))]), np.eye(sides.shape[1] + 1)[-1]
    try:
        plane = (system @ nnls(system, goal)[0])[:-1]
    except RuntimeError:
        return None
    if not (sides @ plane > 0).all():
        return None
    normal = plane[:-1]
    # Nearer to the successes than the middle, since a failed call teaches the model nothing.
    return normal[None] / (0.8 * (good @ normal).max() + 0.2 * (failed @ normal).min())
