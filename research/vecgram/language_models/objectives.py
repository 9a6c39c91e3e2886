"""word2vec's objectives and the sampled softmax, as a network's output layer.

Whatever the objective, the model is p(w | h) ∝ exp(u_w·center + b_w), or the product of
σ(±(u_n·center + b_n)) along w's Huffman path. The outcomes are the words less START.
"""

import types
from collections.abc import Callable, Collection
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from vecgram.errors import VecgramError
from vecgram.prediction import arguments, batching, objectives
from vecgram.prediction.batching import NODE, RUN, SHARER, Layout, Mapped
from vecgram.prediction.objectives import Scalar, Vector
from vecgram.training import objective
from vecgram.training.objective import Objective


def sampled_softmax(
    center: Vector,
    context: Vector,
    context_bias: Scalar,
    context_log_q: Scalar,
    noise: Float[Array, "k d"],
    noise_bias: Float[Array, "k"],
    noise_log_q: Float[Array, "k"],
) -> Scalar:
    """A softmax over the word and the noise, of the logits u·v + b − log q. Jean et al. (2015)."""
    logit = context @ center + (context_bias - context_log_q)
    others = jax.nn.logsumexp(noise @ center + (noise_bias - noise_log_q))
    return jax.nn.softplus(others - logit)


BUILT_IN: dict[str, Callable[..., Scalar]] = {"sampled": sampled_softmax, **objectives.BUILT_IN}


def uses_tree(needs: Collection[str]) -> bool:
    return any(name in needs for name in arguments.TREE_ARGUMENTS)


def uses_noise(needs: Collection[str]) -> bool:
    return any(name in needs for name in arguments.NOISE_ARGUMENTS)


def _names_bias(needs: Collection[str]) -> bool:
    return any(name.endswith("_bias") for name in needs)


def trace(s: Any, function: Callable[..., Any], width: int, outcomes: int) -> Objective:
    """On the arguments that word2vec offers. In the settings that it sees, `dim` is their size.

    One that names no bias gets it as a further coordinate, which is 1 in `center`.
    """
    needs = objective.open_parameters(function)
    as_word2vec = {"share_noise": False, "window": s.order - 1}
    seen = types.SimpleNamespace(**vars(s) | as_word2vec | {"dim": width + 1 - _names_bias(needs)})
    shapes = arguments.argument_shapes(seen, outcomes, uses_tree(needs))
    traced = objective.trace(function, shapes, seen, s.seed)
    if "center" not in traced.needs or not {"context", "node"} & set(traced.needs):
        raise VecgramError("The objective must use `center`, and `context` or `node`.")
    return traced


def _with_one(centers: Float[Array, "n d"]) -> Float[Array, "n d+1"]:
    return jnp.pad(centers, ((0, 0), (0, 1)), constant_values=1)


def _losses(traced: Objective, offered: dict[str, Mapped], axes: str, own: Any) -> Array:
    offered |= {"params": Mapped(own), "offset": Mapped(jnp.int32(0))}
    layout = Layout(blocks=1, groups=1, window=0, dim=offered["center"].value.shape[-1])
    return batching.losses(traced, offered, axes, layout)


def flat_losses(
    traced: Objective,
    own: Any,
    centers: Float[Array, "n d"],
    found: dict[str, tuple[Array, Array, Array]],
) -> Float[Array, "n"]:
    """`found` has the vectors, biases and log q of the "context", "noise" and "outputs" in use."""
    needs, k = traced.needs, len(found["noise"][0])
    offered = {
        "center": Mapped(centers if _names_bias(needs) else _with_one(centers), SHARER),
        "noise_weights": Mapped(jnp.ones(k)),
    }
    # Told from noise with no correction, a word's logit tends to log p − log(k·q).
    uncorrected = uses_noise(needs) and not any(name.endswith("_log_q") for name in needs)
    for name, (vectors, bias, log_q) in found.items():
        axes = SHARER if name == "context" else ""
        bias = bias - log_q - jnp.log(k) if uncorrected else bias
        offered[name] = Mapped(vectors if _names_bias(needs) else jnp.c_[vectors, bias], axes)
        offered |= {f"{name}_bias": Mapped(bias, axes), f"{name}_log_q": Mapped(log_q, axes)}
    return _losses(traced, offered, SHARER, own)


def path_losses(
    traced: Objective,
    own: Any,
    centers: Float[Array, "n d"],
    nodes: Float[Array, "depth n d+1"],
    signs: Float[Array, "depth n"],
) -> Float[Array, "n"]:
    """A sign of 0 pads a path."""
    offered = {
        "center": Mapped(_with_one(centers), RUN),
        "node": Mapped(nodes, NODE + RUN),
        "sign": Mapped(jnp.where(signs < 0, -1.0, 1.0), NODE + RUN),
    }
    return (jnp.abs(signs) * _losses(traced, offered, NODE + RUN, own)).sum(0)
