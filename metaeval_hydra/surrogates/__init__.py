"""The models. Each is a scikit-learn regressor that scales its own inputs and outputs."""

lazy from metaeval_hydra.surrogates.auto import Auto
lazy from metaeval_hydra.surrogates.columns import ByColumns, CoarseTrend
lazy from metaeval_hydra.surrogates.controls import Exact, Linear, Mean
lazy from metaeval_hydra.surrogates.kriging import Kriging
lazy from metaeval_hydra.surrogates.outputs import ByOutput
lazy from metaeval_hydra.surrogates.rbf import Multiquadric
lazy from metaeval_hydra.surrogates.surrogate import Surrogate
lazy from metaeval_hydra.surrogates.svr import SupportVectors
lazy from metaeval_hydra.surrogates.trees import DecisionTree, RandomForest

__all__ = [
    "Auto",
    "ByColumns",
    "ByOutput",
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
