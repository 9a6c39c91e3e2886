"""Sparse SGD on tables: gather rows, differentiate with respect to them, scatter the steps back.

Ids are checked where they are made, on the host.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

Carry = TypeVar("Carry")

_TRUSTED: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


def uniform_table(rng: np.random.Generator, count: int, dim: int) -> np.ndarray:
    """Rows uniform in ±0.5/dim, padded with zeros to `padded_width`."""
    table = rng.random((count, padded_width(dim)), np.float32)
    table -= 0.5
    table /= dim
    table[:, dim:] = 0
    return table


def padded_width(dim: int) -> int:
    """Whole SIMD registers: 104 columns run faster than 100. XLA sums under 64 one at a time."""
    return 64 if 32 < dim < 64 else -(-dim // 8) * 8


def take(table: Array, ids: Any) -> Array:
    return jnp.asarray(table).at[ids].get(**_TRUSTED)


def gather(table: Float[Array, "rows d"], ids: Int[Array, "*n"]) -> Float[Array, "*n d"]:
    """Like `take`, but the rows are copied out once, however many operations read them."""
    return jax.lax.optimization_barrier(take(table, ids))


def add(
    table: Float[Array, "rows d"], ids: Int[Array, "*n"], values: Float[Array, "*n d"]
) -> Float[Array, "rows d"]:
    return table.at[ids].add(values, **_TRUSTED)


def damped(rate: Array, terms: Array, limit: float) -> Array:
    """The step size min(rate, limit / terms) of a row whose gradient sums `terms` terms.

    The terms all see the row as it was before the step, so their sum overshoots where one-by-one
    SGD would have corrected itself. A `limit` of 0 turns damping off.
    """
    return jnp.minimum(rate, limit / terms) if limit else jnp.broadcast_to(rate, terms.shape)


def total(values: Array) -> Float[Array, ""]:
    """The sum, an axis at a time: in one pass float32 would lose the sixth digit."""
    while values.ndim:
        values = jax.lax.optimization_barrier(values.sum(-1))
    return values


def grad_and_loss(
    losses: Callable[[Any], Array], arguments: Any, measure: Bool[Array, ""]
) -> tuple[Any, Float[Array, ""]]:
    """The gradient of the summed losses, and the sum if `measure`, else 0.

    A logistic loss costs more than its derivative, which is all that training needs.
    """
    gradient = jax.grad(lambda x: losses(x).sum())(arguments)
    return gradient, jax.lax.cond(measure, lambda x: total(losses(x)), lambda _: 0.0, arguments)


class Runs(NamedTuple):
    """A list of numbers for each word, such as its n-grams' rows, cut into runs of one width."""

    first: Any  # [words + 1]: word i has runs first[i] to first[i + 1].
    items: Any  # [runs + 1, width], padded with -1. The last run is all padding.


def cut_into_runs(lengths: np.ndarray, items: np.ndarray, width: int) -> Runs:
    """Packs lists that are given end to end."""
    first = np.append(0, np.cumsum(-(-lengths // width)))
    shift = first[:-1] * width - (np.cumsum(lengths) - lengths)
    packed = np.full((first[-1] + 1) * width, -1, np.int32)
    packed[np.arange(len(items)) + np.repeat(shift, lengths)] = items
    return Runs(first.astype(np.int32), packed.reshape(-1, width))


def fold_runs(
    visit: Callable[[Carry, Array, Array, Array], Carry],
    carry: Carry,
    runs: Runs,
    ids: Int[Array, "n"],
    live: Bool[Array, "n"],
    tile: int,
) -> Carry:
    """Calls `visit(carry, owner, items, real)` on the runs of the live tokens, `tile` at a time.

    `owner` [tile] holds each run's index in `ids`; the other two are [width, tile]. The cost
    follows the lists' true lengths, where padding to the longest would double it or worse.
    """
    stops = take(runs.first, ids + 1)
    ends = jax.lax.associative_scan(jnp.add, (stops - take(runs.first, ids)) * live)

    def visit_tile(i: Array, carry: Carry) -> Carry:
        place = i * tile + jnp.arange(tile)
        method = "compare_all" if len(ids) <= 512 else "scan_unrolled"
        owner = jnp.minimum(jnp.searchsorted(ends, place, "right", method=method), len(ids) - 1)
        run = jnp.where(place < ends[-1], take(stops - ends, owner) + place, len(runs.items) - 1)
        items = gather(runs.items, jax.lax.optimization_barrier(run)).T
        return visit(
            carry, *jax.lax.optimization_barrier((owner, jnp.maximum(items, 0), items >= 0))
        )

    return jax.lax.fori_loop(0, -(-ends[-1] // tile), visit_tile, carry)
