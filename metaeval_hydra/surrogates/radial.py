"""What SVR and the RBF share once they are fitted."""

from typing import Any, ClassVar

import numpy as np

from metaeval_hydra.surrogates.kernels import KernelSum, Profile
from metaeval_hydra.surrogates.scaled import Scaled


class Radial(Scaled):
    """intercept + Σ_j weights_j PROFILE(−|stretch z − centres_j|²)."""

    STATE = (*Scaled.STATE, "stretch_", "centres_", "weights_", "intercept_")
    PROFILE: ClassVar[Profile]

    def _set(self, stretch: float, centres: np.ndarray, weights: np.ndarray, intercept: float) -> None:
        self.stretch_, self.centres_ = stretch, centres
        self.weights_, self.intercept_ = weights, float(intercept)
        self._sum = KernelSum(type(self).PROFILE, centres, weights)

    def _load(self, state: dict[str, Any]) -> None:
        super()._load(state)
        if "weights_" in state:
            self._set(self.stretch_, self.centres_, self.weights_, self.intercept_)

    def _predict(self, Z: np.ndarray) -> np.ndarray:
        return self._sum(Z * self.stretch_) + self.intercept_
