"""What a search has learnt about its function, carried from one fit to the next.

With z the whitened offset from the centre, the kernel is a weighted sum of six parts: 1 + z·z′, (1 + z·z′)²,
Matérn 5/2, a guide from the low fidelity, a remainder of variance |z|⁶ as in Taylor's theorem, and noise.
"""

import numpy as np

LINEAR, QUADRATIC, MATERN, GUIDE, REMAINDER, NOISE = range(6)
# A few points are often explained by one part alone, and a model that has dropped the others stops
# exploring. So each weight is held in a range, relative to the largest of the first three.
LEAST = 0.03, 0.03, 1e-6, 1e-4, 1e-12, 1e-14
MOST = 1.0, 1.0, 1.0, 1e4, 1e-3
LEARNING_RATE = 0.15
FORGETTING = 0.003  # pulls the metric towards a sphere, so that no direction is neglected for ever


class Kernel:
    """`curvature` is the Hessian of the guide, or zeros. Offsets times `whiten` are whitened.

    Unless it is `noisy` it interpolates, since the likelihood would take a narrow valley for noise.
    """

    def __init__(self, curvature: np.ndarray, whiten: np.ndarray | None = None, noisy: bool = False) -> None:
        if whiten is None:
            # The guide's flattest directions are its least sure ones, so they are lifted.
            values, axes = np.linalg.eigh(curvature)
            whiten = _unit_volume(axes, np.sqrt(np.abs(values) / (np.abs(values).max() or 1.0) + 0.03))
        self.curvature, self.whiten, self.noisy = curvature, whiten, noisy
        self.length = 2.0  # of the Matérn part, in radii of the training window
        self.weights = np.array([1.0, 0.3, 0.3, 3.0, 1e-4, 1e-2 if noisy else 1e-12])

    def reweigh(self, factors: np.ndarray) -> None:
        """Weights rise fast and fall slowly: too little doubt costs more calls than too much."""
        weights = self.weights * np.clip(factors, 0.7, 10)
        self.weights = np.clip(weights / weights[:GUIDE].max(), LEAST, [*MOST, 1.0 if self.noisy else 1e-12])

    def stretch(self, gradient: np.ndarray) -> None:
        """Follow a gradient in the logarithm of the metric, keeping its volume."""
        values, axes = np.linalg.eigh(gradient)
        logs = np.clip((values - values.mean()) * LEARNING_RATE / (len(values) + 2), -0.7, 0.7)
        left, sizes, _ = np.linalg.svd(self.whiten @ axes * np.exp(logs / 2))
        self.whiten = _unit_volume(left, np.maximum(sizes, 1e-4 * sizes[0]) ** (1 - FORGETTING))

    def lengthen(self, log_factor: float) -> None:
        self.length = float(np.clip(self.length * np.exp(np.clip(log_factor, -0.2, 0.2)), 0.1, 8))


def _unit_volume(axes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return axes * (sizes / np.exp(np.log(sizes).mean())) @ axes.T
