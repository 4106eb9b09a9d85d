"""Where the results come from: a table, a problem's stored calls, or nowhere yet."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from metaeval_hydra.advice.dataset import Dataset, make_dataset
from metaeval_hydra.advice.request import blank_table, load, make_request
from metaeval_hydra.core.task import HIGH, VALUE
from metaeval_hydra.problems.description import read_description
lazy from metaeval_hydra.campaign.campaign import Campaign


def read_dataset(
    data: Any, problem: str | Path | None, sheet: str | None, given: Mapping[str, Any], notes: list[str]
) -> Dataset:
    """`given` holds the other arguments of `recommend` that describe the task."""
    described = {} if problem is None else read_description(problem).entries
    if data is not None:
        frame = load(data, sheet)
        return make_dataset(frame, make_request(frame, described, given), notes)
    described = {**described, "target": described.get("target") or VALUE} if described else {}
    frame = blank_table(described, given)
    if problem is not None and (
        calls := [x for x in Campaign.from_file(problem).calls if x.fidelity == HIGH]
    ):
        failed = dict.fromkeys(frame.columns, "FAIL")
        rows = [(failed if call.state == "failed" else call.outputs) | call.inputs for call in calls]
        frame = pd.DataFrame(rows, [call.number for call in calls]).reindex(columns=frame.columns)
        # The calls' states are known and the problem is complete, so nothing is guessed from their values.
        given = {"failed_value": "none", "rules": []} | {k: v for k, v in given.items() if v is not None}
        notes.append(f"The rows are the {len(calls)} full calls that are stored for {Path(problem).name}.")
    return make_dataset(frame, make_request(frame, described, given), notes)
