"""One recursion over all trees, for the partition function, the best tree and the marginals.

A tree is any set of brackets that do not cross, and its score is the sum of theirs. No tree is
binarised, so a marginal is the probability of a bracket of the treebank itself.

Sentences lie end to end, and a table of spans is [width, start]. Those that run past the end of
their sentence are computed too, but nothing reads them.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

Spans = Float[Array, "widths starts"]
Plus = Callable[[Array], Array]  # A semiring's ⊕ over the first axis. Its ⊗ is +.

FLOOR = -1e9  # Impossible, but with a finite gradient.


def log_sum(scores: Array) -> Array:
    return jax.nn.logsumexp(scores, 0)


@jax.custom_jvp
def best(scores: Array) -> Array:
    """The maximum. Of equals, the first gets the whole gradient, so that it marks one tree."""
    return scores.max(0)


@best.defjvp
def _best_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    top, place = best(primals[0]), lax.broadcasted_iota(jnp.int32, primals[0].shape, 0)
    first = jnp.where(primals[0] == top, place, len(place)).min(0)
    return top, jnp.where(place == first, tangents[0], 0).sum(0)


class _Chart(NamedTuple):
    """Laid out so that both children of all the splits of all the spans of a width are slices."""

    first: Array  # [width, start]: as a phrase's first child, which is a bracket or a word.
    rest: Array  # [widths − 1 − width, end]: as its other children, one or many. Then FLOOR.


def _corner(chart: _Chart, width: Any) -> tuple[Any, Any]:
    """Where `rest` has the spans of a width. The narrower that end with them are below."""
    return len(chart.first) - 1 - width, width


def _rest(chart: _Chart, width: Any, rows: int, down: int = 0) -> Array:
    row, column = _corner(chart, width)
    return lax.dynamic_slice(chart.rest, (row + down, column), (rows, chart.first.shape[1]))


def _children(chart: _Chart, width: Any, splits: int) -> Float[Array, "splits starts"]:
    return chart.first[1 : splits + 1] + _rest(chart, width, splits, 1)


def _added(chart: _Chart, values: Array, *corners: tuple[Any, Any]) -> _Chart:
    def add(table: Array, corner: tuple[Any, Any]) -> Array:
        old = lax.dynamic_slice(table, corner, values.shape)
        return lax.dynamic_update_slice(table, old + values, corner)

    return _Chart(*map(add, chart, corners))


def _stages(widths: int, longest: Array) -> Iterator[tuple[int, int, Array]]:
    """(splits, first width, last width). Slices have fixed sizes, so narrow spans get their own."""
    done = 0
    while done < widths - 2:
        splits = min(max(16, 2 * done), widths - 2)
        yield splits, done + 2, jnp.minimum(splits + 1, longest)
        done = splits


def _inside(plus: Plus, chart: _Chart, longest: Array) -> tuple[_Chart, Any]:
    """Adds to each span its inside: I(i, j) = ⊕_k first(i, k) ⊗ rest(k, j)."""

    def level(splits: int, width: Array, chart: _Chart) -> _Chart:
        inside = lax.optimization_barrier(plus(_children(chart, width, splits)))
        return _added(chart, inside[None], (width, 0), _corner(chart, width))

    for splits, low, high in _stages(len(chart.first), longest):
        chart = lax.fori_loop(low, high + 1, functools.partial(level, splits), chart)
    return chart, (chart, longest)


def _outside(plus: Plus, saved: Any, gradient: _Chart) -> tuple[_Chart, None]:
    """The derivative of `_inside`, which JAX cannot take through loops that end with the longest
    sentence: from the widest down, each span shares its gradient out among its splits.
    """
    chart, longest = saved

    def level(splits: int, minus_width: Array, gradient: _Chart) -> _Chart:
        width = -minus_width
        own = gradient.first[width] + _rest(gradient, width, 1)[0]
        (shares,) = jax.vjp(plus, _children(chart, width, splits))[1](own)
        row, column = _corner(chart, width)
        return _added(gradient, lax.optimization_barrier(shares), (1, 0), (row + 1, column))

    for splits, low, high in reversed([*_stages(len(chart.first), longest)]):
        gradient = lax.fori_loop(-high, 1 - low, functools.partial(level, splits), gradient)
    return gradient, None


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _filled(plus: Plus, chart: _Chart, longest: Array) -> _Chart:
    return _inside(plus, chart, longest)[0]


_filled.defvjp(_inside, _outside)


def _chart(plus: Plus, scores: Spans, lengths: Array) -> _Chart:
    widths, starts = scores.shape
    optional = plus(jnp.stack([jnp.zeros_like(scores), scores]))  # With a bracket or without.
    # Read back in rows that are one shorter, row w has moved w places to the right.
    by_end = jnp.pad(optional, ((0, 0), (0, widths + 1))).ravel()[: widths * (starts + widths)]
    rest = by_end.reshape(widths, -1)[:0:-1]
    first = jnp.where(jnp.arange(widths)[:, None] == 1, optional, scores)
    chart = _Chart(first, jnp.pad(rest, ((0, widths), (0, 0)), constant_values=FLOOR))
    return _filled(plus, chart, lengths.max())


def totals(plus: Plus, scores: Spans, lengths: Int[Array, "starts"]) -> Float[Array, "starts"]:
    """⊕ over each sentence's trees: log Z with `log_sum`, and the highest score with `best`.

    `lengths` has each sentence's words where it starts, and 0 elsewhere; so has the result.
    """
    chart = _chart(plus, scores, lengths)
    whole = chart.rest[len(scores) - 1 - lengths, jnp.arange(len(lengths)) + lengths]
    return jnp.where(lengths > 0, whole, 0)


def marginals(plus: Plus, scores: Spans, lengths: Int[Array, "starts"]) -> tuple[Array, Spans]:
    """`totals` and their gradient (Eisner 2016): with `log_sum` each bracket's probability, and
    with `best` 1 for the brackets of the best tree.
    """
    found, gradient = jax.vjp(lambda x: totals(plus, x, lengths), scores)
    return found, gradient(jnp.ones_like(found))[0]


def inside(plus: Plus, scores: Spans, lengths: Int[Array, "starts"]) -> Spans:
    """I(i, j): ⊕ over the brackets within each span, less its own."""
    found = _chart(plus, scores, lengths).first - scores
    return found.at[:2].set(0)
