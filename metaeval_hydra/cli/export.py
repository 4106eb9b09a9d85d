"""Write a simulator's stored calls as a table that `recommend` and `optimiser.warm_start` read.

Example
  metaeval export problem=beam.yaml out=calls.csv

Options
  problem    the problem file
  out        the CSV file to write
  fidelity   high (default), or the name of a cheaper one; low if it has none
  force      true to replace an existing file
"""

from pathlib import Path

from metaeval_hydra.cli.arguments import key_values, wants_help
from metaeval_hydra.core.errors import InputError
lazy from metaeval_hydra.campaign.export import stored_calls
lazy from metaeval_hydra.tables import write_csv


def main(arguments: list[str]) -> int:
    if wants_help(arguments, __doc__):
        return 0
    given = key_values(arguments, ("problem", "out", "fidelity", "force"))
    if "problem" not in given or "out" not in given:
        raise InputError("Name the problem and the table, such as: export problem=beam.yaml out=calls.csv")
    out = Path(given["out"])
    if out.exists() and given.get("force") != "true":
        raise InputError(
            f"{out} exists, and may hold results of your own. Give another out=, or add force=true."
        )

    table = stored_calls(given["problem"], given.get("fidelity", "high"))
    out.parent.mkdir(parents=True, exist_ok=True)
    write_csv(table, out)
    print(f"Wrote {len(table)} calls to {out}.")
    return 0
