"""The space of a table: the user's bounds and rules, and what the rows show where those are silent."""

from dataclasses import replace

import pandas as pd

from metaeval_hydra.advice.inputs import make_input
from metaeval_hydra.advice.mixtures import find_mixtures
from metaeval_hydra.advice.request import Request
from metaeval_hydra.advice.wording import listed
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.inputs import Input
from metaeval_hydra.core.rules import Rule, Step, parse_rules
from metaeval_hydra.core.space import Space

MAX_COLUMNS = 50  # a text input counts once for each level


def make_space(table: pd.DataFrame, request: Request, notes: list[str]) -> Space:
    if len(table.columns) > 4 * MAX_COLUMNS:
        raise _too_many(len(table.columns))
    mixtures = [] if [] in request.rules else find_mixtures(table)
    linear = request.linear.union(*(rule.names for rule in mixtures))
    made = [make_input(table[name], request.bounds.get(name), name not in linear) for name in table]
    inputs = tuple(each for each, _ in made)
    stated = _stated_rules(request, inputs)
    mixtures = [x for x in mixtures if not any(rule.is_equality and rule.names & x.names for rule in stated)]
    space = Space(inputs, (*stated, *mixtures, *(rule for _, rules in made for rule in rules)))
    if space.dims > MAX_COLUMNS:
        raise _too_many(space.dims)
    if all(request.bounds.get(each.name, each).is_constant for each in inputs):
        raise InputError("The bounds leave no input free to vary. Widen them.")
    space.check_rules()
    notes += [
        f"A mixture, so every suggestion keeps {x.text}. If it is none, give rules=[]." for x in mixtures
    ]
    notes += _input_notes(inputs, table, request)
    return space


def _too_many(count: int) -> InputError:
    return InputError(
        f"The table has {count} inputs, counting each level of a text input, and the limit is {MAX_COLUMNS}. "
        "Choose fewer with inputs=."
    )


def _stated_rules(request: Request, inputs: tuple[Input, ...]) -> list[Rule]:
    """A rule may spell a name as the problem file does, or as the table does."""
    column = {each.name: each.name for each in inputs} | request.spellings
    spelt = [replace(each, name=name) for name in column for each in inputs if each.name == column[name]]

    def renamed(step: Step) -> Step:
        if isinstance(step, tuple):
            return column[step[0]], step[1]
        return column[step] if isinstance(step, str) else step

    rules = [rule for entries in request.rules for rule in parse_rules(entries, spelt)]
    return [replace(x, left=tuple(map(renamed, x.left)), right=tuple(map(renamed, x.right))) for x in rules]


def _input_notes(inputs: tuple[Input, ...], table: pd.DataFrame, request: Request) -> list[str]:
    given, ranges = request.bounds, [x for x in inputs if x.columns and not x.levels]
    seen = {x.name: (table[x.name].min(), table[x.name].max()) for x in ranges}
    kinds = {
        "Constant, so left out of the fit and kept in the suggestions: {}.": [
            x for x in inputs if x.is_constant
        ],
        "Kept to whole numbers, as in the table: {}. Give bounds to allow fractions.": [
            x for x in ranges if x.integer and x.name not in given
        ],
        "Spread over orders of magnitude, so modelled by the logarithm: {}. Bounds with `log: false` undo that.": [
            x for x in inputs if x.log and not (x.name in given and given[x.name].log)
        ],
        "Searched on a linear scale, though the bounds span orders of magnitude: {}. Consider `log: true`.": [
            x
            for x in ranges
            if not x.log and 0 < 1000 * x.low <= x.high and x.name in given.keys() - request.linear
        ],
        "The bounds of {} reach well past the data. Predictions out there are extrapolated, and not tested.": [
            x
            for x in ranges
            for low, high in [seen[x.name]]
            if len(table) >= 10 and not x.log and max(low - x.low, x.high - high) > 0.25 * (high - low)
        ],
    }
    return [text.format(listed(x.name for x in found)) for text, found in kinds.items() if found]
