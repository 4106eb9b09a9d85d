"""The advice as one offline page."""

import warnings

from metaeval_hydra.advice import diagnostics
from metaeval_hydra.advice.result import Advice, Workings
from metaeval_hydra.core.seeds import stream
from metaeval_hydra.report import style
from metaeval_hydra.report.advice import figures
from metaeval_hydra.report.advice.display import LEGEND, ranking_text, suggestions_text
from metaeval_hydra.report.page import Section, page

MOST_SLICES = 12


def report(advice: Advice) -> str:
    request = advice.workings.region.data.request
    with warnings.catch_warnings(), style.applied():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page's own text shows such names in full
        drawn = _accuracy(advice.workings) + _behaviour(advice.workings)
    sections = [
        Section(
            "What to simulate next",
            [f"The prediction is of {request.target}, and its uncertainty is one standard deviation."],
            tables=[suggestions_text(advice.suggestions)],
        ),
        Section("Ranking", [LEGEND], tables=[ranking_text(advice.ranking)]),
        Section("How the table was read", advice.notes),
        *drawn,
    ]
    return page(
        f"{'Maximise' if request.maximise else 'Minimise'} {request.target}", sections, advice.verdict
    )


def _accuracy(workings: Workings) -> list[Section]:
    data = workings.region.data
    models = [each for each in workings.assessments if each.name != "mean"]
    errors = diagnostics.learning_curve(models[0], data, workings.folds, stream(workings.seed, "learning"))
    return [
        Section(
            "Predicted against actual",
            ["Each row is predicted by a fit that saw neither it nor its neighbours."],
            [figures.predicted_against_actual(models, data)],
        ),
        Section(
            "Learning curve",
            [f"The error of {models[0].name} on unseen rows. While it still falls, more runs will help."],
            [figures.learning_line(errors, models[0].name, data.request.target)],
        ),
    ]


def _behaviour(workings: Workings) -> list[Section]:
    if workings.forecast is None:
        reason = "No model is trusted, so neither the inputs that matter nor an optimum can be shown."
        return [Section("Inputs that matter", [reason])]
    data, best = workings.region.data, workings.assessments[0]
    shares = diagnostics.importance(best, data, stream(workings.seed, "importance"))
    sections = [
        Section(
            "Inputs that matter",
            [f"According to {best.name}. Inputs that act together each count, so the shares may exceed 1."],
            [figures.importance_bars(shares, best.name)],
        )
    ]
    if len(workings.points):
        free = {each.name: each for each in data.allowed.inputs if each.columns}
        slices = [
            diagnostics.slice_through(workings.points[0], free[name], workings.region, workings.forecast)
            for name in [name for name in shares.index if name in free][:MOST_SLICES]
        ]
        caption = (
            "One input moves at a time, and the dotted line marks the best bet. The band spans two standard "
            "deviations each way. Crosses, if any, mark where a run may fail or break a limit."
        )
        image = figures.slice_panels(slices, best.name, data.request.target)
        sections.append(Section("Slices through the optimum", [caption], [image]))
    return sections
