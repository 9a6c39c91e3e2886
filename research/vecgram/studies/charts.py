"""A report's pictures: scores, differences, learning curves, and quality against time."""

import contextlib
import io
import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from vecgram import files
from vecgram.reports import pictures
from vecgram.reports.fonts import fonts_for
from vecgram.reports.tables import printable, width
from vecgram.studies.findings import Estimate, Report, Row

MAX_ROWS, MAX_LINES, MAX_PANELS = 30, 10, 18
_COLORS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9"]
_COLORS += ["#d55e00", "#7a5195", "#8c6d31", "#222222", "#9aa800"]
_LONGEST = 44  # Characters of a label.
_OBVIOUS = ("variant", "command", "model")  # Factors whose values speak for themselves.
_MARKERS = ("o", "-"), ("s", "--"), ("^", ":"), ("D", "-.")
_VERDICTS = {"better": "#0b7a4b", "worse": "#c0392b"}
_FAINT, _UNSURE, _SOFT = "#d8dce1", "#7d8590", "#57606a"
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.parse_math": False,
    "axes.titlesize": 9,
    "axes.edgecolor": _FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.xmargin": 0.08,
    "axes.labelcolor": _SOFT,
    "axes.formatter.useoffset": False,
    "grid.color": "#eef0f2",
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.title_fontsize": 8,
    "xtick.labelsize": 8,
    "xtick.color": _FAINT,
    "ytick.color": _FAINT,
    "xtick.labelcolor": _SOFT,
    "ytick.labelcolor": _SOFT,
    "savefig.dpi": 150,
    "svg.hashsalt": "vecgram",  # The same sweep gives the same page.
}


def _short(text: str, longest: int) -> str:
    """Cut in the middle, since names differ at either end."""
    text, half = printable(text), longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}"


def _label(row: Row) -> str:
    mark = f" (!) {row['finished']} of {row['planned']}" * (row["finished"] < row["planned"])
    text = ", ".join(x if k in _OBVIOUS else f"{k}={x}" for k, x in row["values"].items())
    text = text if len(text) <= _LONGEST else ", ".join(row["values"].values())
    return f"{_short(text or row['label'], _LONGEST)}{mark}  #{row['number']}"


def _shown(report: Report, most: int) -> list[Row]:
    """All in the sweep's order, which keeps kin together; or the leaders and their baselines."""
    if len(report["settings"]) <= most:
        return sorted(report["settings"], key=lambda row: row["number"])
    numbers = (x for row in report["settings"] for x in (row["number"], row["baseline"]) if x)
    kept = list(dict.fromkeys(numbers))[:most]
    return [row for row in report["settings"] if row["number"] in kept]


def _cut(report: Report, shown: int) -> str:
    total, which = len(report["settings"]), "best" if report["rank_by"] else "first"
    return f" ({shown} of {total:,} settings: the {which}, with baselines)" * (shown < total)


def _looks(report: Report, rows: Sequence[Row]) -> list[dict[str, Any]]:
    """A colour for each value of the first factor, and a shape for the rest, if there are few."""
    firsts = [tuple(map(row["values"].get, report["factors"][:1])) for row in rows]
    pairs = [
        (list(dict.fromkeys(firsts)).index(x), firsts[:i].count(x)) for i, x in enumerate(firsts)
    ]
    if any(shape >= len(_MARKERS) for _, shape in pairs):
        pairs = [(i, 0) for i in range(len(rows))]
    return [
        {"color": _COLORS[i % len(_COLORS)], "marker": _MARKERS[j][0], "linestyle": _MARKERS[j][1]}
        for i, j in pairs
    ]


def _names(report: Report) -> list[str]:
    rows = report["settings"]
    return [x for x in report["scores"] if any(x in row["scores"] for row in rows)][:MAX_PANELS]


def _title(report: Report, name: str) -> str:
    """A test set's name goes above its measure, so that a panel can be narrow."""
    arrow = "↑" if report["scores"].get(name) == "higher" else "↓"
    first, _, last = name.rpartition("_")
    lines = [first, last] if len(name) > 16 and first else [name]
    return "\n".join(_short(line, 22) for line in lines) + f" {arrow}"


def _grid(count: int, across: int) -> tuple[int, int]:
    lines = math.ceil(count / across)
    return lines, math.ceil(count / lines)


