"""A picture of a confusion matrix."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from vecgram.reports.fonts import label_style
from vecgram.reports.tables import printable

MAX_LABELS = 25


def commonest(names: Sequence[str], counts: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Up to MAX_LABELS rows and columns, the last of which sums all the rarer labels."""
    if len(names) <= MAX_LABELS:
        return list(names), counts
    kept = np.sort(np.argsort(-counts.sum(0) - counts.sum(1), kind="stable")[: MAX_LABELS - 1])
    group = np.full(len(names), len(kept))
    group[kept] = np.arange(len(kept))
    member = np.eye(MAX_LABELS)[group]
    others = f"({len(names) - len(kept)} others)"
    return [*(names[i] for i in kept), others], member.T @ counts @ member


def draw(names: Sequence[str], counts: np.ndarray) -> Figure:
    """`counts` is [true, predicted]. Shades are shares of a row, so that small classes show."""
    names, counts = commonest(names, counts)
    names = [printable(name if len(name) <= 24 else name[:23] + "…") for name in names]
    shares = 100 * counts / np.maximum(counts.sum(1, keepdims=True), 1)
    side, margin = max(2.6, 0.42 * len(names)), 0.08 * max(map(len, names), default=0)
    figure = Figure(
        figsize=(side + margin + 1.8, side + margin + 0.6), dpi=130, layout="compressed"
    )
    axes, style = figure.add_subplot(), label_style("".join(names))
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    for (i, j), count in np.ndenumerate(counts):
        if count:
            text = f"{count:.0f}" if count >= 1 else f"{count:.1f}"
            shade = "white" if shares[i, j] > 55 else "0.15"
            axes.text(j, i, text, ha="center", va="center", color=shade, fontsize=8)
    places = range(len(names))
    axes.set_xticks(places, names, rotation=45, ha="right", rotation_mode="anchor", **style)
    axes.set_yticks(places, names, **style)
    axes.set(xlabel="predicted", ylabel="true")
    figure.colorbar(image, ax=axes, label="% of the row", shrink=min(1, 4 / side))
    return figure
