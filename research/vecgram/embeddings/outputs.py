"""The output layer with a row per word: negative sampling, NCE, softmax and users' objectives.

A layer takes the hidden vectors and the examples' weights, and returns the new parameters,
the gradient with respect to the hidden vectors, and [summed loss, weight].
"""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Float

from vecgram.embeddings.context import Context
from vecgram.prediction import band
from vecgram.prediction.batching import CENTER, GROUP, OFFSET, Mapped
from vecgram.training import rows
from vecgram.training.replicas import Params

Hidden = dict[str, Array]
Result = tuple[Params, Hidden, Array]


def _offered(c: Context, values: dict[str, Any]) -> dict[str, Mapped]:
    """Says along which axes each of `rows_layer`'s arguments varies."""
    s, layout, k = c.s, c.layout, c.batch.noise.shape[-1]
    skipgram = s.model == "skipgram"
    places: dict[str, Callable[[Any], Mapped]] = {
        "context": layout.rows if skipgram else layout.centers,
        "noise": (lambda x: Mapped(x, GROUP)) if s.share_noise else layout.pairs,
        "outputs": Mapped,
        "params": Mapped,
    }
    offered = {
        "noise_weights": Mapped(jnp.full(k, s.negatives / max(k, 1), jnp.float32)),
        "offset": Mapped(band.offsets(s.window), OFFSET) if skipgram else Mapped(jnp.int32(0)),
    }
    for name, value in values.items():
        place = places.get(name.partition("_")[0], layout.centers)
        offered[name] = place(value[..., 0] if name.endswith("_bias") else value)
    return offered


def rows_layer(
    c: Context, params: Params, hidden: Hidden, weights: Float[Array, "B O T"], shares: Any
) -> Result:
    """Scores the predicted word's row against noise rows, or against the whole table."""
    needs, tables, noise = c.objective.needs, dict(params.tables), c.batch.noise
    targets, repeats = c.batch.ids, c.repeats
    if c.s.model == "cbow":
        targets, repeats = c.middle(targets), c.middle(repeats)
    sources: dict[str, tuple[str, Array, Any]] = {
        "context": ("output", targets, repeats),
        "context_bias": ("bias", targets, repeats),
        "noise": ("output", noise, 0.0),
        "noise_bias": ("bias", noise, 0.0),
    }
    sources = {name: source for name, source in sources.items() if name in needs}
    whole = {"outputs": tables["output"], "params": params.dense and params.dense[0]}
    trained = hidden | {name: value for name, value in whole.items() if name in needs}
    trained |= {name: rows.gather(tables[table], at) for name, (table, at, _) in sources.items()}
    logs = {"context_log_q": targets, "noise_log_q": noise}
    fixed = {name: rows.gather(c.constants.log_q, at) for name, at in logs.items() if name in needs}
    if "neighbor_weights" in needs:
        fixed["neighbor_weights"] = shares.swapaxes(1, 2)

    def loss(trained: dict[str, Any]) -> Array:
        losses = c.losses(_offered(c, fixed | trained), OFFSET + CENTER)
        return c.layout.pairs(weights).value * losses

    gradient, total = rows.grad_and_loss(loss, trained, c.batch.measure)
    for name, (table, at, more) in sources.items():
        tables[table] = rows.add(tables[table], at, c.output_step(at, more) * gradient[name])
    if "outputs" in gradient:
        every_row = jnp.arange(len(tables["output"]))
        tables["output"] += c.output_step(every_row, 0) * gradient["outputs"]
    weight = rows.total(weights)
    dense = c.objective.step_on_mean(params.dense, gradient.get("params"), weight)
    return Params(tables, dense), gradient, jnp.stack([total, weight])