def _panels(figure: Any, report: Report, names: Sequence[str], across: int) -> list[Axes]:
    grid = _grid(len(names), across)
    return [figure.add_subplot(*grid, i, title=_title(report, x)) for i, x in enumerate(names, 1)]


def _bar(axes: Axes, y: int, interval: list[float] | None, color: str, thickness: float) -> None:
    if interval:
        axes.plot(interval, [y, y], color=color, linewidth=thickness, solid_capstyle="butt")


def _frame(axes: Axes, estimates: Sequence[Estimate], *kept: float) -> None:
    """Lets a very wide interval, as of two seeds, run off the panel and not flatten the rest."""
    if widths := [x["interval"][1] - x["interval"][0] for x in estimates if x["interval"]]:
        points, (left, right) = [*kept, *(x["mean"] for x in estimates)], axes.get_xlim()
        reach = max(2 * statistics.median(widths), (max(points) - min(points)) / 2)
        axes.set_xlim(max(left, min(points) - reach), min(right, max(points) + reach))


def _scores(axes: Axes, report: Report, rows: Sequence[Row], name: str) -> None:
    results = {y: row["scores"][name] for y, row in enumerate(rows) if name in row["scores"]}
    looks = _looks(report, rows)
    for y, x in results.items():
        color, below = looks[y]["color"], [y + 0.33] * len(x["values"])
        axes.plot(x["values"], below, "|", color=color, markersize=3, markeredgewidth=0.6)
        _bar(axes, y, x["interval"], color, 1.6)
        axes.plot(x["mean"], y, looks[y]["marker"], color=color)
    _frame(axes, list(results.values()))


def _effects(axes: Axes, report: Report, rows: Sequence[Row], name: str) -> None:
    results = ((y, row["scores"][name]) for y, row in enumerate(rows) if name in row["scores"])
    differences = {y: x for y, result in results if (x := result["difference"])}
    axes.axvline(0, color=_SOFT, linewidth=0.8)
    for y, x in differences.items():
        color = _VERDICTS.get(x["verdict"], _UNSURE)
        _bar(axes, y, x["uncorrected"], color, 3)
        _bar(axes, y, x["interval"], color, 0.9)
        axes.plot(x["mean"], y, "o", c=color, mfc=_VERDICTS.get(x["verdict"], "white"), ms=5.5)
    _frame(axes, list(differences.values()), 0)


def summary(report: Report) -> Figure | None:
    """A line for each setting: its scores above, and below them its differences."""
    names, rows = _names(report), _shown(report, MAX_ROWS)
    if not names:
        return None
    title = "Mean with 95% interval; ticks are seeds" + _cut(report, len(rows))
    bands = [(title, _scores, rows, list(map(_label, rows)))]
    if compared := [row for row in rows if any(x["difference"] for x in row["scores"].values())]:
        title = "Difference from baseline: 95% alone (thick) and corrected (thin); filled if clear"
        labels = [f"{_label(row)} − #{row['baseline']}" for row in compared]
        bands.append((title, _effects, compared, labels))
    lines, columns = _grid(len(names), 6)
    margin = 0.25 + 0.072 * max(width(label) for *_, labels in bands for label in labels)
    heights = [0.35 + lines * (0.65 + 0.22 * len(labels)) for *_, labels in bands]
    figure = Figure((max(7.2, margin + 1.5 * columns), sum(heights)))
    parts = figure.subfigures(len(bands), height_ratios=heights, squeeze=False)[:, 0]
    for part, height, (title, draw, held, labels) in zip(parts, heights, bands, strict=True):
        part.text(0.01, 1 - 0.22 / height, title, weight="bold", size=10)
        # Margins in inches, so that the two bands' panels line up.
        part.subplots_adjust(
            left=margin / figure.get_figwidth(),
            right=0.985,
            top=1 - 0.7 / height,
            bottom=0.3 / height,
            wspace=0.16,
            hspace=0.65 / (0.22 * len(held)),
        )
        for i, (axes, name) in enumerate(zip(_panels(part, report, names, 6), names, strict=True)):
            draw(axes, report, held, name)
            axes.set_yticks(range(len(held)), [""] * len(held) if i % columns else labels)
            axes.set_ylim(len(held) - 0.4, -0.6)
            axes.tick_params("y", length=0, labelcolor="black")
            axes.xaxis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5, 10]))
    return figure


