"""`recommend`: from a table of results to a model to trust and the next points to simulate."""

import re
from functools import cache
from pathlib import Path
from typing import Any

lazy from omegaconf import OmegaConf
lazy from rich.console import Console

from metaeval_hydra.cli.arguments import key_values, wants_help, without_config_dir
from metaeval_hydra.core.errors import InputError
lazy from metaeval_hydra.experiments.advice_runs import records
lazy from metaeval_hydra.report.advice.display import ranking_text, suggestions_text
lazy from metaeval_hydra.report.advice.recommend import recommend
lazy from metaeval_hydra.tracking.background import logger

HELP = """\
Rank models on a table of results, and suggest the next points to simulate.

  metaeval recommend data=results.csv target=drag [key=value ...] [--config-dir FOLDER]

  data=FILE            CSV, TSV, xlsx or Parquet, with one row for each run
  target=COLUMN        what to minimise
  maximise=true        maximise it instead
  inputs=[a,b]         the columns that you set (default: all that look like inputs)
  bounds='{a: [0, 5], ribs: {low: 2, high: 9, integer: true}, gauge: {levels: [1, 2, 4]}}'
                       where to suggest (default: the range of the data)
  limits='{deflection: {max: 50}}'
                       limits on other outputs, with max, min or both
  problem=FILE         a YAML file with inputs, target, maximise and limits
  failed_value=1.0     the number that marks a failed run, or none
  low=COLUMN           a coarse result, to learn whether it helps
  group=COLUMN         rows that must stay in one fold (default: near neighbours)
  models=[gp,rf]       the candidates (default: auto, gp, rbf, svr, rf, dt); linear and mean are always added
  --config-dir FOLDER  holds your own models, as model/NAME.yaml
  n_suggestions=5      how many points to suggest
  sheet=NAME           the sheet of a workbook
  out=advice           the folder for ranking.csv, suggestions.csv and report.html
  name=metaeval        the MLflow experiment that gets a run for each model
  seed=0

Put quotes round a value with spaces or brackets: target='Force, peak (kN)'."""

KEYS = (
    *("data", "target", "maximise", "inputs", "bounds", "limits", "problem", "failed_value", "low", "group"),
    *("models", "n_suggestions", "sheet", "out", "name", "seed"),
)
_QUOTED = r""""[^"]*"|'[^']*'"""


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
        open_store().result()
        log(records(advice, Path(options["data"]).name)).result()
    print(f"Each model is a run in the MLflow experiment '{name}'.")
    return 0


def parse(arguments: list[str]) -> dict[str, Any]:
    """The arguments of the Python function, and `name`."""
    words, config_dir = without_config_dir(arguments)
    options = key_values(words, KEYS) | ({"config_dir": config_dir} if config_dir else {})
    if empty := [key for key, text in options.items() if not text.strip()]:
        raise InputError(f"{empty[0]} has no value. Give it one, or leave it out.")
    if "data" not in options:
        raise InputError("Name your table with data=FILE, such as: recommend data=results.csv target=drag")
    return {key: _value(key, text) for key, text in options.items()}


def _value(key: str, text: str) -> Any:
    if key in ("inputs", "models"):
        return _names(text)
    if key in ("bounds", "limits"):
        return _mapping(key, text)
    if key == "maximise":
        return {"true": True, "false": False}.get(text.lower(), text)
    convert: Any = {"n_suggestions": int, "seed": int, "failed_value": float}.get(key, str)
    try:
        return convert(text)
    except ValueError:
        return text  # `recommend` says what it should have been


def _names(text: str) -> list[str]:
    """Spaces are kept, so that a name that holds a comma can be put together again."""
    inner = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    pieces = re.findall(rf"(?:^|,)(\s*(?:{_QUOTED})\s*(?=,|$)|[^,]*)", inner)
    return [p.strip()[1:-1] if re.fullmatch(_QUOTED, p.strip()) else p for p in pieces if p.strip()]


def _mapping(key: str, text: str) -> Any:
    # YAML wants a space after each colon, which people leave out on a command line.
    spaced = re.sub(rf"({_QUOTED})|:", lambda match: match[1] or ": ", text)
    try:
        return OmegaConf.to_container(OmegaConf.create(spaced))
    except Exception:
        example = "{height: [0.1, 0.5]}" if key == "bounds" else "{deflection: {max: 50}}"
        raise InputError(
            f"Cannot read {key}={text}. Write it as {key}='{example}', "
            'with "double quotes" round a name that holds commas or brackets.'
        ) from None


def _show(advice: Any, out: Path) -> None:
    print(*advice.notes, "", sep="\n")
    print(ranking_text(advice.ranking).to_string(index=False), advice.verdict, sep="\n\n", end="\n\n")
    if len(advice.suggestions):
        points = suggestions_text(advice.suggestions).set_index("").rename_axis(None)
        print("Simulate next:", points.to_string(), "", sep="\n")
    print(f"Wrote ranking.csv, suggestions.csv and report.html to {out}.")
