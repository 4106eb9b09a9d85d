"""Chooses a report's parts, and writes their files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.report import (
    convergence,
    formats,
    fronts,
    paper1,
    paper1_claims,
    paper2,
    picture,
    run_lengths,
    style,
)
from metaeval_hydra.report.claims import judged
from metaeval_hydra.report.comparison import comparison
from metaeval_hydra.report.contest import contest
from metaeval_hydra.report.curves import best_so_far
from metaeval_hydra.report.item import Item, for_readers
from metaeval_hydra.report.page import Section, page
from metaeval_hydra.report.runs import SHORT, Runs
from metaeval_hydra.tables import write_csv

MAX_PICTURES = 50
MAX_LISTED = 200  # rows of a table on the page


@dataclass(frozen=True)
class Options:
    out: Path
    paper: str | None = None  # paper1 or paper2
    by: list[str] | None = None
    pictures: bool = False
    only: str | None = None  # tables or figures


def write_report(runs: Runs, options: Options) -> str:
    """Returns the sentences that count the runs, and say who wins."""
    own, counts = _own_cells(runs)
    items = list(_items(own, options))
    findings = [item.finding for item in items if item.finding]
    _check_is_ours(options.out, ["runs", "report", *(item.name for item in items)])
    options.out.mkdir(parents=True, exist_ok=True)
    write_csv(runs.frame, options.out / "runs.csv")
    sections = [_written(item, options) for item in items]
    if options.only is None:
        html = page(f"Report on {runs.store.name}", sections, "\n".join([*findings, counts]))
        (options.out / "report.html").write_text(html, encoding="utf-8")
    return "\n".join([counts, *findings])


def _check_is_ours(out: Path, names: list[str]) -> None:
    """A report replaces an earlier one, but no file of the user's that has the name of one of its own."""
    earlier = out / "runs.csv"
    if earlier.is_file():
        with earlier.open("rb") as file:
            if b"run_id,run_name,status" in file.readline():
                return
    kinds = (".csv", ".md", ".tex", ".png", ".pdf", ".html")
    if taken := [path for path in out.glob("*.*") if path.stem in names and path.suffix in kinds]:
        raise InputError(
            f"The report would replace {taken[0]}, which no report on runs wrote. Give another out=."
        )


def _own_cells(runs: Runs) -> tuple[Runs, str]:
    """A preset is reported on its own cells, unless none of them has been run."""
    frame, own, aside = runs.frame, runs, ""
    if "in_preset" in frame and not frame["in_preset"].all():
        has_own = runs.finished["in_preset"].any()
        own = runs.where(frame["in_preset"] == has_own)
        aside = (
            f" {len(frame) - len(own.frame):,} other runs in this experiment are only in runs.csv."
            if has_own
            else " None is a cell of the preset. For the paper's own tables, repeat the sweep's overrides here."
        )
    counts = own.frame["status"].value_counts()
    finished, failed, missing = (counts.get(status, 0) for status in ("FINISHED", "FAILED", "MISSING"))
    return own, f"Runs: {finished:,} finished, {failed:,} failed, {missing:,} missing.{aside}"


def _items(runs: Runs, options: Options) -> Iterator[Item]:
    paper = options.paper if "in_preset" in runs.frame and runs.frame["in_preset"].all() else None
    single, several = fronts.split(runs)
    compared = paper2.at_usual_interval(runs) if paper == "paper2" else single
    if len(compared.finished):
        field = contest(compared, options.by)
        curves = best_so_far(single, field.main_metric)
        general = list(comparison(field))
        yield from general[:1]  # the summary
        if paper == "paper1":
            yield judged(paper1_claims.claim, runs, runs.finished)
            yield from paper1.items(runs)
        if paper == "paper2":
            yield judged(paper2.claim, runs, runs.finished)
            yield from paper2.items(runs, curves)
        naming = ("figure2", "Figure 2: the models under both algorithms") if paper == "paper2" else ()
        yield from convergence.convergence(field, curves, *naming)
        yield from run_lengths.items(field, curves)
        yield from general[1:]
    yield from fronts.items(several, options.by, is_alone=single.finished.empty)
    if len(lacking := runs.frame[runs.frame["status"] != "FINISHED"].sort_values("status", kind="stable")):
        text = f"{len(lacking):,} in all. The same sweep command runs them. runs.csv lists every one."
        yield Item(
            "unfinished",
            "Failed and missing runs",
            text,
            lacking[["status", *SHORT, "error"]].head(MAX_LISTED),
        )
    if options.pictures:
        yield from _pictures(runs)


def _pictures(runs: Runs) -> Iterator[Item]:
    ids = picture.drawable(runs)
    if not 0 < len(ids) <= MAX_PICTURES:
        raise InputError(
            f"pictures=true needs 1 to {MAX_PICTURES} runs on built-in benchmarks in one or two dimensions, "
            f"and there are {len(ids):,}. Choose them with filters, such as dims=2 seed=0."
        )
    for run_id in ids:
        yield picture.picture(runs, run_id, f"picture_{run_id[:8]}", runs.stored[run_id].name)


@style.applied()
def _written(item: Item, options: Options) -> Section:
    section, path = Section(item.title, [item.text]), options.out / item.name
    if item.table is not None and options.only != "figures":
        shown = item.table if item.shown is None else item.shown
        printed = shown if len(shown) else item.table
        write_csv(item.table, path.with_suffix(".csv"))
        path.with_suffix(".md").write_text(formats.markdown(printed), encoding="utf-8")
        path.with_suffix(".tex").write_text(formats.latex(for_readers(printed)), encoding="utf-8")
        if 0 < len(shown) <= (40 if item.draw else MAX_LISTED):
            section.tables.append(for_readers(shown))
        elif not item.draw:
            section.paragraphs.append(f"Its {len(item.table):,} rows are in {item.name}.csv.")
    if item.draw and options.only != "tables":
        figure = item.draw()
        section.images.append(style.rendered(figure))
        figure.set_layout_engine("none")  # keep the layout just computed
        path.with_suffix(".png").write_bytes(section.images[0])
        path.with_suffix(".pdf").write_bytes(style.rendered(figure, "pdf"))
        if item.reflows and options.only is None:
            section.narrow = style.rendered(item.draw(narrow=True))
    return section
