"""The PCFG's CKY over just the spans that a span parser leaves open, in plain NumPy."""

import itertools
from collections.abc import Sequence

import numpy as np

from vecgram.data.trees import Tree
from vecgram.parsing.grammars.binarising import START, TAG, unbinarised
from vecgram.parsing.grammars.grammar import Grammar


def pruned_tree(
    g: Grammar, words: Sequence[str], marginals: np.ndarray, least: float
) -> Tree | None:
    """A phrase needs a marginal of `least`, and no span may cross one of over 1 − `least`."""
    n, (parent, left, right, kind), rules = len(words), g.rules.T, g.log_probabilities
    sure = [(i, i + width) for width, i in np.argwhere(marginals > 1 - least).tolist()]
    opens = np.array([bool(x.labels) for x in g.kinds])[kind]
    binary, unary = np.flatnonzero(right >= 0), np.flatnonzero(right < 0)
    lexical, cells = g.lexicon.scores([words]), dict[tuple[int, int], np.ndarray]()

    def edges(i: int, j: int, chosen: np.ndarray) -> tuple[list[int], np.ndarray]:
        """The splits and the [splits, rules] scores, of unary rules or of binary ones."""
        own = rules[chosen] - 1e4 * (opens[chosen] & (marginals[j - i, i] < least))
        if right[chosen[0]] < 0:
            return [j], (own + cells[i, j][left[chosen]])[None]
        splits = [k for k in range(i + 1, j) if (i, k) in cells and (k, j) in cells]
        children = [cells[i, k][left[chosen]] + cells[k, j][right[chosen]] for k in splits]
        return splits, own + np.reshape(children, (len(splits), len(chosen)))

    for i, j in sorted(itertools.combinations(range(n + 1), 2), key=lambda x: x[1] - x[0]):
        if not any(a < i < b < j or i < a < j < b for a, b in sure):
            cell = cells[i, j] = np.full(len(g.symbols), -np.inf)
            if j - i == 1:
                cell[: lexical.shape[1]] = lexical[i]
            for chosen in (binary, unary):
                np.maximum.at(cell, parent[chosen], edges(i, j, chosen)[1].max(0, initial=-np.inf))

    tags, spans, waiting = [""] * n, [], [(g.symbols.index(START), 0, n)]
    if cells[0, n][waiting[0][0]] == -np.inf:
        return None
    for symbol, i, j in waiting:
        if g.symbols[symbol].layer == TAG:
            tags[i] = g.symbols[symbol].label
            continue
        splits, scores = edges(i, j, own := np.flatnonzero(parent == symbol))
        split, rule = divmod(int(scores.argmax()), len(own))
        k, rule = splits[split], own[rule]
        spans.append((g.kinds[kind[rule]].labels, i, j))
        waiting += [(left[rule], i, k), (right[rule], k, j)][: 1 + (k < j)]
    return unbinarised(words, tags, spans, "TOP")
