"""The expected improvement of a value or of a front's hypervolume, as logarithms that do not underflow."""

import numpy as np
from moocore import filter_dominated
from scipy.special import erfcx, ndtr

MOST_BOXES = 600
NEGLIGIBLE = 0.02  # of the distance between neighbours on the front
BEYOND = 0.1  # the reference point lies this share of the front's extent beyond it


def log_expected_improvement(best: float, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
    """log E max(best − Y, 0) for a normal Y, in the form of Ament and others (2023)."""
    z = (best - mean) / std
    far = np.abs(z)
    tail = np.maximum(1 - far * np.sqrt(np.pi / 2) * erfcx(far / np.sqrt(2)), 0.5 / (far * far + 3))
    below = np.log(tail / np.sqrt(2 * np.pi)) - far * far / 2
    return np.log(std) + np.logaddexp(below, np.log(np.maximum(z, 1e-300)), where=z > 0, out=below.copy())


class Hypervolume:
    """The region that a front does not dominate, cut into boxes. Objectives are to be minimised.

    The reference point lies beyond the front, and at least at `far`, so that a front is free to grow longer.
    """

    def __init__(self, points: np.ndarray, far: np.ndarray) -> None:
        front = filter_dominated(points) if len(points) > 1 else points
        self.least, extent = front.min(0), np.ptp(front, axis=0)
        self.unit = np.maximum((1 + BEYOND) * extent, far - self.least)
        self.unit[self.unit == 0] = 1.0
        # A gain too small to matter must not count, or a sliver along the reference point would look large.
        front = (front - self.least - NEGLIGIBLE / len(front) * extent) / self.unit
        reference, stride = np.ones(len(far)), 1 + len(front) * (len(far) - 1) ** 2 // MOST_BOXES
        front = front[np.argsort(front[:, 0])][::stride]  # a large front is thinned, to save time
        low, high = boxes(front, reference)
        while len(low) > MOST_BOXES:
            low, high = boxes(front := front[np.arange(len(front)) % 4 > 0], reference)
        self.low, self.high = low.clip(-1e3), high
        corners = np.array([self.low, self.high]).transpose(2, 0, 1)
        self._edges = [np.unique(each, return_inverse=True) for each in corners]

    def log_expected_gain(self, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
        """For independent normal objectives, with a row for each point. Each box gives a product."""
        mean, std, volume = (mean - self.least) / self.unit, std / self.unit + 1e-9, 1.0
        for (edges, (low, high)), m, s in zip(
            self._edges, mean.T[:, :, None], std.T[:, :, None], strict=True
        ):
            z = (edges - m) / s
            # The last term is a heavy tail, which leaves a slope to follow where no gain is expected.
            below = s * (z * ndtr(z) + np.exp(-np.minimum(z * z, 200) / 2) / np.sqrt(2 * np.pi))
            below += 1e-6 / (1 + np.maximum(m - edges, 0)) ** 4 * (edges > -1e3)
            volume = volume * np.maximum(below[:, high] - below[:, low], 0)
        return np.log(np.sum(volume, axis=1) + 1e-300)


def boxes(front: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lower and upper corners of disjoint boxes that hold what lies below `reference` and is not dominated."""
    low, high = np.full((1, len(reference)), -np.inf), reference[None]
    for point in front[np.lexsort(front.T[::-1])]:
        is_cut = (high > point).all(1)
        lows, highs, rest_low, rest_high = [low[~is_cut]], [high[~is_cut]], low[is_cut], high[is_cut]
        for axis, value in enumerate(point):
            piece, has_room = rest_high.copy(), rest_low[:, axis] < value
            piece[:, axis] = value
            lows.append(rest_low[has_room])
            highs.append(piece[has_room])
            rest_low[has_room, axis] = value
        low, high = np.vstack(lows), np.vstack(highs)
    return low, high
