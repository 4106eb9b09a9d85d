"""The figures that a run logs. The command line hands `drawn` to the workers."""

from typing import Any

lazy from metaeval_hydra.report import picture, style, tuning_figures  # Matplotlib is slow to import

MAX_PICTURED = 12  # runs in a sweep, since a picture takes several times as long as a small run


def drawn(setup: Any, result: Any, model: str, with_picture: bool) -> dict[str, bytes]:
    """PNG files by their artifacts' names."""
    if not (with_picture or result.tuning):
        return {}
    with style.applied():
        figures = {"picture.png": picture.of_result(setup, result, model)} if with_picture else {}
        if result.tuning:
            figures["tuning/history.png"] = tuning_figures.history(result.tuning)
            figures["tuning/importance.png"] = tuning_figures.importance(result.tuning)
        return {name: style.rendered(figure) for name, figure in figures.items()}
