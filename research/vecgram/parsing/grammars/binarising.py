"""From a tree to the binary and unary productions that derive it, and back."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from vecgram.data.trees import Bracket, Tree
from vecgram.parsing.grammars import annotations
from vecgram.parsing.grammars.annotations import Node

# A TOP stands for a whole child. It rewrites, through a chain of only children that may be empty,
# to a TAG or to a PHRASE; a PHRASE and its PARTs shed one child at a time, towards the head.
TAG, PHRASE, PART, TOP = range(4)


class Symbol(NamedTuple):
    layer: int
    label: str
    marks: tuple[str, ...] = ()
    context: tuple[str, ...] = ()  # A tag's place; or a part's head, and the children last shed.


START = Symbol(TOP, "")


class Production(NamedTuple):
    parent: Symbol
    left: Symbol
    right: Symbol | None
    labels: tuple[str, ...]  # The brackets that it opens, outermost first.
    start: int
    split: int  # Where the left child ends.
    end: int


class Binariser:
    """Annotates trees, and markovises them outward from the head (Klein and Manning 2003)."""

    def __init__(self, vertical: int = 1, horizontal: int = 0, splits: Iterable[str] = ()):
        self.vertical, self.horizontal = vertical, horizontal
        self._word, self._tag, self._phrase = (
            annotations.marker(group, set(splits))
            for group in (
                annotations.WORD_SPLITS,
                annotations.TAG_SPLITS,
                annotations.PHRASE_SPLITS,
            )
        )

    def _symbol(self, node: Node) -> Symbol:
        if node.word:
            return Symbol(TAG, node.label, self._word(node), self._tag(node))
        return Symbol(TOP, node.label, (*node.above[: self.vertical - 1], *self._phrase(node)))

    def _shed(self, node: Node, parent: Symbol, symbols: list[Symbol]) -> Iterable[Production]:
        """The productions of a phrase with several children: those left of the head go first."""
        children, first, last = node.children, 0, len(symbols) - 1
        labels: tuple[str, ...] = (node.label,) if node.label else ()
        shed: tuple[str, ...] = ()
        while first < last:
            leftwards = first < node.head
            start, end = children[first].start, children[last].end
            split = children[first].end if leftwards else children[last].start
            outer = symbols[first if leftwards else last]
            shed = (*shed, outer.label + "<>"[not leftwards])[-self.horizontal :]
            first, last = first + leftwards, last - (not leftwards)
            context = (symbols[node.head].label, *(shed if self.horizontal else ()))
            rest = (
                Symbol(PART, node.label, parent.marks, context) if first < last else symbols[first]
            )
            pair = (outer, rest) if leftwards else (rest, outer)
            yield Production(parent, *pair, labels, start, split, end)
            parent, labels = rest, ()

    def __call__(self, tree: Tree) -> tuple[list[Symbol], list[Production]]:
        """Each word's tag, and the productions, each before those below it."""
        tags, productions = [START] * len(tree.words), []
        waiting = [(START, annotations.linked(tree))]
        for top, node in waiting:
            if node.word:
                tags[node.start] = top
                continue
            chain, below = [], top
            while len(node.children) == 1:
                chain += [node.label] if node.label else []
                below = self._symbol(node := node.children[0])
            if node.word:
                tags[node.start] = below
            else:
                below = Symbol(PHRASE, *below[1:])
            span = node.start, node.end, node.end
            productions.append(Production(top, below, None, tuple(chain), *span))
            symbols = [self._symbol(child) for child in node.children]
            productions += self._shed(node, below, symbols)
            waiting += zip(symbols, node.children, strict=True)
        return tags, productions


def unbinarised(
    words: Sequence[str],
    tags: Sequence[str],
    spans: Iterable[tuple[Sequence[str], int, int]],
    root: str,
) -> Tree:
    """The tree of some (labels, start, end). Of those with one span, the outer comes first."""
    brackets = [Bracket(label, start, end) for labels, start, end in spans for label in labels]
    brackets.sort(key=lambda bracket: (bracket.start, -bracket.end))
    return Tree(list(words), list(tags), [Bracket(root, 0, len(words)), *brackets])
