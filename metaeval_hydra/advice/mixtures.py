"""Shares that sum to a constant, and other equalities, in a table whose numbers have been rounded."""

from decimal import Decimal
from itertools import combinations

import numpy as np
import pandas as pd

from metaeval_hydra.core.rules import Rule, Step

LEAST_ROWS = 8  # for a total other than 1 or 100, which fewer rows may share by chance
MOST_SLIPS = 0.1  # the share of rows that may miss the total


def holds_to_rounding(rule: Rule, table: pd.DataFrame) -> np.ndarray:
    if not rule.is_equality or not len(table):
        return rule.holds(table)
    gap, numeric = rule.gap(table), table[list(rule.names)].select_dtypes(float)
    moved = (rule.gap({**table, name: column + _rounding(column)}) for name, column in numeric.items())
    return rule.holds(table) | (np.abs(gap) <= 1.001 * sum(np.abs(each - gap) for each in moved))


def find_mixtures(table: pd.DataFrame) -> list[Rule]:
    """A rule for each set of columns with a constant sum."""
    shares = table.select_dtypes(float).drop_duplicates()
    shares = shares.loc[:, (shares.min() >= 0) & (shares.nunique() > 1)]
    if len(shares) < 3:
        return []
    X, found = shares.to_numpy(), []
    for members in _candidates(X):
        sums = X[:, members].sum(1)
        if np.quantile(np.abs(sums - np.median(sums)), 1 - MOST_SLIPS) > 0.25 * X[:, members].std(0).sum():
            continue
        for total in (float(f"{np.median(sums):.{digits}g}") for digits in range(1, 11)):
            rule = _sum_rule(shares.columns[list(members)].tolist(), total)
            is_plausible = total in (1, 100) or (total > 0 and len(shares) >= LEAST_ROWS)
            if is_plausible and holds_to_rounding(rule, shares).mean() >= 1 - MOST_SLIPS:
                # A column too small to show in the sum is no share, so each one must earn its place.
                found.append(((np.abs(sums - total).mean() / total + 1e-12) * 1.3 ** len(members), rule))
                break
    rules: list[Rule] = []
    for _, rule in sorted(found, key=lambda each: each[0]):
        if not any(rule.names & other.names for other in rules):
            rules.append(rule)
    return rules


def _candidates(X: np.ndarray) -> list[tuple[int, ...]]:
    """Neighbouring columns, and those that a plane fitted to one column gives a slope of −1."""
    found = {tuple(range(start, end + 1)) for start, end in combinations(range(X.shape[1]), 2)}
    centred = X - X.mean(0)
    for column in range(X.shape[1]):
        slopes = np.linalg.lstsq(np.delete(centred, column, 1), centred[:, column], rcond=1e-9)[0]
        found.add(tuple(np.flatnonzero(np.abs(np.insert(slopes, column, -1) + 1) < 0.4).tolist()))
    return sorted(members for members in found if len(members) > 1)


def _sum_rule(names: list[str], total: float) -> Rule:
    steps: tuple[Step, ...] = (names[0], *(step for name in names[1:] for step in (name, np.add)))
    return Rule(f"{' + '.join(names)} == {total:.10g}", steps, (total,), np.equal)


def _rounding(column: pd.Series) -> float:
    """Half a unit of the last digit that its numbers usually have, unless such steps are too coarse for rounding."""
    last = np.median(
        [Decimal(repr(value)).normalize().as_tuple().exponent for value in column.unique()[:99].tolist()]
    )
    return min(max(0.5 * 10.0 ** min(last, 0), 1e-7 * column.abs().max()), 0.07 * np.ptp(column))
