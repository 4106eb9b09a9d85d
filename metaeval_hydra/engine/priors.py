"""What the engine believes about a function before it has seen any value. Each number is a logarithm."""

from metaeval_hydra.surrogates.covariance import Covariance, Part, Prior
from metaeval_hydra.surrogates.metric import TERMS, TrendAndMatern

MOST_ROTATED = 16  # columns. A rotation has a hyperparameter for each pair of them.

# The mean, the spread and the bounds. A few points are often explained by one term alone, and a model that
# has dropped the others stops exploring, so most terms have a floor.
GLOBAL = {
    "linear": (0, 1.5, -4, 6),
    "quadratic": (-1, 2, -7, 8),
    "bowl": (0, 2, -7, 8),
    "matern": (0, 2, -12, 4),
    "remainder": (-60, 1, -60, -60),
    "rate": (2.3, 1, -1, 7),
    "parabola": (-2, 2, -9, 6),
    "cubic": (-4, 2, -16, 4),
    "quartic": (-5, 2, -16, 4),
    "relevance": (0, 0.8, -5, 4),
}
LOCAL = {
    "linear": (0, 1.5, -4, 6),
    "quadratic": (-2, 2, -9, 8),
    "bowl": (-1, 2, -9, 8),
    "matern": (-1, 3, -16, 4),
    "remainder": (-8, 4, -30, 0),
    "rate": (0.5, 1.2, -4, 5),
    "parabola": (-4, 2, -16, 6),
    "cubic": (-60, 1, -60, -60),
    "quartic": (-60, 1, -60, -60),
    "relevance": (0, 0.7, -5, 4),
    "rotation": (0, 0.3, -4, 4),
}
NUGGETS = {"none": (-16, 4, -26, -6), "unknown": (-8, 4, -20, 1), "some": (-4, 3, -20, 3)}


def covariance_for(dims: int, is_local: bool, noise: str, guides: list[Part]) -> Covariance:
    priors = {name: Prior(name, *numbers) for name, numbers in (LOCAL if is_local else GLOBAL).items()}
    rotation = priors.get("rotation") if dims <= MOST_ROTATED else None
    own = TrendAndMatern(dims, [priors[name] for name in TERMS], priors["relevance"], rotation)
    return Covariance([own, *guides], Prior("nugget", *NUGGETS[noise]))
