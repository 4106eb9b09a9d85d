"""The adaptive engine: from a history of calls and a seed to the next calls."""

lazy from metaeval_hydra.engine.api import Conclusion, conclude, predict, suggest

__all__ = ["Conclusion", "conclude", "predict", "suggest"]
