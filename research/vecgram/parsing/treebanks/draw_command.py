"""The `draw` command: trees from a file or standard input, as text or SVG."""

import itertools
import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from vecgram import files
from vecgram.data.treebank import read_trees, stream_trees, tree_files
from vecgram.data.trees import Tree
from vecgram.errors import VecgramError
from vecgram.parsing.treebanks.drawing import as_svg, as_text
from vecgram.settings import Settings, command, setting


class DrawSettings(Settings):
    trees: Any = setting(
        None, "A file, folder, glob or sections; by default, standard input.", kind=object
    )
    sentence: int | None = setting(None, "Draw only this tree; the first is 1.", kind=int, low=1)
    output: Any = setting(None, "Write one tree to this .svg file.", kind=object)
    clean: bool = setting(False, "Leave out traces, function tags and indices.")
    encoding: str = setting("utf-8", "The encoding of the trees.")


def _chosen(s: DrawSettings) -> Iterator[Tree]:
    trees: Iterable[Tree]
    if s.trees is None:
        trees = stream_trees("Standard input", sys.stdin.buffer, s.encoding)
    else:
        trees = read_trees(s.trees, clean=False, encoding=s.encoding)
    count = 0
    for count, tree in enumerate(trees, 1):
        if s.sentence in (None, count):
            yield tree.cleaned() if s.clean else tree
        if s.sentence == count:
            return
    if not count:
        raise VecgramError("Standard input holds no trees. Name a file with --trees.")
    if s.sentence is not None:
        raise VecgramError(f"--sentence={s.sentence} is past the last tree, number {count:,}.")


def text_drawings(s: DrawSettings) -> Iterator[str]:
    """Each as soon as its tree has been read."""
    return map(as_text, _chosen(s))


@command(DrawSettings)
def draw(s: DrawSettings) -> str:
    """The trees as text; or with `output`, the SVG that was written there."""
    if s.output is None:
        return "\n\n".join(text_drawings(s))
    if not files.plain_name(os.fspath(s.output)).lower().endswith(".svg"):
        raise VecgramError(f"--output must end in .svg, unlike {s.output}.")
    files.check_output(s.output, tree_files(s.trees))
    tree, *others = itertools.islice(_chosen(s), 2)
    if others:
        raise VecgramError(
            "An SVG file holds one tree; choose it with --sentence (1 is the first)."
        )
    svg = as_svg(tree)
    files.write_text(s.output, svg)
    return svg
