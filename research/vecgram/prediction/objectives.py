"""The built-in objectives. Each is the loss of one example, and names only what it uses.

`center` is the input side: a word's vector in skip-gram, the mean of the window's in CBOW.
`context` is the output vector of the word to predict. docs/objectives.md lists all arguments.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Scalar = Float[Array, ""]
Vector = Float[Array, "d"]


def negative_sampling(
    center: Vector, context: Vector, noise: Float[Array, "k d"], noise_weights: Float[Array, "k"]
) -> Scalar:
    """−log σ(u·v) − Σ_k w_k log σ(−n_k·v). Mikolov et al. (2013b), eq. 4."""
    positive = jax.nn.softplus(-(context @ center))
    return positive + jnp.sum(noise_weights * jax.nn.softplus(noise @ center))


def nce(
    center: Vector,
    context: Vector,
    context_bias: Scalar,
    context_log_q: Scalar,
    noise: Float[Array, "k d"],
    noise_bias: Float[Array, "k"],
    noise_log_q: Float[Array, "k"],
    noise_weights: Float[Array, "k"],
) -> Scalar:
    """Negative sampling on the logits u·v + b − log(k·q). Mnih and Teh (2012).

    At its optimum exp(u·v + b) is the normalised probability of the word.
    """
    log_k = jnp.log(noise_weights.sum())
    data_logit = context @ center + (context_bias - context_log_q - log_k)
    noise_logits = noise @ center + (noise_bias - noise_log_q - log_k)
    return jax.nn.softplus(-data_logit) + jnp.sum(noise_weights * jax.nn.softplus(noise_logits))


def softmax(center: Vector, context: Vector, outputs: Float[Array, "words d"]) -> Scalar:
    """−u·v + log Σ_w exp(u_w·v). Mikolov et al. (2013b), eq. 2."""
    return jax.nn.logsumexp(outputs @ center) - context @ center


def hierarchical_softmax(center: Vector, node: Vector, sign: Scalar) -> Scalar:
    """−log σ(±u_n·v) for one node, summed over the word's path. Mikolov et al. (2013b), eq. 3."""
    return jax.nn.softplus(-sign * (node @ center))


BUILT_IN: dict[str, Callable[..., Scalar]] = {
    "negative": negative_sampling,
    "hierarchical": hierarchical_softmax,
    "softmax": softmax,
    "nce": nce,
}
