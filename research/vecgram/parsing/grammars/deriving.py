"""Another parser's trees as a grammar sees them: a forest, and each tree's best derivation."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vecgram.data.trees import Bracket, Tree
from vecgram.parsing.grammars.binarising import START
from vecgram.parsing.grammars.forest import NODE, Forest
from vecgram.parsing.grammars.grammar import Grammar, Kind
from vecgram.parsing.grammars.heads import head_of

UNSEEN = -15.0  # The log probability of a rule or tag that the grammar lacks.


class _Subtree(NamedTuple):
    label: str
    start: int
    end: int
    node: int
    chain: tuple[str, ...]  # The labels of its phrases with an only child, and the node under them.
    under: int


def _nodes(trees: Sequence[Tree], kinds: dict[Kind, int]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct subtrees in order of height, and the roots. An unknown kind is −1.

    They have the shapes that `Binariser` gives, but a phrase that trees share is built once.
    """
    nodes: dict[tuple[int, ...], int] = {}
    heights = {-1: -1}

    def node(kind: Kind, start: int, end: int, left: int = -1, right: int = -1) -> int:
        height = 1 + max(heights[left], heights[right])
        at = nodes.setdefault((left, right, kinds.get(kind, -1), start, end, height), len(nodes))
        heights[at] = height
        return at

    @functools.cache
    def leaf(tag: str, i: int) -> _Subtree:
        return _Subtree(tag, i, i + 1, at := node(Kind(tag, (), True), i, i + 1), (), at)

    @functools.cache
    def phrase(label: str, start: int, end: int, *children: _Subtree) -> _Subtree:
        own = (label,) if label else ()
        if len(children) == 1:
            chain, under = own + children[0].chain, children[0].under
            at = node(Kind(label, chain), start, end, under) if chain else under
            return _Subtree(label, start, end, at, chain, under)
        head = head_of(label, [child.label for child in children])
        _, i, j, at, _, _ = children[head]
        for child in (*children[head + 1 :], *reversed(children[:head])):
            pair = (at, child.node) if child.start > i else (child.node, at)
            i, j = min(i, child.start), max(j, child.end)
            at = node(Kind(label, own if j - i == end - start else ()), i, j, *pair)
        return _Subtree(label, start, end, at, (), at)

    def root(tree: Tree) -> int:
        rooted = Tree(tree.words, tree.tags, [Bracket("", 0, len(tree.words)), *tree.brackets[1:]])
        (top,) = rooted.fold(lambda i: leaf(tree.tags[i], i), lambda x, below: phrase(*x, *below))
        return top.node

    roots = list(map(root, trees))
    table = np.array(list(nodes), NODE)
    order = np.argsort(table["height"], kind="stable")
    number = np.append(np.argsort(order), -1)
    table["left"], table["right"] = number[table["left"]], number[table["right"]]
    return table[order], number[roots]


class Deriver:
    """Viterbi over the annotations that the nodes of given trees may have."""

    def __init__(self, grammar: Grammar):
        self.grammar, self._start = grammar, grammar.symbols.index(START)
        self._kinds = {kind: i for i, kind in enumerate(grammar.kinds)}
        self._scores = grammar.log_probabilities.astype(np.float32)
        _, _, right, kind = grammar.rules.T
        silent = (right < 0) & np.array([not x.labels for x in grammar.kinds])[kind]
        self._silent = np.flatnonzero(silent)  # They make no node.
        self._groups = np.where(silent, -1, 2 * kind + (right >= 0))

    def _apply(
        self, inside: np.ndarray, at: np.ndarray, chosen: np.ndarray, *children: np.ndarray
    ) -> None:
        """The `chosen` rules, which are in order of parent, at some nodes."""
        parent, *below = self.grammar.rules[chosen, :3].T
        scores = sum(inside[nodes][:, x] for nodes, x in zip(children, below, strict=False))
        parents, firsts = np.unique(parent, return_index=True)
        best = np.maximum.reduceat(scores + self._scores[chosen], firsts, 1)
        inside[np.ix_(at, parents)] = np.maximum(inside[np.ix_(at, parents)], best)

    def _inside(self, nodes: np.ndarray, words: np.ndarray) -> np.ndarray:
        """[nodes, symbols], given the leaves' [leaves, tags] scores. A node can be any symbol
        for `UNSEEN`, so every tree has a derivation.
        """
        left, right, kind, height = (nodes[x] for x in ("left", "right", "kind", "height"))
        inside = np.empty((len(nodes), len(self.grammar.symbols)), np.float32)
        tops, groups = np.zeros(len(nodes) + 1, np.float32), 2 * kind.astype(int) + (right >= 0)
        for level in range(height.max() + 1):
            at = np.flatnonzero(height == level)
            inside[at] = (UNSEEN + tops[left[at]] + tops[right[at]])[:, None]
            if not level:
                own = self.grammar.tag_kinds == kind[at, None]
                inside[at, : words.shape[1]] = np.where(own, np.maximum(words, UNSEEN), UNSEEN)
            for group in np.unique(groups[at][kind[at] >= 0]) if level else ():
                if len(chosen := np.flatnonzero(self._groups == group)):
                    same = at[groups[at] == group]
                    self._apply(inside, same, chosen, *(left[same], right[same])[: 1 + group % 2])
            if len(self._silent):
                self._apply(inside, at, self._silent, at)
            tops[at] = inside[at].max(1)
        return inside

    def forests(self, lists: Sequence[Sequence[Tree]]) -> list[Forest]:
        """For each sentence's trees, which have a root. Scores are as the PCFG's own."""
        tables, roots = zip(*(_nodes(trees, self._kinds) for trees in lists), strict=True)
        sentences, sizes = [trees[0].words for trees in lists], list(map(len, tables))
        nodes, firsts = np.concatenate(tables), np.cumsum([0, *sizes[:-1]])
        for side in ("left", "right"):
            nodes[side] += (nodes[side] >= 0) * np.repeat(firsts, sizes).astype(np.int32)
        token = nodes["start"] + np.repeat(np.cumsum([0, *map(len, sentences[:-1])]), sizes)
        words = self.grammar.lexicon.scores(sentences)[token[nodes["height"] == 0]]
        scores = self._inside(nodes, words)[:, self._start].astype(float)
        for table in tables:
            table["kind"].clip(0, out=table["kind"])
        return [Forest(x, r, scores[i + r]) for x, r, i in zip(tables, roots, firsts, strict=True)]
