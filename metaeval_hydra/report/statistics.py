"""The statistics of a comparison. A unit is an independent case, such as a benchmark."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

ALPHA = 0.05
RESAMPLES = 2000


def median_interval(values: np.ndarray, units: np.ndarray) -> tuple[float, float]:
    """A 95 % percentile bootstrap interval of the median, which resamples whole units. NaN below 3 units."""
    _, unit = np.unique(units, return_inverse=True)
    count = unit.max(initial=-1) + 1
    if count < 3:
        return np.nan, np.nan
    order = np.argsort(values)
    ordered, unit, rng = values[order], unit[order], np.random.default_rng(0)
    medians = np.empty(RESAMPLES)
    for index in range(RESAMPLES):
        below = np.cumsum(np.bincount(rng.integers(count, size=count), minlength=count)[unit])
        medians[index] = ordered[np.searchsorted(below, [(below[-1] + 1) // 2, below[-1] // 2 + 1])].mean()
    low, high = np.quantile(medians, [ALPHA / 2, 1 - ALPHA / 2], method="nearest")  # some may be infinite
    return float(low), float(high)


@dataclass
class Paired:
    wins: int
    ties: int
    losses: int
    effect: float  # the matched-pairs rank-biserial correlation, from −1 to 1
    p: float  # of Wilcoxon's signed-rank test, two-sided


def paired(advantages: np.ndarray) -> Paired:
    """One difference for each unit, positive where the first contender is better."""
    decided = advantages[np.abs(advantages) > 1e-9]
    wins, ranks = int((decided > 0).sum()), stats.rankdata(np.abs(decided))
    effect = float(np.sign(decided) @ ranks / ranks.sum()) if len(decided) else 0.0
    p = float(stats.wilcoxon(decided).pvalue) if len(decided) > 1 else 1.0
    return Paired(wins, len(advantages) - len(decided), len(decided) - wins, effect, p)


def holm(p: np.ndarray) -> np.ndarray:
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)))
    return adjusted


def critical_difference(contenders: int, units: int) -> float:
    """Nemenyi's: mean ranks that lie closer together than this are not shown to differ."""
    q = stats.studentized_range.ppf(1 - ALPHA, contenders, np.inf) / np.sqrt(2)
    return float(q * np.sqrt(contenders * (contenders + 1) / (6 * units)))


def knee(sizes: np.ndarray, quality: np.ndarray, logarithmic: bool) -> float:
    """The size whose point is nearest to (0, 1), with sizes scaled to run from 0 to 1."""
    x = np.log(sizes) if logarithmic else np.asarray(sizes, dtype=float)
    x = (x - x.min()) / (np.ptp(x) or 1.0)
    return float(sizes[np.nanargmin(np.hypot(x, 1 - quality))])
