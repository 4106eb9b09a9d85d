"""A paper's claims, each with the checks that decide it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pandas as pd

from metaeval_hydra.report.cells import cell
from metaeval_hydra.report.item import Item
from metaeval_hydra.report.runs import Runs

type Check = tuple[str, float, bool]  # what was measured, its value, and whether it passes
type Checks = Iterable[Check]


@dataclass(frozen=True)
class Claim:
    text: str
    rule: str
    checks: Callable[[pd.DataFrame], Checks]


class Claims(list[Claim]):
    """Called as a decorator, it adds a function of checks."""

    def __call__(self, text: str, rule: str) -> Callable[[Callable[[pd.DataFrame], Checks]], None]:
        return lambda checks: self.append(Claim(text, rule, checks))


def verdict(passes: list[bool]) -> str:
    return "holds" if all(passes) else "holds in part" if 2 * sum(passes) >= len(passes) else "does not hold"


def judged(claims: Iterable[Claim], runs: Runs, frame: pd.DataFrame) -> Item:
    rows = []
    for claim in claims:
        try:
            checks = list(claim.checks(frame))
        except KeyError, IndexError:  # a narrowed preset lacks a model or a sampler
            checks = []
        if checks and not any(pd.isna(value) for _, value, _ in checks):
            passes = [bool(passed) for *_, passed in checks]
            result = f"{verdict(passes)} ({sum(passes)} of {len(passes)})"
            measured = "; ".join(f"{label} {cell(float(value))}" for label, value, _ in checks)
        else:
            result, measured = "not tested", "The runs that it needs are not there."
        rows.append({"claim": claim.text, "verdict": result, "each check": claim.rule, "measured": measured})
    text = (
        "A claim holds if all its checks pass, holds in part if at least half do, and otherwise does not hold. "
        f"The verdicts rest on {len(runs.finished):,} of the preset's {len(runs.frame):,} cells."
    )
    return Item("claims", "The paper's claims", text, pd.DataFrame(rows))
