"""Drawings of a tuning study."""

import numpy as np
from matplotlib.figure import Figure

from metaeval_hydra.experiments.tuning.study import Study
from metaeval_hydra.report import style


def history(study: Study) -> Figure:
    figure, ((axes,),) = style.new_figure(panel=(5, 3))
    figure.set_layout_engine(None)  # laying it out takes as long as drawing it
    figure.subplots_adjust(0.15, 0.14, 0.97, 0.97)
    states, scores = np.array([t.state for t in study.trials]), np.array([t.score for t in study.trials])
    numbers = np.arange(len(scores))
    axes.plot(
        numbers[states == "complete"], scores[states == "complete"], "o", color=style.BLUE, label="complete"
    )
    axes.plot(numbers[states == "pruned"], scores[states == "pruned"], "x", color="#888888", label="pruned")
    best = np.fmin.accumulate(np.where(states == "complete", scores, np.nan))
    axes.step(numbers, best, where="post", color=style.RED, label="best so far")
    axes.set(xlabel="trial (0 has the model's own settings)", ylabel=study.score_name)
    axes.legend(loc="upper right", frameon=True)
    return figure


def importance(study: Study) -> Figure:
    figure, ((axes,),) = style.new_figure(panel=(5, 0.6 + 0.3 * len(study.space)))
    shares = study.importances()
    axes.barh(list(shares)[::-1], list(shares.values())[::-1], color=style.BLUE)
    axes.set(xlabel="importance (PED-ANOVA)" if shares else "too few complete trials to tell")
    return figure
