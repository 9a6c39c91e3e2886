"""The output layer of hierarchical softmax: an objective sees one node of a word's path.

A path is a list of turns, each 2·node + the bit taken there. The nodes nearest the root lie on
most paths and are scored against all inputs by one matrix product; the rest are gathered in runs.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import optimization_barrier
from jaxtyping import Array, Float, Int

from vecgram.embeddings.context import Context
from vecgram.embeddings.outputs import Hidden, Result
from vecgram.prediction import band
from vecgram.prediction.batching import NODE, OFFSET, RUN, Mapped
from vecgram.training import rows
from vecgram.training.replicas import Params


class Paths(NamedTuple):
    top: Any  # [words, 2·top nodes]: 1 for each turn that the word's path takes.
    rest: rows.Runs


def split_paths(lengths: np.ndarray, turns: np.ndarray, top_nodes: int, width: int) -> Paths:
    """From all words' turns, end to end."""
    owners, top = np.repeat(np.arange(len(lengths)), lengths), turns < 2 * top_nodes
    taken = np.zeros((len(lengths), 2 * top_nodes), np.uint8)
    taken[owners[top], turns[top]] = 1
    deep = np.bincount(owners[~top], minlength=len(lengths))
    return Paths(taken, rows.cut_into_runs(deep, turns[~top], width))


class Inputs(NamedTuple):
    """Each centre's path is predicted from a few rows of `vectors`."""

    vectors: Float[Array, "n d"]
    places: Int[Array, "tokens inputs"]
    offsets: Int[Array, "tokens inputs"]
    weights: Float[Array, "tokens inputs"]


class Sums(NamedTuple):
    """What the nodes visited so far come to."""

    table: Array  # Already stepped.
    vectors: Array  # This and the next are gradients.
    own_params: Any
    loss: Array


def _top_nodes(c: Context, inputs: Inputs, table: Array, own_params: Any) -> Sums:
    taken = rows.gather(c.constants.paths.top, c.middle(c.batch.ids).ravel())
    count = taken.shape[1] // 2
    if not count:
        return Sums(table, *jax.tree.map(jnp.zeros_like, (inputs.vectors, own_params, 0.0)))
    weights = jnp.zeros((len(inputs.vectors), 2 * count))
    weights = rows.add(weights, inputs.places, inputs.weights[..., None] * taken[:, None])
    weights = optimization_barrier(weights.reshape(-1, count, 2).T)

    def loss(trained: tuple[Array, Array, Any]) -> Array:
        offered = {
            "center": Mapped(trained[0], RUN),
            "node": Mapped(trained[1], NODE),
            "params": Mapped(trained[2]),
            "sign": Mapped(jnp.array([1.0, -1.0]), OFFSET),  # Borrows the axis: no offset is used.
        }
        return weights * c.losses(offered, OFFSET + NODE + RUN)

    nodes = jnp.arange(count)
    trained = inputs.vectors, rows.gather(table, nodes), own_params
    gradient, total = rows.grad_and_loss(loss, trained, c.batch.measure)
    table = rows.add(table, nodes, c.output_step(nodes, 0) * gradient[1])
    return Sums(table, gradient[0], gradient[2], total)


def _deep_nodes(c: Context, inputs: Inputs, sums: Sums, own_params: Any) -> Sums:
    repeats = c.middle(c.repeats).ravel()

    def visit(sums: Sums, owner: Array, turns: Array, real: Array) -> Sums:
        nodes = turns >> 1
        places, offsets, weights = (rows.take(x, owner).T for x in inputs[1:])

        def loss(trained: tuple[Array, Array, Any]) -> Array:
            offered = {
                "center": Mapped(trained[0], OFFSET + RUN),
                "node": Mapped(trained[1], NODE + RUN),
                "params": Mapped(trained[2]),
                "sign": Mapped(1.0 - 2 * (turns & 1), NODE + RUN),
                "offset": Mapped(offsets, OFFSET + RUN),
            }
            return weights[:, None] * real * c.losses(offered, OFFSET + NODE + RUN)

        trained = rows.gather(inputs.vectors, places), rows.gather(sums.table, nodes), own_params
        gradient, total = rows.grad_and_loss(loss, trained, c.batch.measure)
        size = c.output_step(nodes, rows.take(repeats, owner))
        return Sums(
            rows.add(sums.table, nodes, size * gradient[1]),
            rows.add(sums.vectors, places, gradient[0]),
            jax.tree.map(jnp.add, sums.own_params, gradient[2]),
            sums.loss + total,
        )

    ids, live = c.middle(c.batch.ids).ravel(), inputs.weights.any(1)
    return rows.fold_runs(visit, sums, c.constants.paths.rest, ids, live, c.tile)


def _tree_layer(c: Context, params: Params, vectors: Float[Array, "B n d"], *uses: Array) -> Result:
    inputs = Inputs(vectors.reshape(-1, vectors.shape[-1]), *optimization_barrier(uses))
    own_params, weight = params.dense and params.dense[0], rows.total(inputs.weights)
    sums = _top_nodes(c, inputs, params.tables["output"], own_params)
    sums = _deep_nodes(c, inputs, sums, own_params)
    dense = c.objective.step_on_mean(params.dense, sums.own_params, weight)
    params = Params({**params.tables, "output": sums.table}, dense)
    return params, {"center": sums.vectors.reshape(vectors.shape)}, jnp.stack([sums.loss, weight])


def cbow_layer(
    c: Context, params: Params, hidden: Hidden, weights: Float[Array, "B 1 T"], shares: Any
) -> Result:
    places = jnp.arange(weights.size)[:, None]
    return _tree_layer(c, params, hidden["center"], places, 0 * places, weights.reshape(-1, 1))


def skipgram_layer(
    c: Context, params: Params, hidden: Hidden, weights: Float[Array, "B O T"], shares: Any
) -> Result:
    """Each word of the window predicts the centre, as in word2vec.c: a path is read only once."""
    w, lines, reach = c.s.window, c.batch.lines, c.batch.reach.reshape(-1, 1).astype(jnp.int32)
    centers = c.middle(jnp.arange(lines.size).reshape(lines.shape)).reshape(-1, 1)
    if c.s.dynamic_window and c.s.sample_window:
        # Reaching b to the left and window + 1 − b to the right gives each pair its usual chance,
        # and every centre the same number of pairs, so that no work is spent on padding.
        offsets = jnp.arange(w + 1) - jnp.maximum(reach, 1)
        offsets += offsets >= 0
        line = rows.take(lines.ravel(), centers + offsets)
        weights = ((line == rows.take(lines.ravel(), centers)) & (reach > 0)).astype(jnp.float32)
    else:
        weights = weights.swapaxes(1, 2).reshape(-1, 2 * w)
        offsets = jnp.broadcast_to(band.offsets(w), weights.shape)
    return _tree_layer(c, params, hidden["center"], centers + offsets, -offsets, weights)