def _with_legend(
    report: Report, names: Sequence[str], draw: Callable[[Axes, str, Row, dict[str, Any]], None]
) -> Figure:
    """A panel for each name, in which `draw` shows each of the leading settings."""
    rows, (lines, columns) = _shown(report, MAX_LINES), _grid(len(names), 3)
    looks = _looks(report, rows)
    figure = Figure((3.6 + 2.7 * max(columns, 1.8), max(2.9, 2.5 * lines)), layout="constrained")
    for axes, name in zip(_panels(figure, report, names, 3), names, strict=True):
        for row, look in zip(rows, looks, strict=True):
            draw(axes, name, row, look)
    handles = [Line2D([], [], **look) for look in looks]
    legend = figure.legend(handles, ["-"] * len(rows), loc="outside right upper", handlelength=3)
    for text, row in zip(legend.get_texts(), rows, strict=True):
        text.set_text(_label(row))  # Afterwards: a legend may drop a label that starts with "_".
    legend.set_title(_cut(report, len(rows)).strip(" ()"))
    return figure


def curves(report: Report) -> Figure | None:
    """Each seed's scores by epoch; or, if none was recorded so, its loss."""

    def of(row: Row, name: str) -> list[list[tuple[float, float]]]:
        return (
            row["scores"][name]["curves"] if name in row["scores"] else row["losses"].get(name, [])
        )

    def recorded(names: Sequence[str]) -> list[str]:
        return [x for x in names if any(len(curve) > 1 for row in rows for curve in of(row, x))]

    def draw(axes: Axes, name: str, row: Row, look: dict[str, Any]) -> None:
        for curve in filter(None, of(row, name)):
            every = math.ceil(len(curve) / 10)
            axes.plot(*zip(*curve, strict=True), **look, lw=1, ms=3, alpha=0.8, markevery=every)
        if name in row["scores"] and not any(of(row, name)):  # It was computed in one go.
            axes.axhline(row["scores"][name]["mean"], c=look["color"], ls=look["linestyle"], lw=1)
        axes.set_xlabel("epoch")
        axes.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True))

    rows = _shown(report, MAX_LINES)
    losses = list(dict.fromkeys(name for row in rows for name in row["losses"]))
    names = recorded(_names(report)) or recorded(losses)
    return _with_legend(report, names, draw) if names else None


def costs(report: Report) -> Figure | None:
    """Each score against the training time. The settings that the legend leaves out are grey."""

    def draw(axes: Axes, name: str, row: Row, look: dict[str, Any]) -> None:
        if x := row["scores"].get(name):
            if x["interval"]:
                axes.plot([row["seconds"] or 0] * 2, x["interval"], color=look["color"], lw=1)
            axes.plot(row["seconds"] or 0, x["mean"], **look)

    if not (names := _names(report)):
        return None
    figure = _with_legend(report, names, draw)
    for axes, name in zip(figure.axes, names, strict=True):
        rows = [row for row in report["settings"] if name in row["scores"]]
        times = [row["seconds"] or 0 for row in rows]
        axes.plot(times, [row["scores"][name]["mean"] for row in rows], ".", color="0.7", zorder=1)
        axes.set_xlabel("training seconds")
        if 0 < 30 * min(times) < max(times):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter(ticker.NullFormatter())
        else:
            axes.set_xlim(0, 1.08 * max(times) or 1)
    return figure


@contextlib.contextmanager
def _styled(changes: dict[str, Any]) -> Iterator[None]:
    """Around saving as well as drawing, since ticks are made only then."""
    with matplotlib.style.context(["default", _STYLE | changes]):
        yield


def svg(draw: Callable[[Report], Figure | None], report: Report) -> bytes | None:
    """With its text left as text, for which a browser finds the fonts."""
    with _styled({"svg.fonttype": "none", "font.sans-serif": ["DejaVu Sans", "Arial"]}):
        if (figure := draw(report)) is None:
            return None
        unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        pictures.render(figure, file := io.BytesIO(), "svg", metadata=unsigned)
    return file.getvalue()


def save_summary(report: Report, path: files.PathLike) -> None:
    text = "".join([*report["scores"], *map(_label, _shown(report, MAX_ROWS))])
    with _styled({"font.family": fonts_for(printable(text))}):
        if (figure := summary(report)) is None:  # An older picture must not pass for this one.
            figure = Figure((4, 1))
            figure.text(0.5, 0.5, "No run has a score.", ha="center", va="center")
        pictures.save(figure, path)
