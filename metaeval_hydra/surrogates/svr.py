"""Support vector regression: libsvm fits, and one matrix product predicts."""

from typing import Any

import numpy as np
from sklearn.svm import SVR

from metaeval_hydra.surrogates.kernels import KernelSum, gaussian
from metaeval_hydra.surrogates.scaled import Scaled


class SupportVectors(Scaled):
    """The kernel is exp(−gamma r² / dims) on standardised inputs, so 1 is scikit-learn's "scale".

    With a huge C, libsvm can run for hours, so it stops after `max_passes` iterations for each sample.
    """

    STATE = (*Scaled.STATE, "stretch_", "centres_", "weights_", "intercept_")

    def __init__(
        self, C: float = 1.0, epsilon: float = 0.1, gamma: float = 1.0, max_passes: int = 200
    ) -> None:
        self.C = C
        self.epsilon = epsilon
        self.gamma = gamma
        self.max_passes = max_passes

    def _fit(self, Z: np.ndarray, t: np.ndarray) -> None:
        gamma = self.gamma / self._live_inputs
        machine = SVR(C=self.C, epsilon=self.epsilon, gamma=gamma, max_iter=self.max_passes * len(t)).fit(
            Z, t
        )
        self.stretch_ = float(np.sqrt(gamma))
        self.centres_ = machine.support_vectors_ * self.stretch_
        self.weights_, self.intercept_ = machine.dual_coef_[0], float(machine.intercept_[0])
        self._load({})

    def _load(self, state: dict[str, Any]) -> None:
        super()._load(state)
        if hasattr(self, "weights_"):
            self._sum = KernelSum(gaussian, self.centres_, self.weights_)

    def _predict(self, Z: np.ndarray) -> np.ndarray:
        return self._sum(Z * self.stretch_) + self.intercept_
