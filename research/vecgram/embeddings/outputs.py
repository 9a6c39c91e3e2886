"""The output layers: they give an objective its arguments, and step against its gradient.

Each takes the hidden vectors and the examples' weights, and returns the new parameters, the
gradient with respect to the hidden vectors, and [summed loss, weight].
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax.lax import optimization_barrier
from jaxtyping import Array, Float, Int

from vecgram.embeddings import band, batching
from vecgram.embeddings.batching import CENTER, NODE, OFFSET, ROW, RUN, Mapped
from vecgram.embeddings.context import Context
from vecgram.training import rows
from vecgram.training.replicas import Params

Hidden = dict[str, Array]
Result = tuple[Params, Hidden, Array]

TREE_ARGUMENTS = ("node", "sign")
NOISE_ARGUMENTS = ("noise", "noise_weights", "noise_log_q", "noise_bias")


def argument_shapes(s: Any, words: int, tree: bool) -> dict[str, jax.ShapeDtypeStruct]:
    """What an objective may ask for, with the shapes of one example."""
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


def _stepped_dense(c: Context, dense: Any, gradient: Any, weight: Array) -> Any:
    if not dense:
        return dense
    mean = jax.tree.map(lambda g: g / jnp.maximum(weight, 1), gradient)
    return c.objective.step_dense(dense, mean)


def rows_layer(
    c: Context, params: Params, hidden: Hidden, weights: Float[Array, "B O T"], shares: Any
) -> Result:
    """Scores the predicted word's row against noise rows, or against the whole table."""
    s, needs, tables = c.s, c.objective.needs, dict(params.tables)
    skipgram, ids, noise = s.model == "skipgram", c.batch.ids, c.batch.noise
    targets, repeats = (ids, c.repeats) if skipgram else (c.middle(ids), c.middle(c.repeats))
    sources = {
        "context": ("output", targets, repeats),
        "context_bias": ("bias", targets, repeats),
        "noise": ("output", noise, 0.0),
        "noise_bias": ("bias", noise, 0.0),
    }
    sources = {name: source for name, source in sources.items() if name in needs}
    trained = {name: rows.gather(tables[table], at) for name, (table, at, _) in sources.items()}
    shared = {"outputs": tables["output"], "params": params.dense and params.dense[0]}
    shared = {name: value for name, value in shared.items() if name in needs}
    fixed = {
        "context_log_q": rows.gather(c.constants.log_q, targets),
        "noise_log_q": rows.gather(c.constants.log_q, noise),
        "neighbor_weights": None if skipgram else shares.swapaxes(1, 2),
    }
    noise_axes = "" if s.share_noise else OFFSET + CENTER
    axes = {"context": ROW if skipgram else CENTER, "noise": noise_axes}

    def block_losses(own: dict[str, Array], shared: dict[str, Any]) -> Array:
        k = noise.shape[-1]
        offered = {
            "noise_weights": Mapped(jnp.full(k, s.negatives / max(k, 1), jnp.float32)),
            "offset": Mapped(band.offsets(s.window), OFFSET) if skipgram else Mapped(jnp.int32(0)),
            **{name: Mapped(value) for name, value in shared.items()},
        }
        for name, value in own.items():
            value = value[..., 0] if name.endswith("_bias") else value
            offered[name] = Mapped(value, axes.get(name.partition("_")[0], CENTER))
        arguments = {name: offered[name] for name in needs}
        return batching.losses(c.objective.jaxpr, arguments, OFFSET + CENTER, s.window)

    def loss(arguments: tuple[dict[str, Array], dict[str, Any]]) -> Array:
        losses = jax.vmap(block_losses, (0, None))({**fixed, **arguments[0]}, arguments[1])
        return jnp.sum(weights * losses)

    (own, common), total = rows.grad_and_loss(
        loss, ({**hidden, **trained}, shared), c.batch.measure
    )
    for name, (table, at, more) in sources.items():
        tables[table] = rows.add(tables[table], at, c.output_step(at, more) * own[name])
    if "outputs" in common:
        tables["output"] += c.output_step(jnp.arange(len(tables["output"])), 0) * common["outputs"]
    dense = _stepped_dense(c, params.dense, common.get("params"), weights.sum())
    return Params(tables, dense), own, jnp.stack([total, weights.sum()])


def _tree_layer(
    c: Context,
    params: Params,
    vectors: Float[Array, "B n d"],
    places: Int[Array, "tokens inputs"],
    offsets: Int[Array, "tokens inputs"],
    weights: Float[Array, "tokens inputs"],
) -> Result:
    """Predicts each centre's path from the rows of `vectors` (flattened) at its `places`."""
    assert c.constants.paths is not None
    flat, repeats = vectors.reshape(-1, c.s.dim), c.middle(c.repeats).ravel()
    own_params = params.dense and params.dense[0]
    places, offsets, weights = optimization_barrier((places, offsets, weights))

    def visit(carry: Any, owner: Array, nodes: Array, signs: Array) -> Any:
        table, back, dense_gradient, total = carry
        at, weight = optimization_barrier([rows.take(x, owner).T for x in (places, weights)])
        weight = weight[:, None] * jnp.abs(signs)

        def loss(trained: tuple[Array, Array, Any]) -> Array:
            offered = {
                "center": Mapped(trained[0], OFFSET + RUN),
                "node": Mapped(trained[1], NODE + RUN),
                "params": Mapped(trained[2]),
                "sign": Mapped(signs, NODE + RUN),
                "offset": Mapped(rows.take(offsets, owner).T, OFFSET + RUN),
            }
            arguments = {name: offered[name] for name in c.objective.needs}
            losses = batching.losses(c.objective.jaxpr, arguments, OFFSET + NODE + RUN, c.s.window)
            return jnp.sum(weight * losses)

        trained = rows.gather(flat, at), rows.gather(table, nodes), own_params
        gradient, value = rows.grad_and_loss(loss, trained, c.batch.measure)
        size = c.output_step(nodes, rows.take(repeats, owner))
        return (
            rows.add(table, nodes, size * gradient[1]),
            rows.add(back, at, gradient[0]),
            jax.tree.map(jnp.add, dense_gradient, gradient[2]),
            total + value,
        )

    zeros = jax.tree.map(jnp.zeros_like, (flat, own_params, jnp.float32(0)))
    ids, live = c.middle(c.batch.ids).ravel(), weights.any(1)
    table, back, dense_gradient, total = rows.fold_runs(
        visit, (params.tables["output"], *zeros), c.constants.paths, ids, live, c.tile
    )
    dense = _stepped_dense(c, params.dense, dense_gradient, weights.sum())
    params = Params({**params.tables, "output": table}, dense)
    return params, {"center": back.reshape(vectors.shape)}, jnp.stack([total, weights.sum()])


def cbow_tree(
    c: Context, params: Params, hidden: Hidden, weights: Float[Array, "B 1 T"], shares: Any
) -> Result:
    places = jnp.arange(weights.size)[:, None]
    return _tree_layer(c, params, hidden["center"], places, 0 * places, weights.reshape(-1, 1))


def skipgram_tree(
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
