"""`recommend`: from a table of results to a model to trust and the next points to simulate."""

from functools import cache
from pathlib import Path
from typing import Any

lazy from rich.console import Console

from metaeval_hydra.cli.arguments import table_options, wants_help, without_config_dir
from metaeval_hydra.core.errors import InputError
lazy from metaeval_hydra.experiments.advice_runs import records
lazy from metaeval_hydra.report.advice.display import ranking_text, suggestions_text
lazy from metaeval_hydra.report.advice.recommend import recommend
lazy from metaeval_hydra.tracking.background import logger

HELP = """\
Rank models on a table of results, and suggest the next points to simulate.

  metaeval recommend data=results.csv target=drag [key=value ...] [--config-dir FOLDER]
  metaeval recommend problem=wing.yaml n_suggestions=8     from its stored calls, or else a first design

  data=FILE            CSV, TSV, xlsx or Parquet, with one row for each run
  target=COLUMN        what to minimise, or up to four for a front: [mass,drag]
  maximise=true        maximise it instead; or list the targets to maximise
  inputs=[a,b]         the columns that you set (default: all that look like inputs)
  bounds='{a: [0, 5], ribs: {low: 2, high: 9, integer: true}, gauge: {levels: [1, 2, 4]}}'
                       where to suggest (default: the range of the data); also log and step
  limits='{deflection: {max: 50}}'
                       limits on other outputs, with max, min or both
  rules='[skin + 0.5 <= web, a + b + c == 100]'
                       between inputs; no suggestion breaks one
  problem=FILE         a YAML file with inputs, target, maximise, limits and rules
  failed_value=1.0     the number that marks a failed run, or none
  low=COLUMN           a coarse result, to learn whether it helps
  group=COLUMN         rows that must stay in one fold (default: near neighbours)
  models=[gp,rf]       the candidates (default: auto, gp, rbf, svr, rf, dt); linear and mean are always added
  --config-dir FOLDER  holds your own models, as model/NAME.yaml
  n_suggestions=5      how many points to suggest
  sheet=NAME           the sheet of a workbook
  out=advice           the folder for ranking.csv, suggestions.csv, sensitivity.csv and report.html
  name=metaeval        the MLflow experiment that gets a run for each model
  seed=0

Put quotes round a value with spaces or brackets: target='Force, peak (kN)'."""

KEYS = (
    *("data", "target", "maximise", "inputs", "bounds", "limits", "rules", "problem", "failed_value"),
    *("low", "group", "models", "n_suggestions", "sheet", "out", "name", "seed"),
)


def main(arguments: list[str]) -> int:
    if wants_help(arguments, HELP):
        return 0
    options = parse(arguments)
    name, out = options.pop("name", "metaeval"), Path(options.setdefault("out", "advice"))

    with logger(name) as log:
        open_store = cache(lambda: log([]))  # not before the table has been accepted

        def progress(model: str) -> None:
            open_store()
            status.update(f"Testing {model}")

        with Console(stderr=True, markup=False).status("Reading the table") as status:
            advice = recommend(**options, progress=progress)
        _show(advice, out)
        if not advice.models:
            return 0
        open_store().result()
        log(records(advice, Path(options.get("data") or options["problem"]).name)).result()
    print(f"Each model is a run in the MLflow experiment '{name}'.")
    return 0


def parse(arguments: list[str]) -> dict[str, Any]:
    """The arguments of the Python function, and `name`."""
    words, config_dir = without_config_dir(arguments)
    options = table_options(words, KEYS) | ({"config_dir": config_dir} if config_dir else {})
    if not options.keys() & {"data", "problem", "bounds"}:
        raise InputError("Name your table with data=FILE, such as: recommend data=results.csv target=drag")
    return options


def _show(advice: Any, out: Path) -> None:
    print(*advice.notes, "", sep="\n")
    if len(advice.ranking):
        print(ranking_text(advice.ranking).to_string(index=False), end="\n\n")
    print(advice.verdict, end="\n\n")
    if len(advice.suggestions):
        points = suggestions_text(advice.suggestions, advice.data.history.task.space.names)
        print("Simulate next:", points.set_index("").rename_axis(None).to_string(), "", sep="\n")
    print(f"Wrote ranking.csv, suggestions.csv, sensitivity.csv and report.html to {out}.")
