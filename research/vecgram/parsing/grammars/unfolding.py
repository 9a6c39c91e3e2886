"""From derivations, which are sets of sidetracks, to forests of distinct trees.

All the derivations of a batch are unfolded together, a level at a time. Equal subtrees are
recognised by 64-bit hashes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vecgram.parsing.grammars.cky import SCALE
from vecgram.parsing.grammars.forest import NODE, Forest
from vecgram.parsing.grammars.grammar import Grammar
from vecgram.parsing.grammars.kbest import NEVER, Derivations


def _mixed(values: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64."""
    x = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x = (x ^ x >> np.uint64(shift)) * np.uint64(factor)
    return x ^ x >> np.uint64(31)


class _Edges(NamedTuple):
    """Those of all sentences. A sentence's items come first, in place of their best edges."""

    sentence: np.ndarray
    left: np.ndarray
    right: np.ndarray
    kind: np.ndarray
    start: np.ndarray
    end: np.ndarray


def _joined(
    grammar: Grammar, found: Sequence[Derivations]
) -> tuple[_Edges, np.ndarray, np.ndarray, np.ndarray]:
    """The edges; each derivation's root; and a table that holds the edge which derivation d takes
    at item i in place rows[d] + i.
    """
    parts, roots, choices, first = [], [], [], 0
    for i, d in enumerate(found):
        count, room, taken = int(d.size), len(d.items), d.sidetracks[d.costs < NEVER]
        item, left, right, rule = np.concatenate([d.edges[:count], d.edges[room:]]).T
        symbol, start, width = d.items[item].T
        tag = grammar.tag_kinds.take(symbol, mode="clip")
        children = (np.where(child < 0, -1, child + first) for child in (left, right))
        kind = np.where(left < 0, tag, grammar.rules[rule, 3])
        parts.append([np.full(len(item), i), *children, kind, start, start + width])
        choice = np.tile(np.arange(first, first + count, dtype=np.int32), (len(taken), 1))
        derivation, sidetrack = np.nonzero(taken)
        choice[derivation, item[count + sidetrack]] = first + count + sidetrack
        choices.append(choice.ravel())
        roots.append(np.full((len(taken), 2), (first, count)))
        first += len(item)
    root, size = np.concatenate(roots).T
    return (
        _Edges(*np.concatenate(parts, 1)),
        root,
        size.cumsum() - size - root,
        np.concatenate(choices),
    )


def forests(grammar: Grammar, found: Sequence[Derivations], offsets: np.ndarray) -> list[Forest]:
    """Of derivations that differ only in annotation or binarisation, the best is kept.

    A sentence's scores are shifted by its offset.
    """
    e, roots, rows, choices = _joined(grammar, found)
    visible = np.array([bool(kind.labels) or kind.is_tag for kind in grammar.kinds])[e.kind]
    passes = (e.right < 0) & ~visible  # A TOP that is its PHRASE or tag makes no node.

    levels: list[tuple[np.ndarray, ...]] = []
    derivation, item, total = np.arange(len(roots)), roots, 0
    while len(item) or not levels:
        row = rows[derivation]
        edge = choices[row + item]
        edge = np.where(passes[edge], choices.take(row + e.left[edge], mode="clip"), edge)
        below = np.stack([e.left[edge], e.right[edge]])
        total += len(edge)
        present = below >= 0
        child = np.where(present, total - 1 + present.cumsum().reshape(2, -1), -1)
        levels.append((edge, derivation, *child))
        derivation, item = np.stack([derivation] * 2)[present], below[present]

    own = _mixed(((e.sentence << 16 | e.kind) << 16 | e.start) << 16 | e.end)
    shown = own * visible
    subtree, brackets, height = np.zeros((3, total + 1), np.uint64)
    for edge, _, left, right in reversed(levels):
        here = slice(total - len(edge), total)
        total = here.start
        subtree[here] = _mixed(own[edge] + subtree[left] + subtree[right])
        brackets[here] = shown[edge] + brackets[left] + brackets[right]
        height[here] = np.maximum(height[left], height[right]) + np.uint64(1)
    edge, derivation, left, right = map(np.concatenate, zip(*levels, strict=True))

    kept = np.zeros(len(roots), bool)
    kept[np.unique(brackets[: len(roots)], return_index=True)[1]] = True
    alive = np.flatnonzero(kept[derivation])
    distinct, same = np.unique(subtree[alive], return_inverse=True)
    example = np.zeros(len(distinct), int)
    example[same] = alive
    order = np.lexsort((height[example], e.sentence[edge[example]]))
    example, sentence = example[order], e.sentence[edge[example[order]]]
    firsts = np.searchsorted(sentence, np.arange(len(found) + 1))
    place, number = np.zeros(len(order), np.int32), np.full(len(edge) + 1, -1, np.int32)
    place[order] = np.arange(len(order)) - firsts[sentence]
    number[alive] = place[same]

    nodes, edge = np.zeros(len(example), NODE), edge[example]
    nodes["left"], nodes["right"] = number[left[example]], number[right[example]]
    nodes["kind"], nodes["start"], nodes["end"] = e.kind[edge], e.start[edge], e.end[edge]
    nodes["height"] = height[example] - 1
    scores = [
        (d.best - d.costs[d.costs < NEVER]) / SCALE + x for d, x in zip(found, offsets, strict=True)
    ]
    ends = np.cumsum([0, *map(len, scores)])
    spans = [slice(*ends[i : i + 2]) for i in range(len(found))]
    return [
        Forest(nodes[firsts[i] : firsts[i + 1]], number[span][kept[span]], scores[i][kept[span]])
        for i, span in enumerate(spans)
    ]
