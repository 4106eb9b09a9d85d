"""What the engine believes about a function before it has seen any value."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from metaeval_hydra.surrogates.covariance import Covariance, Part, Prior
from metaeval_hydra.surrogates.metric import TrendAndMatern

type Noise = Literal["none", "unknown", "some"]

FEW, MANY = 10, 16  # columns, above which a global and a local model have no rotation

# The mean, the spread and the bounds of each hyperparameter of `TrendAndMatern`.
_ABSENT = -60, 1, -60, -60
_SHARED = {"bend": (0.1, 0.5, -1.5, 1.8), "own_bend": (0, 0.4, -1.2, 1.2)}
GLOBAL = {
    "linear": (0, 1.5, -4, 6),
    "quadratic": (-1, 2, -7, 8),
    "bowl": (0, 2, -7, 8),
    "matern": (1, 2, -20, 5),
    "remainder": _ABSENT,
    "rate": (2.3, 1.3, -2, 7),
    "parabola": (-2, 2, -9, 6),
    "cubic": (-4, 2, -16, 4),
    "quartic": (-6, 2, -16, 4),
    "relevance": (0, 0.9, -5, 4),
    "rotation": (0, 0.15, -4, 4),
    **_SHARED,
}
LOCAL = {
    "linear": (1, 1.5, -4, 6),
    "quadratic": (-2, 2, -12, 8),
    "bowl": (-6, 2, -12, 8),  # any function looks like a bowl from its best point, so this one must be earned
    "matern": (-1, 3, -26, 4),
    "remainder": (-10, 4, -30, 0),
    "rate": (0.5, 1.2, -4, 5),
    "parabola": (-4, 2, -16, 6),
    "cubic": _ABSENT,
    "quartic": _ABSENT,
    "relevance": (0, 0.7, -5, 4),
    "rotation": (0, 0.28, -4, 4),
    **_SHARED,
}
NUGGETS = {"none": (-19, 4, -28, -6), "unknown": (-8, 4, -28, 1), "some": (-4, 3, -20, 3)}

# A second start for a fit. From the means it seldom finds that a quadratic explains everything.
QUADRATIC = {
    "linear": 1,
    "quadratic": 1,
    "bend": 0,
    "cubic": -16,
    "quartic": -16,
    "matern": -22,
    "nugget": -26,
    "remainder": -30,
}


class Frame(NamedTuple):
    """A model sees (U − centre) × stretch."""

    centre: tuple[float, ...]
    stretch: tuple[float, ...]
    is_local: bool = False
    noise: Noise = "unknown"


def covariance_for(frame: Frame, guides: Sequence[Part] = ()) -> Covariance:
    dims, is_noisy = len(frame.centre), frame.noise == "some"
    priors = {name: Prior(name, *numbers) for name, numbers in (LOCAL if frame.is_local else GLOBAL).items()}
    if is_noisy or dims > (MANY if frame.is_local else FEW):
        del priors["rotation"]
    if dims > MANY:
        priors["own_bend"] = Prior("own_bend", 0, 1, 0, 0)
    if dims > FEW and frame.is_local:  # a common curvature is all that few calls can show
        priors["bowl"] = priors["bowl"]._replace(mean=-1)
    if is_noisy:  # an input that matters is then easily taken for one that does not
        priors["relevance"] = priors["relevance"]._replace(spread=0.45 if dims <= FEW else 0.7)
    own = TrendAndMatern(np.array(frame.centre), np.array(frame.stretch), priors)
    return Covariance([own, *guides], Prior("nugget", *NUGGETS[frame.noise]))
