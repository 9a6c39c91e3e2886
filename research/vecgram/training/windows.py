"""The input of a window network, as SENNA's tagger and its ranking model both have it."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float


def windows(
    words: Float[Array, "*B T d"], first: Bool[Array, "*B T"], padding: Float[Array, "d"], side: int
) -> Float[Array, "*B T window*d"]:
    """Each word with `side` neighbours on either hand, and `padding` beyond its sentence.

    `first` marks the words that start a sentence. Before an unmarked first word are zeros.
    """
    width, before = first.shape[-1], [(0, 0)] * (first.ndim - 1)
    words = jnp.pad(words, [*before, (side, side), (0, 0)])
    first = jnp.pad(first, [*before, (side, side)], constant_values=True)

    def neighbour(at: int) -> Array:
        outside = jnp.zeros_like(first[..., :width])
        for between in range(min(at, side) + 1, max(at, side) + 1):
            outside |= first[..., between : between + width]
        return jnp.where(outside[..., None], padding, words[..., at : at + width, :])

    return jnp.concatenate([neighbour(at) for at in range(2 * side + 1)], -1)
