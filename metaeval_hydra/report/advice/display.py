"""The advice's tables as people read them, on the terminal and in the report."""

import numpy as np
import pandas as pd

LEGEND = (
    "All measures are on unseen rows, with 90% intervals. Regret is 0 if the predicted best is the best, "
    "and 1 for a blind choice. Top agreement is the rank correlation among the best quarter of the rows. "
    "Drift is how far the optimum moves between folds, as a share of the ranges. The score combines these "
    "with the error on the best rows, and lower is better."
)


def ranking_text(ranking: pd.DataFrame) -> pd.DataFrame:
    def spans(name: str) -> list[str]:
        rows = ranking[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        return ["–" if np.isnan(x) else f"{x:.2f} ({low:.2f} to {high:.2f})" for x, low, high in rows]

    return pd.DataFrame(
        {
            "model": ranking["model"],
            "beats chance": np.where(ranking["beats_chance"], "yes", "no"),
            "score": ["–" if np.isnan(score) else f"{score:.3g}" for score in ranking["score"]],
            "regret": spans("regret"),
            "top agreement": spans("top_agreement"),
            "drift": np.where(ranking["flat"], "flat", ranking["drift"].map("{:.2f}".format)),
            "R²": spans("r2"),
        }
    )


def suggestions_text(suggestions: pd.DataFrame) -> pd.DataFrame:
    """A column for each point, so that any number of inputs fits the page."""
    points = [f"point {k}" for k in range(1, len(suggestions) + 1)]
    text = pd.DataFrame([_column_text(suggestions[name]).tolist() for name in suggestions], columns=points)
    text.insert(0, "", suggestions.columns)
    return text


def _column_text(column: pd.Series) -> pd.Series:
    """Someone may type these into a simulator, so they keep more digits than other tables do."""
    if column.dtype.kind != "f":
        return column.astype(str)
    spread, size = np.ptp(column), column.abs().max()
    digits = min(max(6, int(np.log10(size / spread)) + 3), 12) if spread else 7
    if not 1e-4 <= size < 1e12:
        return column.map(lambda value: f"{value:.{digits}g}")
    return column.map(lambda value: np.format_float_positional(value, digits, fractional=False, trim="-"))
