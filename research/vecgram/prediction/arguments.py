"""What a skip-gram or CBOW objective may ask for."""

from typing import Any

import jax
import jax.numpy as jnp

INPUT_ARGUMENTS = ("center", "neighbors")
VECTOR_ARGUMENTS = (*INPUT_ARGUMENTS, "context", "noise", "outputs", "node")
TREE_ARGUMENTS = ("node", "sign")
NOISE_ARGUMENTS = ("noise", "noise_weights", "noise_log_q", "noise_bias")


def argument_shapes(s: Any, words: int, tree: bool) -> dict[str, jax.ShapeDtypeStruct]:
    """The arguments on offer, with the shapes of one example."""
    d, k = s.dim, s.noise_rows if s.share_noise else s.negatives
    shapes: dict[str, tuple[int, ...]] = {"center": (d,), "offset": ()}
    if tree:
        shapes |= {"node": (d,), "sign": ()}
    else:
        shapes |= {"context": (d,), "context_log_q": (), "context_bias": (), "outputs": (words, d)}
        shapes |= {name: (k, d) if name == "noise" else (k,) for name in NOISE_ARGUMENTS}
    if s.model == "cbow" and not tree:
        shapes |= {"neighbors": (2 * s.window, d), "neighbor_weights": (2 * s.window,)}
    return {
        name: jax.ShapeDtypeStruct(shape, jnp.int32 if name == "offset" else jnp.float32)
        for name, shape in shapes.items()
    }
