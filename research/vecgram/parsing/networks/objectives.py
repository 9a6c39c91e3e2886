"""Losses over one sentence's candidate trees."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

ABSENT = -1e9  # The score that pads a sentence's list.


def max_margin(
    scores: Float[Array, "k"],
    errors: Float[Array, "k"],
    gold: Int[Array, ""],
    margin: Float[Array, ""],
) -> Float[Array, ""]:
    """max_y [s(y) + κ·Δ(y)] − s(gold). Socher et al. (2013)."""
    return jnp.max(scores + margin * errors) - scores[gold]


def softmax_margin(
    scores: Float[Array, "k"],
    errors: Float[Array, "k"],
    gold: Int[Array, ""],
    margin: Float[Array, ""],
) -> Float[Array, ""]:
    """log Σ_y exp[s(y) + κ·Δ(y)] − s(gold). Gimpel and Smith (2010)."""
    return jax.nn.logsumexp(scores + margin * errors) - scores[gold]


BUILT_IN = {"max_margin": max_margin, "softmax_margin": softmax_margin}


def argument_shapes(candidates: int) -> dict[str, Any]:
    each, one = jax.ShapeDtypeStruct((candidates,), "float32"), jax.ShapeDtypeStruct((), "float32")
    lists = dict.fromkeys(("scores", "errors", "log_probabilities"), each)
    mask, gold = jax.ShapeDtypeStruct((candidates,), "bool"), jax.ShapeDtypeStruct((), "int32")
    return lists | {"mask": mask, "gold": gold, "margin": one}
