"""Turning a chart into an inline SVG or a slide. The only module that uses matplotlib."""

import io
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from nowcast_pipeline.reporting.wording import figure

LATIN_FONTS = ("Arial", "Liberation Sans", "DejaVu Sans")
CJK_FONTS = (
    "Noto Sans CJK KR",
    "Noto Sans CJK JP",  # the one face that matplotlib before 3.11 finds in that collection; it has Hangul too
    "Noto Sans KR",
    "Malgun Gothic",
    "Apple SD Gothic Neo",
    "AppleGothic",
    "NanumGothic",
)
MUTED, RULE = "#52606d", "#9aa5b1"
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.edgecolor": RULE,
    "axes.facecolor": "none",
    "axes.xmargin": 0.03,
    "axes.ymargin": 0.1,
    "xtick.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "ytick.left": False,
    "ytick.major.pad": 1,
}
WIDE, NARROW, SLIDE = (9.0, 2.8), (3.7, 2.5), (8.0, 4.5)  # inches
SLIDE_MARGIN = 0.04
KEY_ROW, KEY_HANDLE, KEY_LONGEST = 135, 8, 40  # in characters


@dataclass(frozen=True)
class Key:
    label: str
    colour: str
    shape: Literal["line", "dashed", "dot", "area"]


@dataclass(frozen=True)
class Chart:
    title: str
    subtitle: str
    keys: list[Key]
    draw: Callable[["Canvas"], None]
    height: float = 1.0  # as a multiple of the usual


