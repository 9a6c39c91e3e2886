"""Pictures of a tree: as text for the terminal, and as SVG."""

import html
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from vecgram.data.trees import Bracket, Tree, unescaped
from vecgram.errors import VecgramError
from vecgram.reports.tables import printable, width

MAX_CHARACTERS = 20_000_000  # Of a text drawing, which grows as words times depth.
NO_PARSE = "(no parse)"

# What XML forbids beyond control characters, and what would break or reverse a line.
_UNSHOWN = re.compile("[\ud800-\udfff\ufffe\uffff\u2028-\u202e\u2066-\u2069]")
_FONT, _LETTER, _ROW, _GAP = 14, 8.6, 40, 12  # In pixels. A monospaced letter is 0.6 em wide.
_STYLES = (
    'stroke="#555555"',  # Edges.
    'stroke="#aaaaaa" stroke-dasharray="2 3"',  # From tags to words.
    'fill="#1f5fa8" font-weight="bold"',  # Labels.
    'fill="#2a7a45"',  # Tags.
    'fill="black"',  # Words.
)


def _shown(text: str) -> str:
    return _UNSHOWN.sub(lambda found: ascii(found[0])[1:-1], printable(text))


def _lines(tree: Tree) -> Iterator[str]:
    waiting = tree.brackets[::-1]
    ends: list[int] = []  # Of the brackets that are open.
    margins: list[str] = []  # What each of them puts under its label on later lines.
    for i, (word, tag) in enumerate(zip(tree.words, tree.tags, strict=True)):
        nodes = []
        while waiting and waiting[-1].start == i:
            nodes.append(waiting.pop())
        nodes.append(Bracket(tag, i, i + 1))
        line = margins.copy()
        if line:
            last = nodes[0].end == ends[-1]
            line[-1] = line[-1][:-2] + ("└ " if last else "├ ")
            margins[-1] = margins[-1][:-2] + ("  " if last else "│ ")
        for node, child in itertools.pairwise(nodes):
            label, forks = _shown(node.label) + " " * bool(node.label), child.end < node.end
            line.append(label + ("┬ " if forks else "─ "))
            margins.append(" " * width(label) + ("│ " if forks else "  "))
            ends.append(node.end)
        yield f"{''.join(line)}{_shown(tag)} {_shown(unescaped(word))}"
        while ends and ends[-1] == i + 1:
            ends.pop()
            margins.pop()


def as_text(tree: Tree) -> str:
    """The tree on its side, a word a line, so that a long sentence grows down and not across."""
    lines, size = [], 0
    for line in _lines(tree):
        lines.append(line)
        if (size := size + len(line) + 1) > MAX_CHARACTERS:
            raise VecgramError(
                f"{tree.where or 'This tree'}: a text drawing holds at most {MAX_CHARACTERS:,} "
                "characters. SVG has no limit."
            )
    return "\n".join(lines) or NO_PARSE


class _Node(NamedTuple):
    x: float
    depth: int


def _columns(tree: Tree, words: list[str]) -> list[float]:
    """The edges of the words' columns."""
    sizes = [max(width(w), width(_shown(tag))) for w, tag in zip(words, tree.tags, strict=True)]
    # A label is centred between its first and last columns. If both can hold it, none overlap.
    for label, start, end in tree.brackets:
        for i in (start, end - 1):
            sizes[i] = max(sizes[i], width(_shown(label)))
    return list(itertools.accumulate((_LETTER * size + _GAP for size in sizes), initial=_GAP / 2))


def _depths(tree: Tree) -> list[int]:
    """The number of brackets above each word."""
    changes = [0] * (len(tree.words) + 1)
    for _, start, end in tree.brackets:
        changes[start] += 1
        changes[end] -= 1
    return list(itertools.accumulate(changes[:-1]))


def _y(depth: int) -> int:
    return _ROW * depth + _FONT + _GAP


def _text(node: _Node, text: str) -> str:
    return f'<text x="{node.x:.1f}" y="{_y(node.depth)}">{html.escape(text, quote=False)}</text>'


def _edge(upper: _Node, lower: _Node) -> str:
    ends = f"M{upper.x:.1f} {_y(upper.depth) + 5}L{lower.x:.1f} {_y(lower.depth) - _FONT}"
    return f'<path d="{ends}"/>'


def _svg(across: float, down: int, groups: dict[str, list[str]]) -> str:
    """`groups` holds the elements under the attributes that they share."""
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{across:.0f}" height="{down}" '
        f'viewBox="0 0 {across:.0f} {down}" font-family="DejaVu Sans Mono, Menlo, Consolas, '
        f'monospace" font-size="{_FONT}" text-anchor="middle">',
        f'<rect width="{across:.0f}" height="{down}" fill="white"/>',
    ]
    for style, elements in groups.items():
        lines += [f"<g {style}>", *elements, "</g>"]
    return "\n".join([*lines, "</svg>\n"])


def as_svg(tree: Tree) -> str:
    """The tree from the top down, over its sentence. Words and labels stay text."""
    if not tree.words:
        across = _LETTER * len(NO_PARSE) + 2 * _GAP
        return _svg(across, _y(0) + _GAP, {'fill="black"': [_text(_Node(across / 2, 0), NO_PARSE)]})
    words = [_shown(unescaped(word)) for word in tree.words]
    columns, depths = _columns(tree, words), _depths(tree)
    bottom = max(depths) + 1
    groups: dict[str, list[str]] = {style: [] for style in _STYLES}
    edges, stems, labels, tags, sentence = groups.values()

    def leaf(i: int) -> _Node:
        tag = _Node((columns[i] + columns[i + 1]) / 2, depths[i])
        tags.append(_text(tag, _shown(tree.tags[i])))
        stems.append(_edge(tag, _Node(tag.x, bottom)))
        sentence.append(_text(_Node(tag.x, bottom), words[i]))
        return tag

    def phrase(bracket: Bracket, children: list[_Node]) -> _Node:
        node = _Node((children[0].x + children[-1].x) / 2, children[0].depth - 1)
        labels.append(_text(node, _shown(bracket.label)))
        edges.extend(_edge(node, child) for child in children)
        return node

    tree.fold(leaf, phrase)
    return _svg(columns[-1] + _GAP / 2, _y(bottom) + _GAP, groups)
