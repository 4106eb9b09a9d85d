"""A problem's stored calls as a table for a file."""

import pandas as pd

from metaeval_hydra.campaign.campaign import Campaign
from metaeval_hydra.campaign.tables import ERROR, table_of
from metaeval_hydra.core.errors import InputError, one_of
from metaeval_hydra.core.task import HIGH

FRONT = "on_front"


def stored_calls(problem_file: str, fidelity: str) -> pd.DataFrame:
    """Inputs, then outputs, with FAIL for those that a failed call lacks. A front is marked in a last column."""
    campaign = Campaign.from_file(problem_file)
    calls, task = campaign.calls, campaign.task
    one_of("fidelity", fidelity, dict.fromkeys([*task.fidelities, *(call.fidelity for call in calls)]))
    ended = [call for call in calls if call.fidelity == fidelity and call.state != "pending"]
    if not ended:
        raise InputError(
            f"No {fidelity}-fidelity calls are stored in {campaign.storage}. Run the problem first."
        )
    table = table_of(ended, task, fidelity)
    if not any(ERROR in call.outputs or ERROR in call.inputs for call in ended):
        table = table.drop(columns=ERROR, errors="ignore")
    has_failed = pd.Series([call.state == "failed" for call in ended])
    for name in table.columns.difference([name for call in ended for name in call.inputs]):
        table[name] = table[name].astype(object).mask(has_failed & table[name].isna(), "FAIL")
    if len(task.targets) > 1 and fidelity == HIGH:
        front = {call.number for call in campaign.front}
        table[FRONT] = [call.number in front for call in ended]
    return table
