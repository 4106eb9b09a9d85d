"""From a table of results to a ranking of models, a verdict and the next points to simulate."""

from metaeval_hydra.advice.pipeline import recommend
from metaeval_hydra.advice.result import Advice

__all__ = ["Advice", "recommend"]
