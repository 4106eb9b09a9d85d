"""How a model of a cheaper fidelity enters the model of the full one."""

from typing import TYPE_CHECKING

import numpy as np

from metaeval_hydra.surrogates.covariance import Against, Part, Prior, Slopes

if TYPE_CHECKING:
    from metaeval_hydra.engine.model import Model


class Guide(Part):
    """An unknown multiple of a cheaper fidelity, which is itself known only as far as its model knows it.

    With that model's posterior mean m and covariance C, this covariance is a multiple of m m′ + C. Both are
    scaled to the model's spread at the points U.
    """

    def __init__(self, model: Model, U: np.ndarray) -> None:
        self.model, self.priors = model, [Prior("guide", 2, 4, -12, 14)]
        mean, std = model.predict(U)
        self.level, self.unit = mean.mean(), np.sqrt(mean.var() + (std**2).mean()) + 1e-9

    def embed(self, Z: np.ndarray) -> np.ndarray:
        """The mean, the columns that turn the prior covariance into C, and the points as the model embeds them."""
        model = self.model
        (own,) = model.covariance.embed(Z)
        seen, spread = model.posterior.at([own]), np.sqrt(model.amplitude) / self.unit
        mean = (model.level + seen.cross @ model.weights - self.level) / self.unit
        return np.column_stack([mean, spread * seen.level, spread * seen.white.T, own])

    def against(self, p: np.ndarray, B: np.ndarray) -> Against:
        model, size, edge = self.model, np.exp(p[0]), 2 + len(self.model.U)
        prior = model.covariance.parts[0].against(model.p[:-1], B[:, edge:])
        signs, scale = np.where(np.arange(edge) < 2, size, -size), size * model.amplitude / self.unit**2

        def covariances(A: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            (matrix, diagonal), signed = prior(A[:, edge:]), A[:, :edge] * signs
            return scale * matrix + signed @ B[:, :edge].T, scale * diagonal + (signed * A[:, :edge]).sum(1)

        return covariances

    def matrix(self, p: np.ndarray, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        K = self.against(p, B)(A)[0]
        return (
            K + np.exp(p[0]) * 1e-9 * np.eye(len(K)) if A is B else K
        )  # C is a difference, so it has rounding

    def slopes(self, p: np.ndarray, A: np.ndarray, K: np.ndarray, alpha: np.ndarray, P: np.ndarray) -> Slopes:
        return (K @ alpha)[:, None], np.array([np.vdot(P, K)])

    def doubt(self, p: np.ndarray, point: np.ndarray) -> float:
        """The variance at a point that a call of the cheaper fidelity there would remove."""
        return float(np.exp(p[0]) * (self.model.predict(point[None])[1][0] / self.unit) ** 2)
