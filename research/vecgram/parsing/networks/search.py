"""Searches for the recursive network's best binary trees, with no grammar.

In a binary tree each gap between two words is the split of exactly one node. So a tree is given as
that node's start and end for each gap, in arrays of the padded length N.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from vecgram.parsing.grammars.cky import Layout
from vecgram.training import compiler
from vecgram.training.rows import take

# (sentence, left vector, right vector, start, split, end) -> (the parent's vector, its score)
Merge = Callable[[Array, Array, Array, Array, Array, Array], tuple[Array, Array]]
_NONE = -1e30


def greedy(
    merge: Merge, leaves: Float[Array, "B N d"], lengths: Int[Array, "B"]
) -> Int[Array, "B 1 2 N"]:
    """Keeps merging the adjacent pair that scores highest. Socher et al. (2010)."""
    count, size, _ = leaves.shape
    gap = jnp.arange(size)

    def step(
        sentence: Array, vectors: Array, spans: Array, unused: Array
    ) -> tuple[Array, Array, Array]:
        """`vectors` has each phrase at its start; `spans`, what each gap's merge would cover."""
        scored = jax.vmap(functools.partial(merge, sentence))
        parents, scores = scored(take(vectors, spans[0]), vectors, spans[0], gap, spans[1])
        best = jnp.argmax(jnp.where(unused, scores, _NONE))
        start, end = spans[:, best]
        starts = jnp.where(unused & (gap == end), start, spans[0])
        ends = jnp.where(unused & (gap == start), end, spans[1])
        return (
            vectors.at[start].set(parents[best]),
            jnp.stack([starts, ends]),
            unused & (gap != best),
        )

    spans = jnp.broadcast_to(jnp.stack([jnp.maximum(gap - 1, 0), gap + 1]), (count, 2, size))
    state = leaves, spans, (gap > 0) & (gap < lengths[:, None])
    state = lax.fori_loop(
        1, lengths.max(), lambda _, x: jax.vmap(step)(jnp.arange(count), *x), state
    )
    return state[1][:, None]


def _best(
    scores: Float[Array, "n lanes"], ways: Int[Array, "n lanes"], beam: int
) -> tuple[Array, Array]:
    """The first `beam` by score. XLA's own top_k sorts, which is far slower for so few."""
    kept, rank = [], jnp.arange(len(scores))[:, None]
    for _ in range(beam):
        top = scores.max(0)
        chosen = rank == jnp.where(scores == top, rank, len(scores)).min(0)
        kept.append((top, (ways * chosen).sum(0)))
        scores = jnp.where(chosen, -jnp.inf, scores)
    return jnp.stack([top for top, _ in kept]), jnp.stack([way for _, way in kept])


def _chart(merge: Merge, leaves: Array, layout: Layout, beam: int) -> tuple[Array, Array]:
    """[beam, lanes] scores, and the ways that they came about: (split, left rank, right rank)."""
    count, size, dim = leaves.shape
    tile = 64 if compiler.on_cpu() else count * size
    shape = beam, count * size * (size + 1) // 2 + tile
    vectors = (
        jnp.zeros((*shape, dim)).at[0, : count * size].set(leaves.swapaxes(0, 1).reshape(-1, dim))
    )
    scores = jnp.full(shape, _NONE).at[0].set(0)
    lanes = jax.vmap(merge)
    pairs = jax.vmap(
        jax.vmap(lanes, (None, None, 0, None, None, None)), (None, 0, None, None, None, None)
    )

    def cells(width: Array, i: Array, chart: tuple[Array, Array, Array]) -> tuple[Array, ...]:
        first, (vectors, scores, _) = i * tile, chart
        start, sentence = jnp.divmod(first + jnp.arange(tile), count)
        start = jnp.minimum(start, layout.length - width)

        def try_split(split: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
            sides = layout.lane(split) + first, layout.lane(width - split, split) + first
            left, right, a, b = (
                lax.dynamic_slice_in_dim(x, at, tile, 1) for x in (vectors, scores) for at in sides
            )
            total = (
                pairs(sentence, left, right, start, start + split, start + width)[1]
                + a[:, None]
                + b
            )
            ways = jnp.broadcast_to(split * beam**2 + jnp.arange(beam**2)[:, None], (beam**2, tile))
            total = lax.optimization_barrier(jnp.maximum(total.reshape(-1, tile), _NONE))
            return _best(jnp.vstack([best[0], total]), jnp.vstack([best[1], ways]), beam)

        nothing = jnp.full((beam, tile), _NONE), jnp.full((beam, tile), beam**2, jnp.int32)
        top, ways = lax.fori_loop(1, width, try_split, nothing)
        split, a, b = _way(ways, beam)
        lane = first + jnp.arange(tile)
        left = take(vectors, (a, layout.lane(split) + lane))
        right = take(vectors, (b, layout.lane(width - split, split) + lane))
        made = jax.vmap(lanes, (None, 0, 0, None, 0, None))(
            sentence, left, right, start, start + split, start + width
        )
        new = lax.optimization_barrier((made[0], top, ways))
        return tuple(
            lax.dynamic_update_slice_in_dim(x, y, layout.lane(width) + first, 1)
            for x, y in zip(chart, new, strict=True)
        )

    def level(width: Array, chart: tuple[Array, ...]) -> tuple[Array, ...]:
        tiles = ((layout.length - width + 1) * count + tile - 1) // tile
        return lax.fori_loop(0, tiles, functools.partial(cells, width), chart)

    return lax.fori_loop(
        2, layout.length + 1, level, (vectors, scores, jnp.zeros(shape, jnp.int32))
    )[1:]


def _way(way: Array, beam: int) -> tuple[Array, Array, Array]:
    return way // beam**2, way // beam % beam, way % beam


def beam_chart(
    merge: Merge, leaves: Float[Array, "B N d"], lengths: Int[Array, "B"], beam: int
) -> Int[Array, "B beam 2 N"]:
    """CKY that keeps `beam` subtrees of each span. Socher et al. (2010).

    It is not exact, since a span's vector depends on the subtree. A sentence with fewer trees
    than that repeats its best.
    """
    count, size, _ = leaves.shape
    layout = Layout(count, jnp.maximum(lengths.max(), 1))
    scores, ways = _chart(merge, leaves, layout, beam)

    def tree(sentence: Array, length: Array, rank: Array) -> Array:
        """Every gap descends from the root, until it finds the node that splits there."""
        gap, length = jnp.arange(size), jnp.maximum(length, 1)

        def descend(state: tuple[Array, ...]) -> tuple[Array, ...]:
            start, end, rank, searching = state
            split, a, b = _way(take(ways, (rank, layout.lane(end - start, start) + sentence)), beam)
            left, right = searching & (gap < start + split), searching & (gap > start + split)
            moved = jnp.where(right, start + split, start), jnp.where(left, start + split, end)
            return *moved, jnp.where(left, a, b), left | right

        rank = jnp.where(scores[rank, layout.lane(length) + sentence] > _NONE / 2, rank, 0)
        state: Any = 0 * gap, 0 * gap + length, 0 * gap + rank, (gap > 0) & (gap < length)
        return jnp.stack(lax.while_loop(lambda state: state[3].any(), descend, state)[:2])

    ranks = jax.vmap(tree, (None, None, 0))
    return jax.vmap(ranks, (0, 0, None))(jnp.arange(count), lengths, jnp.arange(beam))
