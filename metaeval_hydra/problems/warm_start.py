"""Earlier results from a table, as the start of an optimiser's archive."""

import numpy as np

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.task import usable
from metaeval_hydra.problems.problem import Observations, Problem, margins
from metaeval_hydra.tables import blanks, find_column, numbers, read_table

MAX_ROWS = 10_000


def read_results(file: str, problem: Problem) -> tuple[np.ndarray, Observations]:
    """A blank target is a pending run, and is passed over. Any other that is not a number is a failure."""
    table = read_table(file)
    table = table[~blanks(table, find_column(table, problem.target))]
    if not 0 < len(table) <= MAX_ROWS:
        raise InputError(f"{file} has {len(table):,} results. A warm start takes 1 to {MAX_ROWS:,}.")
    columns = {}
    for each in problem.space.inputs:
        name = find_column(table, each.name)
        columns[each.name] = table[name].to_numpy() if each.is_text else numbers(table, name)
        if not each.is_text:
            low, high = each.span
            if (outside := ~((low <= columns[each.name]) & (columns[each.name] <= high))).any():
                raise InputError(
                    f"{file} has {each.name} = {table[name][outside].iloc[0]}, which is not between {low:g} and "
                    f"{high:g}. Widen the bounds, or take such rows out."
                )
    names = [problem.target, *(limit.output for limit in problem.limits)]
    outputs = {name: numbers(table, find_column(table, name)) for name in names}
    succeeded = usable(np.array(list(outputs.values()))).all(0)
    errors = dict.fromkeys(np.flatnonzero(~succeeded).tolist(), f"marked as failed in {file}")
    values = np.where(succeeded, outputs[problem.target], np.nan)
    seen = Observations(values, margins(problem.limits, outputs, len(table)), errors)
    return problem.space.encode(columns), seen
