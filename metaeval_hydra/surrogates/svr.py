"""Support vector regression: libsvm fits, and one matrix product predicts."""

import numpy as np
from sklearn.svm import SVR

from metaeval_hydra.surrogates.kernels import gaussian
from metaeval_hydra.surrogates.radial import Radial


class SupportVectors(Radial):
    """The kernel is exp(−gamma r² / dims) on standardised inputs, so 1 is scikit-learn's "scale".

    With a huge C, libsvm can run for hours, so it stops after `max_passes` iterations for each sample.
    """

    PROFILE = gaussian

    def __init__(
        self, C: float = 1.0, epsilon: float = 0.1, gamma: float = 1.0, max_passes: int = 200
    ) -> None:
        self.C = C
        self.epsilon = epsilon
        self.gamma = gamma
        self.max_passes = max_passes

    def _fit(self, Z: np.ndarray, t: np.ndarray) -> None:
        gamma = self.gamma / self._live_inputs
        machine = SVR(C=self.C, epsilon=self.epsilon, gamma=gamma, max_iter=self.max_passes * len(t))
        machine.fit(Z, t)
        stretch = float(np.sqrt(gamma))
        self._set(stretch, machine.support_vectors_ * stretch, machine.dual_coef_[0], machine.intercept_[0])