class Canvas:
    """The part of a figure that a chart may use. Margins are set by hand, as a layout engine doubles the time."""

    def __init__(self, drawing: Figure, box: tuple[float, float, float, float] = (0, 0, 1, 1)) -> None:
        self._figure = drawing
        self._width, height = drawing.get_size_inches()
        self._left, bottom, right, top = box
        self._right, self._bottom, self._top = right - 0.12 / self._width, bottom + 0.27 / height, top - 0.02
        self._longest_tick = 0
        self.narrow = self._width < 5

    def axes(self, bottom: float = 0.0, top: float = 1.0) -> Axes:
        height = self._top - self._bottom
        return self._figure.add_axes((0, self._bottom + bottom * height, 1, (top - bottom) * height))

    def label(self, axes: Axes, text: str, point: tuple[float, float], colour: str, above: bool) -> None:
        axes.annotate(
            text,
            point,
            (0, 7 if above else -8),
            textcoords="offset points",
            ha="center",
            va="bottom" if above else "top",
            color=colour,
            weight="bold",
            bbox={"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0, "alpha": 0.85},
        )

    def stack(self, axes: Axes, positions: np.ndarray, parts: np.ndarray, colours: Sequence[str]) -> None:
        """Bars of (positions, parts): gains upward from zero and losses downward."""
        ends = np.where(parts > 0, parts.clip(min=0).cumsum(axis=1), parts.clip(max=0).cumsum(axis=1))
        bars, fills = [], []
        for row, column in zip(*np.nonzero(parts), strict=True):
            left, right, end = positions[row] - 0.35, positions[row] + 0.35, ends[row, column]
            start = end - parts[row, column]
            bars.append([(left, start), (left, end), (right, end), (right, start)])
            fills.append(colours[column])
        axes.add_collection(PolyCollection(bars, facecolors=fills, linewidths=0))
        axes.autoscale_view()

    def finish(self, axes: Axes, zero_line: bool, tick_count: int = 6) -> None:
        """Rule and label the value axis, and make room for its labels."""
        low, high = axes.get_ylim()
        ticks = np.asarray(MaxNLocator(tick_count, steps=[1, 2, 5, 10]).tick_values(low, high))
        decimals = max(0, -int(np.floor(np.log10(ticks[1] - ticks[0]) + 1e-9)))
        ticks = ticks[(low <= ticks) & (ticks <= high)]
        texts = [figure(tick, decimals) for tick in ticks]
        axes.set_yticks(ticks, texts)
        axes.set_axisbelow(True)
        axes.grid(axis="y", color="#e4e8ec", linewidth=0.7)
        if zero_line and low < 0 < high:
            axes.axhline(0, color=RULE, linewidth=0.8, zorder=1.5)
        self._longest_tick = max([self._longest_tick, *map(len, texts)])
        left = self._left + (0.1 + 0.075 * self._longest_tick) / self._width
        for panel in self._figure.axes:
            box = panel.get_position()
            panel.set_position((left, box.y0, self._right - left, box.height))


def inline_svg(chart: Chart, name: str, narrow: bool) -> str:
    """The plot alone, for a page that sets the title and the key in HTML."""
    width, height = NARROW if narrow else WIDE
    with _styled(f"{name}-{narrow}"):
        drawing = Figure((width, height * chart.height))
        chart.draw(Canvas(drawing))
        svg = _saved(drawing, "svg").decode()
    svg = re.sub(r"<metadata>.*?</metadata>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    # Group ids would repeat from chart to chart, and HTML needs no namespaces.
    return re.sub(r'(?<=<g) id="[^"]*"| xmlns(:xlink)?="[^"]*"', "", svg)


def slide(chart: Chart, footer: str, dots_per_inch: Mapping[str, int]) -> dict[str, bytes]:
    """A 16:9 picture with title, key and footer, in each of the formats given."""
    with _styled(chart.title):
        drawing = Figure(SLIDE, facecolor="white")
        drawing.text(SLIDE_MARGIN, 0.92, chart.title, size=15, weight="bold", color="#1b2733")
        drawing.text(SLIDE_MARGIN, 0.865, chart.subtitle, size=9.5, color=MUTED)
        drawing.text(SLIDE_MARGIN, 0.03, footer, size=8, color=MUTED)
        labels = [
            key.label[: KEY_LONGEST - 1] + "…" if key.label[KEY_LONGEST:] else key.label for key in chart.keys
        ]
        one_row = sum(len(label.encode()) + KEY_HANDLE for label in labels) <= KEY_ROW
        columns = len(labels) if one_row else 3
        drawing.legend(
            [_handle(key) for key in chart.keys],
            labels,
            loc="upper left",
            bbox_to_anchor=(SLIDE_MARGIN, 0.83),
            ncols=columns,
            handlelength=1.4,
            handletextpad=0.5,
            columnspacing=1.5,
            frameon=False,
            borderpad=0,
            borderaxespad=0,
            fontsize=8.5,
        )
        top = 0.82 - 0.04 * np.ceil(len(labels) / columns)
        chart.draw(Canvas(drawing, (SLIDE_MARGIN, 0.08, 1 - SLIDE_MARGIN, top)))
        return {kind: _saved(drawing, kind, dpi) for kind, dpi in dots_per_inch.items()}


def can_draw(text: str) -> bool:
    """False if the text is East Asian and the machine has no font for it."""
    return bool(_installed(CJK_FONTS)) or all(unicodedata.east_asian_width(sign) != "W" for sign in text)


@cache
def _installed(families: tuple[str, ...]) -> list[str]:
    """The first of those that the machine has, if any."""
    present = {font.name for font in font_manager.fontManager.ttflist}
    return [family for family in families if family in present][:1]


@contextmanager
def _styled(salt: str) -> Iterator[None]:
    fonts = [*_installed(LATIN_FONTS), *_installed(CJK_FONTS), "sans-serif"]
    with mpl.rc_context(STYLE | {"font.family": fonts, "svg.hashsalt": salt}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # `can_draw` lets callers say it once
        yield


def _saved(drawing: Figure, kind: str, dpi: int = 72) -> bytes:
    buffer = io.BytesIO()
    drawing.savefig(buffer, format=kind, dpi=dpi, metadata={"Date": None} if kind == "svg" else None)
    return buffer.getvalue()


def _handle(key: Key) -> Patch | Line2D:
    if key.shape == "area":
        return Patch(color=key.colour, linewidth=0)
    if key.shape == "dot":
        return Line2D([], [], color=key.colour, linestyle="", marker="o", markersize=6.5)
    return Line2D([], [], color=key.colour, linestyle="--" if key.shape == "dashed" else "-")
