"""Exact Viterbi CKY over a sparse list of rules, for a batch of sentences.

The chart is [symbols, lanes]. A lane is one span of one sentence: spans are in order of width,
then of start, then of sentence. So the left children of consecutive lanes are consecutive at any
split, and so are the right ones, whether a batch holds a hundred short sentences or one long one.

Scores are fixed-point integers. Sums are then exact, so ties fall alike on every device.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Int

from vecgram.parsing.grammars.grammar import Grammar

SCALE = 1 << 16  # Units in a nat.
FLOOR = -(1 << 29)  # Impossible. Three of them add up without overflow.
_SPLITS = 2  # Taken in one pass over the pairs.


def fixed(log_probabilities: np.ndarray) -> np.ndarray:
    return np.rint(np.maximum(log_probabilities * np.float64(SCALE), FLOOR)).astype(np.int32)


class Layout(NamedTuple):
    """A batch of sentences, all padded to one length."""

    sentences: Any
    length: Any

    def lane(self, width: Any, start: Any = 0) -> Any:
        """Of the first sentence. The others follow it."""
        narrower = (width - 1) * (2 * self.length + 2 - width) >> 1
        return (narrower + start) * self.sentences


class Rules(NamedTuple):
    parent: Any
    left: Any
    right: Any
    score: Any


# Rules by their children. A tag covers one word, so a rule with one has a single split.
PHRASES, TAG_LEFT, TAG_RIGHT, TWO_TAGS, ONE_PHRASE, ONE_TAG = range(6)


def all_rules(grammar: Grammar) -> Rules:
    parent, left, right, _ = grammar.rules.T
    return Rules(parent, left, right, fixed(grammar.log_probabilities))


def groups(grammar: Grammar) -> np.ndarray:
    left, right = grammar.rules.T[1:3]
    tag_left, tag_right = left < len(grammar.tag_kinds), right < len(grammar.tag_kinds)
    return np.where(right < 0, ONE_PHRASE + tag_left, tag_left + 2 * tag_right)


class Tables(NamedTuple):
    rules: list[Rules]  # By group.
    pairs: Any  # [2, pairs]: the distinct children in PHRASES.
    pair_of: Any  # For each rule of PHRASES.


def tables(grammar: Grammar) -> Tables:
    every, group = all_rules(grammar), groups(grammar)
    rules = [Rules(*(x[group == i] for x in every)) for i in range(ONE_TAG + 1)]
    pairs, pair_of = np.unique(np.stack(rules[PHRASES][1:3]), axis=1, return_inverse=True)
    return Tables(rules, pairs, pair_of.astype(np.int32))


def _rows(chart: Array, symbols: Array, lane: Array, tile: int) -> Int[Array, "symbols tile"]:
    starts = jnp.stack([symbols, jnp.broadcast_to(lane, symbols.shape)], -1)
    axes = lax.GatherDimensionNumbers((1,), (0,), (0, 1))
    return lax.gather(chart, starts, axes, (1, tile), mode="promise_in_bounds")


def _applied(cells: Array, rules: Rules, children: Array) -> Array:
    scores = lax.optimization_barrier(children + rules.score[:, None])
    return cells.at[rules.parent].max(scores, mode="promise_in_bounds", wrap_negative_indices=False)


def _closed(cells: Array, unary: Rules) -> Array:
    return _applied(cells, unary, _rows(cells, unary.left, jnp.int32(0), cells.shape[1]))


def fill(
    t: Tables, chart: Array, words: Int[Array, "tags lanes"], layout: Layout, tile: int
) -> Array:
    """π(A, i, j) = max over A → B C and k of log P(A → B C) + π(B, i, k) + π(C, k, j).

    Overwrites `chart`, `tile` lanes at a time, given the tags' scores. A width's last tile spills
    into lanes that are written later or never read. Tags' rows are valid for width 1 only.
    """
    tags, empty = len(words), jnp.full((len(chart), tile), FLOOR)

    def leaves(i: Array, chart: Array) -> Array:
        cells = empty.at[:tags].set(lax.dynamic_slice_in_dim(words, i * tile, tile, 1))
        return lax.dynamic_update_slice(chart, _closed(cells, t.rules[ONE_TAG]), (0, i * tile))

    def spans(width: Array, i: Array, chart: Array) -> Array:
        def joined(left: Array, right: Array, split: Any) -> Array:
            lanes = layout.lane(split), layout.lane(width - split, split)
            first, second = lax.optimization_barrier([lane + i * tile for lane in lanes])
            return _rows(chart, left, first, tile) + _rows(chart, right, second, tile)

        def more_splits(n: Array, best: Array) -> Array:
            for split in range(1, _SPLITS + 1):
                last = jnp.minimum(n * _SPLITS + split, width - 1)
                best = jnp.maximum(best, joined(t.pairs[0], t.pairs[1], last))
            return best

        def at_split(cells: Array, group: int, split: Any) -> Array:
            return _applied(cells, t.rules[group], joined(*t.rules[group][1:3], split))

        best = jnp.full((t.pairs.shape[1], tile), FLOOR)
        best = lax.fori_loop(0, (width + _SPLITS - 2) // _SPLITS, more_splits, best)
        cells = _applied(empty, t.rules[PHRASES], _rows(best, t.pair_of, jnp.int32(0), tile))
        cells = at_split(at_split(cells, TAG_LEFT, 1), TAG_RIGHT, width - 1)
        # A loop of no or one turn, since a conditional would copy the chart.
        cells = lax.fori_loop(width, 3, lambda _, cells: at_split(cells, TWO_TAGS, 1), cells)
        cells = _closed(cells, t.rules[ONE_PHRASE])[tags:]
        return lax.dynamic_update_slice(chart, cells, (tags, layout.lane(width) + i * tile))

    def each_tile(width: Any, visit: Callable[[Array, Array], Array], chart: Array) -> Array:
        lanes = (layout.length - width + 1) * layout.sentences
        return lax.fori_loop(0, (lanes + tile - 1) // tile, visit, chart)

    def level(width: Array, chart: Array) -> Array:
        return each_tile(width, functools.partial(spans, width), chart)

    return lax.fori_loop(2, layout.length + 1, level, each_tile(1, leaves, chart))
