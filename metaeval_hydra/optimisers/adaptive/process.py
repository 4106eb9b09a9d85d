"""A Gaussian process for the neighbourhood of one point, which learns the problem's metric as it goes."""

import numpy as np
from scipy.linalg import lapack
from scipy.spatial.distance import cdist

from metaeval_hydra.optimisers.adaptive.kernel import GUIDE, LINEAR, MATERN, QUADRATIC, REMAINDER, Kernel


def matern(distance: np.ndarray, length: float) -> tuple[np.ndarray, np.ndarray]:
    """The Matérn 5/2 kernel, and its derivative by the squared distance."""
    r = distance * (np.sqrt(5) / length)
    decay = np.exp(-np.minimum(r, 60.0))
    first = (1 + r) * decay
    return first + r * r * decay / 3, first * (-5 / 6 / length**2)


def inverse_factor(K: np.ndarray) -> np.ndarray:
    """L⁻¹ for K = L Lᵀ, with the least jitter that makes K positive definite."""
    for jitter in 10.0 ** np.arange(-14, 1, 2):
        factor, failed = lapack.dpotrf(K + np.diag(jitter * K.diagonal()), lower=True, overwrite_a=True)
        if not failed:
            break
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


class Process:
    """Fitted to the columns of Y at the rows of X. They share the kernel, each at its own scale."""

    def __init__(self, kernel: Kernel, centre: np.ndarray, X: np.ndarray, Y: np.ndarray) -> None:
        self.kernel, self.centre, self.curvature = kernel, centre, kernel.curvature
        offsets = X - centre
        Z = offsets @ kernel.whiten
        radius = np.sqrt((Z * Z).sum(1).mean()) or 1.0
        self.whiten, self.Z = kernel.whiten / radius, Z / radius
        self.length, self.weights = kernel.length, kernel.weights
        guide = self._guide(offsets)
        self.guide_size = np.sqrt((guide**2).mean()) or 1.0
        self.guide = guide / self.guide_size

        self.linear = 1 + self.Z @ self.Z.T
        smooth, self.slope = matern(cdist(self.Z, self.Z), self.length)
        self.parts = self.linear, self.linear**2, smooth, np.outer(self.guide, self.guide)
        self.noises = np.array([(self.Z**2).sum(1) ** 3, np.ones(len(X))])
        K = np.diag(self.weights[REMAINDER:] @ self.noises)
        for weight, part in zip(self.weights, self.parts, strict=False):
            K += weight * part
        self.root = inverse_factor(K)
        white = self.root @ Y
        self.alpha, self.scale = self.root.T @ white, np.sqrt((white**2).mean(0))

    def _guide(self, offsets: np.ndarray) -> np.ndarray:
        return ((offsets @ self.curvature) * offsets).sum(-1) / 2

    @property
    def rho(self) -> float:
        """The guide's coefficient in the first output."""
        return float(self.weights[GUIDE] * self.guide @ self.alpha[:, 0] / self.guide_size)

    def learn(self) -> None:
        """Move the kernel one step up the marginal likelihood. This fit keeps the kernel that it had."""
        varying = self.scale > 0
        if not varying.any():
            return
        alpha = self.alpha[:, varying] / self.scale[varying]
        fit, inverse = alpha @ alpha.T / varying.sum(), self.root.T @ self.root
        self._learn_weights(fit, inverse)
        self._learn_metric(fit - inverse)

    def _learn_weights(self, fit: np.ndarray, inverse: np.ndarray) -> None:
        """MacKay's fixed point: each weight is multiplied by what its part explains over what it costs."""
        explained, cost = (
            np.array([*(np.vdot(M, part) for part in self.parts), *(self.noises @ M.diagonal())])
            for M in (fit, inverse)
        )
        self.kernel.reweigh(np.divide(explained, cost, out=np.ones_like(cost), where=cost > 0))

    def _learn_metric(self, surprise: np.ndarray) -> None:
        """`surprise` is twice the likelihood's gradient by the kernel matrix. The chain rule does the rest."""
        Z, weights = self.Z, self.weights
        pairs = weights[MATERN] * surprise * self.slope
        smooth = (Z.T * pairs.sum(1) - Z.T @ pairs) @ Z
        polynomial = Z.T @ (surprise * (weights[LINEAR] / 2 + weights[QUADRATIC] * self.linear)) @ Z
        self.kernel.stretch(smooth + polynomial)
        self.kernel.lengthen(-np.trace(smooth) / np.sqrt(len(Z)) / 4)

    def predict(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation, with a row for each point and a column for each output."""
        offsets, (a, b, c, g) = X - self.centre, self.weights[:REMAINDER]
        Z, guide = offsets @ self.whiten, self._guide(offsets) / self.guide_size
        linear, own = 1 + Z @ self.Z.T, 1 + (Z * Z).sum(1)
        k = (a + b * linear) * linear + c * matern(cdist(Z, self.Z), self.length)[0]
        k += g * np.outer(guide, self.guide)
        variance = (a + b * own) * own + c + g * guide**2 - ((k @ self.root.T) ** 2).sum(1)
        return k @ self.alpha, np.sqrt(np.maximum(variance, 0))[:, None] * self.scale

    def bound(self, x: np.ndarray, caution: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mean + caution × standard deviation of each output at one point, and the Jacobian of that."""
        offset, (a, b, c, g) = x - self.centre, self.weights[:REMAINDER]
        z, tilt = offset @ self.whiten, self.curvature @ offset / self.guide_size
        guide, apart = tilt @ offset / 2, z - self.Z
        linear, own = 1 + self.Z @ z, 1 + z @ z
        smooth, slope = matern(np.sqrt(np.einsum("ij,ij->i", apart, apart)), self.length)
        k = (a + b * linear) * linear + c * smooth + g * guide * self.guide
        white = self.root @ k
        spread = np.sqrt(max((a + b * own) * own + c + g * guide**2 - white @ white, 0) + 1e-14)
        pull = caution * self.scale / spread
        mix = self.alpha.T - pull[:, None] * (white @ self.root)
        by_z = (mix * (a + 2 * b * linear)) @ self.Z + (mix * (2 * c * slope)) @ apart
        by_z += pull[:, None] * ((a + 2 * b * own) * z)
        by_guide = g * (mix @ self.guide + pull * guide)
        return k @ self.alpha + pull * spread**2, by_z @ self.whiten.T + by_guide[:, None] * tilt
