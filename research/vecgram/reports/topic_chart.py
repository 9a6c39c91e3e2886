"""A picture of topics: a small bar chart of top words for each."""

import math
from collections.abc import Iterable, Sequence

from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from vecgram.reports.fonts import label_style
from vecgram.reports.tables import printable

MAX_TOPICS, MAX_WORDS = 100, 20
_LONGEST = 24  # Characters of a label.


def draw(topics: Sequence[Sequence[tuple[str, float]]], shares: Iterable[float]) -> Figure:
    """The first topics' (word, weight), on one pair of axes: a pair each would take seconds."""
    shown = [topic[:MAX_WORDS] for topic in topics[:MAX_TOPICS]]
    columns, height = min(len(shown), math.ceil(math.sqrt(1.6 * len(shown)))), len(shown[0]) + 2
    lines = math.ceil(len(shown) / columns) * height + 2
    figure = Figure(figsize=(max(4.5, 1.7 * columns), 0.17 * lines), dpi=110)
    axes = figure.add_axes((0.01, 0.01, 0.98, 0.98), xlim=(0, columns), ylim=(lines - 1, -2))
    axes.set_axis_off()
    style = label_style("".join(printable(word) for topic in shown for word, _ in topic))
    style |= {"fontsize": 9, "va": "center"}
    bars, colors = [], []
    for i, (topic, share) in enumerate(zip(shown, shares, strict=False)):
        x, top = i % columns, i // columns * height + 0.5
        axes.text(x, top, f"Topic {i + 1}: {share:.1%}", weight="bold", fontsize=9, va="center")
        largest = max(abs(weight) for _, weight in topic) or 1
        for rank, (word, weight) in enumerate(topic, 1):
            y, end = top + rank, x + 0.9 * abs(weight) / largest
            bars.append([(x, y - 0.45), (end, y - 0.45), (end, y + 0.45), (x, y + 0.45)])
            colors.append("#b3d4f0" if weight >= 0 else "#f7c8a0")
            label = printable(word if len(word) <= _LONGEST else word[: _LONGEST - 1] + "…")
            axes.text(x + 0.02, y, label, **style)
    axes.add_collection(PolyCollection(bars, facecolors=colors))
    note = "Bars: weight within a topic" + (", orange if negative" if len(set(colors)) > 1 else "")
    if len(topics) > len(shown):
        note += f". The first {len(shown)} of {len(topics)} topics"
    axes.text(0, -1.2, note, fontsize=8, color="0.35", va="center")
    return figure
