"""One HTML page that needs no network. All text is escaped."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field

import jinja2
import pandas as pd

from metaeval_hydra.report.cells import cell


@dataclass
class Section:
    """A heading, then its paragraphs, its PNG images (see `style.rendered`) and its tables."""

    title: str
    paragraphs: list[str] = field(default_factory=list)
    images: list[bytes] = field(default_factory=list)
    tables: list[pd.DataFrame] = field(default_factory=list)
    narrow: bytes | None = None  # its image as a phone shows it. Without one, a wide image scrolls there.


_TEMPLATE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{{ title }}</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.2rem; font-size: 1.2rem } p { max-width: 50rem }
h1, p { overflow-wrap: anywhere }
.figure { display: inline-block; max-width: 100%; overflow-x: auto; vertical-align: top }
img { max-width: 100%; min-width: var(--least) }
@media (max-width: 40rem) { body { margin: 1rem auto } h1 { font-size: 1.4rem } source + img { min-width: 0 }
 p.lead { font-size: 1rem } table th, table td { padding: .25rem .4rem } }
.lead { font-size: 1.1rem; background: #eef5fa; border-left: 4px solid #0072b2; padding: .7rem 1rem;
 white-space: pre-line }
nav { columns: 3 16rem; font-size: .9rem } nav a { display: block; color: #0072b2; text-decoration: none }
.table { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .9rem }
th, td { padding: .25rem .7rem; text-align: left; vertical-align: top; border-bottom: 1px solid #e3e3e3 }
th { border-bottom: 2px solid #444; vertical-align: bottom } .number { text-align: right }
td.number { white-space: nowrap }
</style></head><body>
<h1>{{ title }}</h1>
{% if lead %}<p class="lead">{{ lead }}</p>{% endif %}
{% if sections|length > 7 %}<nav>
{% for section in sections %}<a href="#s{{ loop.index }}">{{ section.title }}</a>{% endfor %}
</nav>{% endif %}
{% for section in sections %}<h2 id="s{{ loop.index }}">{{ section.title }}</h2>
{% for text in section.paragraphs %}<p>{{ text }}</p>
{% endfor %}
{% for image in section.images %}<div class="figure"><picture>
{% if section.narrow %}<source media="(max-width: 40rem)" width="{{ width(section.narrow) }}"
 srcset="data:image/png;base64,{{ encoded(section.narrow) }}">{% endif %}
<img alt="{{ section.title }}" width="{{ width(image) }}" style="--least: {{ width(image) * 2 // 3 }}px"
 src="data:image/png;base64,{{ encoded(image) }}"></picture></div>
{% endfor %}
{% for table in section.tables %}{% set kinds = classes(table) %}<div class="table"><table><tr>
{% for name in table.columns %}<th class="{{ kinds[loop.index0] }}">{{ name }}</th>{% endfor %}</tr>
{% for row in table.itertuples(index=False) %}<tr>
{% for value in row %}<td class="{{ kinds[loop.index0] }}">{{ cell(value) }}</td>{% endfor %}</tr>
{% endfor %}</table></div>
{% endfor %}{% endfor %}</body></html>
"""


def are_numbers(table: pd.DataFrame) -> list[bool]:
    """For each column, whether it is set flush right."""
    return [pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes]


def page(title: str, sections: Sequence[Section], lead: str = "") -> str:
    """`lead` is what the reader should see first."""
    return jinja2.Template(_TEMPLATE, autoescape=True, trim_blocks=True).render(
        title=title,
        lead=lead,
        sections=sections,
        cell=cell,
        encoded=lambda image: base64.b64encode(image).decode(),
        width=lambda image: int.from_bytes(image[16:20]) * 3 // 4,  # from the PNG's header
        classes=lambda table: ["number" if is_number else "" for is_number in are_numbers(table)],
    )
