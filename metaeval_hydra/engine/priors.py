"""What the engine believes about a function before it has seen any value. Each number is a logarithm."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from metaeval_hydra.surrogates.covariance import Covariance, Part, Prior
from metaeval_hydra.surrogates.metric import TrendAndMatern

MOST_ROTATED = 16  # columns. A rotation has a hyperparameter for each pair of them.

# The mean, the spread and the bounds. A few points are often explained by one term alone, and a model that
# has dropped the others stops exploring, so most terms have a floor.
GLOBAL = {
    "linear": (0, 1.5, -4, 6),
    "quadratic": (-1, 2, -7, 8),
    "bowl": (0, 2, -7, 8),
    "matern": (1, 2, -20, 5),
    "remainder": (-60, 1, -60, -60),
    "rate": (2.3, 1.3, -2, 7),
    "parabola": (-2, 2, -9, 6),
    "cubic": (-4, 2, -16, 4),
    "quartic": (-6, 2, -16, 4),
    "bend": (0.1, 0.5, -1.5, 1.8),
    "own_bend": (0, 0.4, -1.2, 1.2),
    "relevance": (0, 0.8, -5, 4),
    "rotation": (0, 0.15, -4, 4),
}
LOCAL = {
    "linear": (0, 1.5, -4, 6),
    "quadratic": (-2, 2, -12, 8),
    "bowl": (-1, 2, -9, 8),
    "matern": (-1, 3, -26, 4),
    "remainder": (-8, 4, -30, 0),
    "rate": (0.5, 1.2, -4, 5),
    "parabola": (-4, 2, -16, 6),
    "cubic": (-60, 1, -60, -60),
    "quartic": (-60, 1, -60, -60),
    "bend": (0.1, 0.5, -1.5, 1.8),
    "own_bend": (0, 0.4, -1.2, 1.2),
    "relevance": (0, 0.7, -5, 4),
    "rotation": (0, 0.3, -4, 4),
}
SPARSE = 0.9, 1.4
# Where a fit may start besides the means. From those it seldom finds that a quadratic explains nearly everything.
_SMOOTH = {"bend": 0, "quadratic": 1, "linear": 1, "remainder": -30, "cubic": -16, "quartic": -16}
STARTS = _SMOOTH | {"matern": -22, "nugget": -26}, _SMOOTH | {"matern": -5, "nugget": -12, "rate": 1}
NUGGETS = {"none": (-16, 4, -28, -6), "unknown": (-8, 4, -28, 1), "some": (-4, 3, -20, 3)}


class Frame(NamedTuple):
    """A model sees (U − centre) × stretch. `noise` is "none", "unknown" or "some"."""

    centre: tuple[float, ...]
    stretch: tuple[float, ...]
    is_local: bool = False
    noise: str = "unknown"


def covariance_for(frame: Frame, guides: Sequence[Part] = ()) -> Covariance:
    priors = {name: Prior(name, *numbers) for name, numbers in (LOCAL if frame.is_local else GLOBAL).items()}
    if len(frame.centre) > (MOST_ROTATED if frame.is_local else 10):
        priors.pop("rotation", None)
    if not frame.is_local:
        priors["relevance"] = priors["relevance"]._replace(spread=SPARSE[len(frame.centre) > 10])
    own = TrendAndMatern(np.array(frame.centre), np.array(frame.stretch), priors)
    return Covariance([own, *guides], Prior("nugget", *NUGGETS[frame.noise]))
