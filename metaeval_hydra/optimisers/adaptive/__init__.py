"""The optimiser for simulations that take hours."""

from metaeval_hydra.optimisers.adaptive.restarts import Adaptive

__all__ = ["Adaptive"]
