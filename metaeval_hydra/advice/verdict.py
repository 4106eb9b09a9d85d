"""The ranking in a sentence."""

import numpy as np

from metaeval_hydra.advice.dataset import Dataset
from metaeval_hydra.advice.ranking import LEAST_INDEPENDENT, Ranking, independent_rows
from metaeval_hydra.advice.wording import listed

ROUGH = 0.3  # a regret above which the best bet is more a direction than an answer


def verdict(ranking: Ranking, data: Dataset) -> str:
    if ranking.winner is None:
        return f"Trust none of them: {_why_none(data)}."
    best = ranking.table.iloc[0]
    evidence = (
        f"its choice among unseen rows makes {1 - best.regret:.0%} of the possible gain "
        f"({max(0, 1 - best.regret_high):.0%} to {1 - best.regret_low:.0%}), and its R² is {best.r2:.2f}"
    )
    caution = ", so take its optimum as a rough guide" if best.regret > ROUGH or best.r2 < 0.5 else ""
    if ranking.tied:
        names = listed([ranking.winner, *ranking.tied])
        return f"It is a tie between {names}; {ranking.winner} leads and is used: {evidence}{caution}."
    return f"Trust {ranking.winner}: {evidence}{caution}."


def _why_none(data: Dataset) -> str:
    if np.ptp(data.done.y) == 0:
        return f"{data.target.output} is {data.done.outputs[0, 0]:g} in every row"
    if independent_rows(data) < LEAST_INDEPENDENT:
        return f"{data.n_groups} independent results are too few to test a model"
    return "no model orders unseen rows clearly better than chance"
