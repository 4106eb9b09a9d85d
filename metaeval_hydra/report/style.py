"""One look for every figure, fit to print, and one colour for each model and optimiser throughout."""

import io
import zlib
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

matplotlib.rcParams.update(
    {
        "font.size": 9,
        "axes.titlesize": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "grid.color": "#e6e6e6",
        "legend.frameon": False,
        "lines.markersize": 3.5,
        "lines.linewidth": 1.3,
        "pdf.fonttype": 42,
        "text.parse_math": False,  # a user's name may hold dollar signs
        "axes.formatter.use_mathtext": False,
    }
)

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED, BLACK = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#000000",
)
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED, BLACK)
MARKERS = "os^Dv<>P"
_LOOKS = {
    "gp": (BLUE, "o"),
    "svr": (ORANGE, "s"),
    "rf": (GREEN, "^"),
    "dt": (PINK, "D"),
    "rbf": (SKY, "v"),
    "auto": (RED, "P"),
    "exact": (BLACK, "x"),
    "mean": ("#999999", "<"),
    "linear": ("#555555", ">"),
}
_OTHERS = ("#332288", "#882255", "#999933", "#44AA99", "#AA4499", "#661100")  # Paul Tol's, for users' models


def colour(name: str) -> str:
    return _look(name)[0]


def marker(name: str) -> str:
    return _look(name)[1]


def greys(count: int) -> list[str]:
    """From dark to light, and all pale enough for marks to show on them."""
    return [f"{0.45 + 0.53 * step / (count - 1):.3f}" for step in range(count)]


def ordered_colours(count: int) -> list[Any]:
    return [matplotlib.colormaps["magma"](0.8 * step / max(1, count - 1)) for step in range(count)]


def is_known(name: str) -> bool:
    return name in _LOOKS


def _look(name: str) -> tuple[str, str]:
    code = zlib.crc32(name.encode())
    return _LOOKS.get(name, (_OTHERS[code % len(_OTHERS)], MARKERS[code // 7 % len(MARKERS)]))


def new_figure(
    rows: int = 1, columns: int = 1, panel: tuple[float, float] = (3.2, 2.4), **shared: Any
) -> tuple[Figure, Any]:
    """A figure and its 2-D array of axes, each `panel` inches in size."""
    figure = Figure(figsize=(panel[0] * columns + 0.4, panel[1] * rows + 0.4), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def log_scale(axes: Any, axis: str) -> None:
    """A logarithmic "x" or "y" axis whose labels are plain text."""
    getattr(axes, f"set_{axis}scale")("log")
    getattr(axes, f"{axis}axis").set_major_formatter(lambda value, _: f"{value:g}")
    getattr(axes, f"{axis}axis").set_minor_locator(NullLocator())
    low, high = getattr(axes, f"get_{axis}lim")()
    if 0 < low < high < 30 * low:  # too narrow to hold two powers of ten
        getattr(axes, f"{axis}axis").set_major_locator(LogLocator(subs=(1, 2, 5)))


def legend_above(figure: Figure, columns: int = 6) -> None:
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    figure.legend(
        entries.values(), entries.keys(), loc="outside upper center", ncols=min(columns, len(entries) or 1)
    )


def rendered(figure: Figure, kind: str = "png") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=150)
    return buffer.getvalue()
