"""One step of skip-gram or CBOW: input rows to hidden vectors, an output layer, and back.

Shapes: B blocks, each of T centres among W = T + 2·window tokens; O = 2·window offsets.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import optimization_barrier
from jaxtyping import Array, Float, Int

from vecgram.embeddings import inputs, outputs, tree_layer
from vecgram.embeddings.batches import Batch
from vecgram.embeddings.context import Constants, Context
from vecgram.prediction import band
from vecgram.training.objective import Objective
from vecgram.training.replicas import Params

SETTINGS = """block damping dim dynamic_window model negatives noise_rows noise_sharers
    sample_window share_noise tokens_per_step true_gradient window"""  # Those that a step reads.


def pair_weights(s: Any, lines: Int[Array, "W"], reach: Int[Array, "T"]) -> Float[Array, "O T"]:
    """Each pair's weight: 0 across a line end or beyond the centre's reach.

    A dynamic window that is not drawn counts as its expectation, (window − distance + 1) / window.
    """
    distance = np.abs(band.offsets(s.window))[:, None]
    around = [lines[start : start + len(reach)] for start in band.offsets(s.window) + s.window]
    inside = (jnp.stack(around) == lines[s.window : -s.window]) & (distance <= reach)
    expected = s.dynamic_window and not s.sample_window
    chance = (s.window + 1 - distance) / s.window if expected else 1.0
    return jnp.where(inside, chance, 0).astype(jnp.float32)


def _cbow(
    c: Context, params: Params, vectors: Float[Array, "B W d"], weights: Float[Array, "B O T"]
) -> tuple[Params, Array, Array]:
    """Predicts each centre from the mean of its window."""
    count = weights.sum(1, keepdims=True)
    # A centre without a window has weight 0, but its loss must not be NaN, as 0 / 0 would make it.
    shares = optimization_barrier(jnp.where(count > 0, weights / count, 1 / weights.shape[1]))
    hidden = {"center": optimization_barrier(jax.vmap(band.collect)(shares, vectors))}
    unfold = jax.vmap(lambda block: band.windows(block, c.s.window).swapaxes(0, 1))
    if "neighbors" in c.objective.needs:
        hidden["neighbors"] = unfold(vectors)
    layer = tree_layer.cbow_layer if c.constants.paths else outputs.rows_layer
    params, gradient, sums = layer(c, params, hidden, (count > 0).astype(jnp.float32), shares)
    # word2vec.c gives each row of the window the whole gradient of their mean.
    back = jax.vmap(band.spread)(shares if c.s.true_gradient else weights, gradient["center"])
    if "neighbors" in hidden:
        scale = 1 if c.s.true_gradient else count[:, 0, :, None, None]
        back += jax.linear_transpose(unfold, vectors)(scale * gradient["neighbors"])[0]
    return params, back, sums


def _skipgram(
    c: Context, params: Params, vectors: Float[Array, "B n d"], weights: Float[Array, "B O T"]
) -> tuple[Params, Array, Array]:
    """Predicts each word of a pair from the other."""
    layer = tree_layer.skipgram_layer if c.constants.paths else outputs.rows_layer
    params, gradient, sums = layer(c, params, {"center": vectors}, weights, None)
    return params, gradient["center"], sums


def step(
    s: Any, objective: Objective, params: Params, batch: Batch, constants: Constants
) -> tuple[Params, Array]:
    """The parameters after one batch, and its [summed loss, weight] if it is measured."""
    ids, real = batch.ids, (batch.lines >= 0) & (batch.reach[:, :1] > 0)
    others = jnp.where(real, ids, -1)  # Padded to the length that XLA's vector loop takes at once.
    others = jnp.pad(others, ((0, 0), (0, -ids.shape[1] % 32)), constant_values=-1)
    equal = ids[:, :, None] == optimization_barrier(others)[:, None]
    repeats = (equal.sum(-1) - real).astype(jnp.float32)
    c = Context(s, objective, constants, batch, optimization_barrier(repeats))
    weights = jax.vmap(functools.partial(pair_weights, s))(batch.lines, batch.reach)
    used = ids, real, c.repeats
    if s.model == "skipgram" and not constants.paths:  # Only the centres are inputs.
        used = jax.tree.map(c.middle, used)
    vectors = inputs.look_up(c, params.tables["input"], *used[:2])
    model = _skipgram if s.model == "skipgram" else _cbow
    params, gradient, sums = model(c, params, vectors, optimization_barrier(weights))
    table = inputs.descend(c, params.tables["input"], *used, gradient)
    return Params({**params.tables, "input": table}, params.dense), sums * batch.measure
