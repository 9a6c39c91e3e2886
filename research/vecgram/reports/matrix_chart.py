"""A picture of a CVG's composition matrices."""

import itertools
import math
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from vecgram.reports.fonts import label_style
from vecgram.reports.tables import printable

MAX_MATRICES = 24


def draw(matrices: Mapping[str, np.ndarray]) -> Figure:
    """The first few [d, 2d] matrices, on one scale, with each child's share of the weight."""
    shown = {printable(name): x for name, x in itertools.islice(matrices.items(), MAX_MATRICES)}
    columns = min(4, len(shown))
    lines = math.ceil(len(shown) / columns)
    figure = Figure(figsize=(2.8 * columns + 2, 1.65 * lines + 0.7), dpi=110, layout="constrained")
    limit, style = np.quantile(np.abs(list(shown.values())), 0.995), label_style("".join(shown))
    for i, (name, matrix) in enumerate(shown.items(), 1):
        axes = figure.add_subplot(lines, columns, i, xticks=[], yticks=[])
        image = axes.imshow(matrix, cmap="RdBu_r", vmin=-limit, vmax=limit)
        axes.axvline(len(matrix) - 0.5, color="0.3", linewidth=0.8)
        left = np.square(matrix[:, : len(matrix)]).sum() / (np.square(matrix).sum() or 1)
        axes.set_title(f"{name[:24]}  ({left:.0%} left)", fontsize=9, **style)
    figure.colorbar(image, ax=figure.axes, shrink=0.8 if lines < 3 else 0.4, label="weight")
    figure.suptitle("W = [left child | right child], commonest pairs first", fontsize=10)
    return figure
