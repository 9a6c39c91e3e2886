"""The input layer: a word's vector is its row, or the mean of its row and its n-grams' rows."""

import jax.numpy as jnp
from jax.lax import optimization_barrier
from jaxtyping import Array, Bool, Float, Int

from vecgram.embeddings.context import Context
from vecgram.training import rows


def look_up(
    c: Context, table: Array, ids: Int[Array, "B n"], live: Bool[Array, "B n"]
) -> Float[Array, "B n d"]:
    if c.constants.ngrams is None:
        return rows.gather(table, ids)

    share = rows.gather(c.constants.shares, ids.ravel())

    def add_runs(vectors: Array, owner: Array, members: Array, real: Array) -> Array:
        shares = optimization_barrier(real * rows.take(share, owner))
        found = rows.gather(table, members)
        terms = [shares[i, :, None] * found[i] for i in range(len(members))]
        return rows.add(vectors, owner, sum(terms[1:], terms[0]))

    # Padding is not zero, so that an objective may divide by a vector's length.
    start = jnp.where(live.reshape(-1, 1), 0, jnp.full(table.shape[1], 0.01, table.dtype))
    vectors = rows.fold_runs(add_runs, start, c.constants.ngrams, ids.ravel(), live.ravel(), c.tile)
    return vectors.reshape(*ids.shape, -1)


def descend(
    c: Context,
    table: Array,
    ids: Int[Array, "B n"],
    live: Bool[Array, "B n"],
    repeats: Float[Array, "B n"],
    gradient: Float[Array, "B n d"],
) -> Array:
    """The table after a step against the gradient with respect to `look_up`'s vectors."""
    if c.constants.ngrams is None:
        return rows.add(table, ids, c.input_step(ids, repeats) * gradient)
    if c.s.true_gradient:
        gradient *= rows.take(c.constants.shares, ids)[..., None]
    gradient = optimization_barrier(gradient.reshape(ids.size, -1))

    def step_runs(table: Array, owner: Array, members: Array, real: Array) -> Array:
        size = c.input_step(members, rows.take(repeats.ravel(), owner))
        size = optimization_barrier(size * real[..., None])
        return rows.add(table, members, size * rows.gather(gradient, owner))

    return rows.fold_runs(step_runs, table, c.constants.ngrams, ids.ravel(), live.ravel(), c.tile)
