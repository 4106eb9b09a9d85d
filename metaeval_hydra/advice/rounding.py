"""Points as numbers short enough to type, which still keep every rule."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from metaeval_hydra.core.seeds import stream
from metaeval_hydra.core.space import Space

DIGITS = (6, 9, 12)  # of an input's range
TRIES = 400


def typed(space: Space, U: np.ndarray, taken: np.ndarray) -> pd.DataFrame:
    """A row for each point. It keeps more digits where fewer would break a rule or repeat a point in `taken`."""
    rows = []
    for u in U:
        exact = space.point(space.from_unit(u))
        nearby = (_rounded(space, exact, digits, taken) for digits in DIGITS)
        rows.append(next(filter(None, nearby), exact))
    return pd.DataFrame(rows, columns=space.names)


def _rounded(
    space: Space, exact: dict[str, float], digits: int, taken: np.ndarray
) -> dict[str, float] | None:
    """Each value may go either way, as shares must if they are to keep their sum."""
    free = [each for each in space.inputs if each.columns and not each.is_discrete]
    sizes = {x.name: min(exact[x.name], x.high - x.low) if x.log else x.high - x.low for x in free}
    for rule in (rule for rule in space.rules if rule.is_equality):
        tied = rule.names & sizes.keys()
        sizes |= dict.fromkeys(tied, min((sizes[name] for name in tied), default=0))
    count, rng = TRIES if space.rules else 1, stream("rounding")
    tries = {name: np.full(count, value, dtype=object) for name, value in exact.items()}
    for each in free:
        decimals = digits - int(np.floor(np.log10(sizes[each.name])))
        nudged = exact[each.name] + rng.uniform(-1, 1, count) * np.arange(count) / count * 10.0**-decimals
        tries[each.name] = np.clip([round(x, decimals) + 0.0 for x in nudged.tolist()], each.low, each.high)
    is_good = space.allows(tries) & (cdist(space.coordinates(tries), taken).min(1, initial=1) > 1e-12)
    return (
        {name: values.tolist()[is_good.argmax()] for name, values in tries.items()} if is_good.any() else None
    )
