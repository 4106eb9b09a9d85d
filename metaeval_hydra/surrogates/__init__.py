"""The models. Each is a scikit-learn regressor that scales its own inputs and outputs."""

from metaeval_hydra.surrogates.auto import Auto
from metaeval_hydra.surrogates.columns import ByColumns, CoarseTrend
from metaeval_hydra.surrogates.controls import Exact, Linear, Mean
from metaeval_hydra.surrogates.kriging import Kriging
from metaeval_hydra.surrogates.rbf import Multiquadric
from metaeval_hydra.surrogates.surrogate import Surrogate
from metaeval_hydra.surrogates.svr import SupportVectors
from metaeval_hydra.surrogates.trees import DecisionTree, RandomForest

__all__ = [
    "Auto",
    "ByColumns",
    "CoarseTrend",
    "DecisionTree",
    "Exact",
    "Kriging",
    "Linear",
    "Mean",
    "Multiquadric",
    "RandomForest",
    "SupportVectors",
    "Surrogate",
]
