"""Monotone scales for the output, on one of which a function may be far simpler than it looks."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import boxcox1p, inv_boxcox1p

from metaeval_hydra.surrogates.likelihood import Targets

POWERS = (0.0, 0.5)
OFFSETS = (0.1, 0.4, 1.5)  # of the gap between the least value and the median


class Warp(NamedTuple):
    """Box and Cox's transform of 1 + (t − least) / offset, divided by `scale`. It maps `least` to 0.

    A negative offset beyond least − most, with a negative scale, stretches high values instead of low ones.
    """

    power: float
    offset: float
    least: float
    most: float
    scale: float = 1.0

    def forward(self, t: np.ndarray | float) -> np.ndarray:
        return boxcox1p((t - self.least) / self.offset, self.power) / self.scale

    def log_slope(self, t: np.ndarray) -> np.ndarray:
        return (self.power - 1) * np.log1p((t - self.least) / self.offset) - np.log(self.offset * self.scale)

    def extended(self, t: np.ndarray) -> np.ndarray:
        """`forward`, going straight on beyond the data. It is the inverse of `backward`."""
        within = np.clip(t, self.least, self.most)
        return self.forward(within) + (t - within) * np.exp(self.log_slope(within))

    def backward(self, warped: np.ndarray) -> np.ndarray:
        """It goes straight on beyond the data, where the true inverse would level off or explode."""
        within = warped.clip(0, self.forward(self.most))
        t = self.least + self.offset * inv_boxcox1p(within * self.scale, self.power)
        return t + (warped - within) * np.exp(-self.log_slope(t))


def candidates(t: np.ndarray, rows: np.ndarray) -> tuple[list[Warp], Targets]:
    """Warps, of which the first changes nothing, and the values in `rows` under each."""
    least, most, values = float(t.min()), float(t.max()), t[rows]
    gap = max(float(np.median(values)) - least, 1e-6)
    warps = [Warp(1.0, 1.0, least, most)]
    warps += [Warp(power, offset * gap, least, most) for power in POWERS for offset in OFFSETS]
    return rivals(warps, values, 3.0)


def rivals(warps: list[Warp], values: np.ndarray, penalty: float) -> tuple[list[Warp], Targets]:
    """The warps scaled to a spread of 1, and the values under each. All but the first must earn `penalty`."""
    stacked: Any = Warp(*np.array(warps).T[:, :, None])
    stacked = stacked._replace(
        scale=np.array([[row.std() or 1.0] for row in stacked.forward(values)]) * stacked.scale
    )
    # The Jacobian makes the likelihoods comparable. The level takes up one of the rows.
    costs = -(len(values) - 1) * stacked.log_slope(values).mean(1)
    costs[1:] += penalty
    scaled = [
        warp._replace(scale=float(scale)) for warp, scale in zip(warps, np.ravel(stacked.scale), strict=True)
    ]
    return scaled, Targets(stacked.forward(values).T.copy(), costs)
