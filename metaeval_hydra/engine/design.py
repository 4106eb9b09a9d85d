"""Points that fill the space, for as long as there is too little to model."""

import numpy as np
from scipy.spatial.distance import cdist

from metaeval_hydra.core.space import Space

SAME = 1e-9  # points nearer than this are one
MOST_LISTED = 20_000  # points of a discrete space that are searched in full once few of them are left


def design_size(space: Space) -> int:
    """The calls before the first model. Few, since a model's calls soon teach more than a design's."""
    return min(max(len(space.inputs) + 1, 3), 10)


def is_fresh(U: np.ndarray, taken: np.ndarray, apart: float = SAME) -> np.ndarray:
    return cdist(U, taken, "chebyshev").min(1, initial=np.inf) > apart


def lacks_levels(space: Space, taken: np.ndarray) -> bool:
    texts = [(each, at) for each, at in space.blocks if each.is_text and each.columns]
    return any(len(np.unique(taken[:, at], axis=0)) < each.count for each, at in texts)


def untried_levels(space: Space, U: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """For each point, how many of its text inputs have a level that no taken point has."""
    return sum((counts == 0 for counts in _level_counts(space, U, taken)), np.zeros(len(U)))


def next_point(space: Space, taken: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """The point that most lowers the centred discrepancy, with the least used levels. None if none is left."""
    U = space.draw(200, rng)
    if not len(taken):
        U = np.where(is_numeric(space), 0.0, U[:1])
        return space.snap(U)[0]
    if not len(U := U[is_fresh(U, taken)]):
        U = _remaining(space, taken, rng)
    if not len(U):
        return None
    numeric = is_numeric(space)
    A, B = U[:, numeric] / 2, taken[-200:, numeric].clip(-1, 1) / 2
    pairs = np.ones((len(A), len(B)))
    for a, b in zip(A.T[:, :, None], B.T, strict=True):
        pairs *= 1 + (np.abs(a) + np.abs(b) - np.abs(a - b)) / 2
    own, box = (1 + np.abs(A)).prod(1), (1 + np.abs(A) / 2 - A**2 / 2).prod(1)
    discrepancy = own + 2 * pairs.sum(1) - 2 * (len(B) + 1) * box
    uses = sum(_level_counts(space, U, taken), np.zeros(len(U)))
    return U[np.lexsort((discrepancy, uses, -untried_levels(space, U, taken)))[0]]


def is_numeric(space: Space) -> np.ndarray:
    """A mask of the columns."""
    return np.array([not each.is_text for each in space.inputs for _ in each.columns], dtype=bool)


def _level_counts(space: Space, U: np.ndarray, taken: np.ndarray) -> list[np.ndarray]:
    """For each text input, how often each point's level has been taken."""
    texts = [at for each, at in space.blocks if each.is_text and each.columns]
    return [(U[:, at] @ taken[:, at].T > at.stop - at.start - 0.5).sum(1) for at in texts]


def _remaining(space: Space, taken: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if space.count > MOST_LISTED:
        U = space.draw(4000, rng)
    else:
        grid = np.indices([int(each.count) for each in space.inputs]).reshape(len(space.inputs), -1)
        values = {
            each.name: np.array(each.levels, dtype=object)[steps]
            if each.levels
            else each.low + steps * (each.step or 1)
            for each, steps in zip(space.inputs, grid, strict=True)
        }
        U = space.rounded(space.coordinates(values))
        U = U[space.obeys(U)]
    return rng.permutation(U[np.concatenate([is_fresh(part, taken) for part in np.array_split(U, 40)])])[:200]
