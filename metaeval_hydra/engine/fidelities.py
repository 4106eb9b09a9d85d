"""Which cheaper fidelities help, and when one is to be called."""

from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from metaeval_hydra.engine.design import SAME
from metaeval_hydra.engine.samples import Samples

TOO_COSTLY = 0.6  # of a full call
MOST_PAIRS = 7  # full calls that are repeated at a level, to see whether it agrees with them
AGREEMENT = {4: 0.9, 5: 0.85, 6: 0.8, 7: 0.75}  # the correlation that so many pairs must show
SHARE = 0.8  # what the cheap calls may cost, as a share of the full ones
MOST_CALLS = 12  # cheap calls for each full one, since even a free call takes time
ENOUGH = 25  # cheap calls for each column, after which there is one for each full call


class Fidelities:
    def __init__(self, samples: Samples) -> None:
        self.samples, self.history, self.costs = samples, samples.history, samples.history.task.costs
        self.counts = np.bincount(self.history.fidelity, minlength=len(self.costs))
        self.levels = range(1, len(self.costs))

    @cached_property
    def trusted(self) -> list[int]:
        return [level for level in self.levels if self._agrees(level)]

    @cached_property
    def guiding(self) -> list[int]:
        """A level with many calls may guide the models even so, since they learn how far to follow it."""
        return [
            level for level in self.levels if level in self.trusted or self.counts[level] > 2 * MOST_PAIRS
        ]

    def unpaired(self) -> tuple[np.ndarray, int] | None:
        """A full call that is still to be repeated at a cheaper level."""
        rows = self.samples.full[self.history.allowed[self.samples.full]][:MOST_PAIRS]
        for level in self.levels:
            if self.costs[level] < TOO_COSTLY:
                is_unpaired = self._partners(rows, level) < 0
                if is_unpaired.any():
                    return self.samples.U[rows[is_unpaired][0]], level
        return None

    def due(self) -> int:
        """The trusted level that has had the least spent on it, or 0 once the cheap calls have had their share."""
        levels, spent = (
            [level for level in self.trusted if self.costs[level] < TOO_COSTLY],
            self.counts * self.costs,
        )
        full, cheap = self.counts[0], self.counts[1:].sum()
        most = min(MOST_CALLS * full, ENOUGH * (self.samples.space.dims + 1) + full)
        if not levels or spent[1:].sum() >= SHARE * full or cheap >= most:
            return 0
        return min(levels, key=lambda level: spent[level])

    def _partners(self, rows: np.ndarray, level: int) -> np.ndarray:
        """For each row, the call of this level at the same point, or −1."""
        own = np.flatnonzero(self.history.fidelity == level)
        is_same = cdist(self.samples.U[rows], self.samples.U[own], "chebyshev") <= SAME
        return (is_same * (own + 1)).max(1, initial=0) - 1

    def _agrees(self, level: int) -> bool:
        rows = self.samples.full[:200]
        partners = self._partners(rows, level)
        full, cheap = self.samples.Y[rows[partners >= 0]], self.samples.Y[partners[partners >= 0]]
        verdicts = []
        for both in np.array([full.T, cheap.T]).transpose(1, 0, 2):
            both = both[:, ~np.isnan(both[1])]
            if both.shape[1] >= min(AGREEMENT) and np.ptp(both, axis=1).all():
                both = (both - both.min(1, keepdims=True)) / np.ptp(both, axis=1, keepdims=True)
                ranks = both.argsort(1).argsort(1)
                correlation = (np.corrcoef(both)[0, 1] + np.corrcoef(ranks)[0, 1]) / 2
                verdicts.append(correlation > AGREEMENT[min(both.shape[1], MOST_PAIRS)])
        return bool(verdicts) and np.mean(verdicts) >= 0.5
