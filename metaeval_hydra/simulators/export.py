"""A simulator's stored calls as a table."""

import pandas as pd

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.task import usable
from metaeval_hydra.problems.description import read_description
from metaeval_hydra.simulators.calls import VALUE
from metaeval_hydra.simulators.ledger import Ledger
from metaeval_hydra.simulators.programs import read_programs


def stored_calls(problem_file: str, fidelity: str) -> pd.DataFrame:
    """Inputs, then outputs, in the order of the calls. They are the present code's, or else the latest."""
    description = read_description(problem_file)
    kinds = [kind for kind in ("command", "function") if kind in description.entries] or ["command"]
    ledgers = [Ledger(description.path, read_programs(description, kind).version, "reuse") for kind in kinds]
    ledger = next((each for each in ledgers if each.is_adopted), ledgers[0])
    calls = sorted(ledger.calls(fidelity), key=lambda call: call["started"])
    if not calls:
        raise InputError(f"No {fidelity}-fidelity calls are stored in {ledger.root}. Run the problem first.")
    target = description.target or VALUE
    outputs = pd.DataFrame([call["outputs"] or {} for call in calls], dtype=float)
    outputs = outputs.rename(columns={VALUE: target}) if target not in outputs else outputs
    outputs = outputs.reindex(columns=list(dict.fromkeys([target, *outputs.columns])))
    inputs = pd.DataFrame([call["inputs"] for call in calls])
    marked = outputs.astype(object).where(usable(outputs.to_numpy()), "FAIL")
    return inputs.join(marked.drop(columns=inputs.columns, errors="ignore"))
