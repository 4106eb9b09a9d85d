"""What is left of a process's covariance once it is known at some points. The values there play no part."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dpotrf, dtrtri

from metaeval_hydra.surrogates.covariance import Covariance, Points


class Projection(NamedTuple):
    """New points as the known ones see them. Their covariance is the prior's − whiteᵀ white + level levelᵀ."""

    cross: np.ndarray  # the prior covariance, with a column for each known point
    white: np.ndarray
    level: np.ndarray  # what the error of the estimated level adds
    variance: np.ndarray  # without the nugget


class Posterior:
    """For an amplitude of 1. It overwrites `factor`, the lower Cholesky factor at the known `points`."""

    def __init__(self, covariance: Covariance, p: np.ndarray, points: Points, factor: np.ndarray) -> None:
        self._parts = [part.against(own, A) for part, own, A in covariance.each(p, points)]
        self._inverse = dtrtri(factor, lower=1, overwrite_c=1)[0]
        self._ones = dtrmm(1.0, self._inverse, np.ones((len(factor), 1)), lower=1)[:, 0]
        self._information = self._ones @ self._ones

    def at(self, new: Points) -> Projection:
        cross, prior = self._parts[0](new[0])
        for part, A in zip(self._parts[1:], new[1:], strict=True):
            matrix, diagonal = part(A)
            cross += matrix
            prior = prior + diagonal
        white = dtrmm(1.0, self._inverse, cross.T, lower=1)
        level = 1 - self._ones @ white
        rest = prior - np.einsum("ij,ij->j", white, white) + level**2 / self._information
        return Projection(cross, white, level / self._information**0.5, np.maximum(rest, 0))


def cholesky(K: np.ndarray) -> np.ndarray:
    """The lower factor. The diagonal grows if rounding leaves the matrix singular."""
    for jitter in (0, *10.0 ** np.arange(-14, 3)):
        factor, failed = dpotrf(K + np.diag(jitter * np.abs(K.diagonal())) if jitter else K, lower=1)
        if not failed:
            return factor
    raise np.linalg.LinAlgError("The covariance matrix is not finite.")
