"""A table as Markdown and as LaTeX. Users' text stays text in both."""

import re

import pandas as pd

from metaeval_hydra.report.cells import cell
from metaeval_hydra.report.page import are_numbers

_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after \\ it would start an optional argument
    "*": "{*}",
    "Δ": r"$\Delta$",
    "²": r"$^2$",
    "×": r"$\times$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "−": "$-$",
    "–": "--",
    "·": r"$\cdot$",
}
_LONG = 40  # characters, past which a LaTeX column wraps


def _cells(table: pd.DataFrame) -> list[list[str]]:
    rows = [
        list(map(str, table.columns)),
        *([cell(value) for value in row] for row in table.itertuples(index=False)),
    ]
    return [[" ".join(text.split()) for text in row] for row in rows]


def markdown(table: pd.DataFrame) -> str:
    special = r"[\\`*|<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_])"  # an underscore inside a word is plain
    header, *rows = ([re.sub(special, r"\\\g<0>", text) for text in row] for row in _cells(table))
    rule = ["--:" if is_number else "---" for is_number in are_numbers(table)]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])


def latex(table: pd.DataFrame) -> str:
    """A tabular that needs only the booktabs package."""
    cells = _cells(table)
    is_long = [max(map(len, column)) > _LONG for column in zip(*cells, strict=True)]
    wrapped = f"p{{{min(0.4, 0.75 / max(1, sum(is_long))):.2f}\\linewidth}}"
    columns = [
        "r" if number else wrapped if long else "l"
        for number, long in zip(are_numbers(table), is_long, strict=True)
    ]
    header, *rows = (
        " & ".join(text.translate(str.maketrans(_LATEX)) for text in row) + r" \\" for row in cells
    )
    lines = [
        f"\\begin{{tabular}}{{{''.join(columns)}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
    ]
    return "\n".join([*lines, r"\end{tabular}", ""])
