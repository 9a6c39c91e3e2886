"""The loss of one window of text. docs/senna.md describes the arguments."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

TRAINED = ("score", "noise_scores", "center", "noise", "neighbors")  # They lead to word vectors.


def ranking(score: Float[Array, ""], noise_scores: Float[Array, "k"]) -> Float[Array, ""]:
    """The mean over noise words w of max(0, 1 − s(x) + s(x with w at its centre)).

    Collobert et al. (2011), section 4.2.
    """
    return jax.nn.relu(1 - score + noise_scores).mean()


BUILT_IN: dict[str, Callable[..., Any]] = {"ranking": ranking}


def argument_shapes(s: Any) -> dict[str, jax.ShapeDtypeStruct]:
    d, k = s.dim, s.negatives
    shapes = {"score": (), "center": (d,), "center_log_q": (), "neighbors": (2 * s.window, d)}
    shapes |= {"noise_scores": (k,), "noise": (k, d), "noise_log_q": (k,)}
    return {name: jax.ShapeDtypeStruct(shape, jnp.float32) for name, shape in shapes.items()}
