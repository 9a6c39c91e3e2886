"""One step on cells of a co-occurrence matrix: gather rows, differentiate, and apply AdaGrad."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax.lax import optimization_barrier
from jaxtyping import Array, Float

from vecgram.embeddings.glove.cells import BlockBatch, RunBatch
from vecgram.prediction import batching
from vecgram.prediction.batching import NODE, RUN, Mapped
from vecgram.training import rows
from vecgram.training.objective import Objective
from vecgram.training.replicas import Params

SETTINGS = "adagrad alpha dim learning_rate step_limit x_max"  # Those that a step reads.
TABLES = {
    "center": "input",
    "context": "output",
    "center_bias": "input_bias",
    "context_bias": "output_bias",
}


class Cells(NamedTuple):
    """A grid of cells, [NODE, RUN]. The ids of its words vary along one axis or both."""

    center: Mapped
    context: Mapped
    counts: Float[Array, "n r"]
    live: Float[Array, "n r"]  # 1 for a cell, 0 for padding.


def adagrad(
    gradient: Float[Array, "*n d"], squares: Float[Array, "*n #d"], rate: float, limit: float
) -> tuple[Array, Array]:
    """The step −g / √(1/η² + (G + g²)/ρ²), and the g² to add to the sum G.

    It starts as SGD at the rate η, and tends to AdaGrad at the rate ρ, which also bounds it.
    Stanford's code has η = 0.05 and ρ = 1 for vectors, and η = ρ = 1 for biases.
    """
    more = jnp.square(gradient)
    if squares.shape != more.shape:
        more = optimization_barrier(more.sum(-1, keepdims=True))
    size = rate / jnp.sqrt(1 + (rate / limit) ** 2 * (squares + more))
    return -optimization_barrier(size) * gradient, more


def descend(
    s: Any, objective: Objective, params: Params, cells: Cells, totals: Array, measure: Array
) -> tuple[Params, Array]:
    """The parameters after one step on `cells`, and their [summed loss, number]."""
    tables, own, squares = dict(params.tables), params.dense["own"], dict(params.dense["squares"])
    ids = {name: getattr(cells, name.partition("_")[0]) for name in TABLES}
    ids = {name: at for name, at in ids.items() if name in objective.needs}
    trained = {name: rows.gather(tables[TABLES[name]], at.value) for name, at in ids.items()}
    if own:
        trained["params"] = own[0]
    fixed = {
        # Padding has weight 0, but its loss must be finite.
        "count": Mapped(jnp.where(cells.live > 0, cells.counts, 1), NODE + RUN),
        "seen": Mapped(cells.counts > 0, NODE + RUN),
        "x_max": Mapped(jnp.float32(s.x_max)),
        "alpha": Mapped(jnp.float32(s.alpha)),
        "center_total": Mapped(rows.take(totals[0], cells.center.value), cells.center.axes),
        "context_total": Mapped(rows.take(totals[1], cells.context.value), cells.context.axes),
        "total": Mapped(totals[2][0]),
    }

    def loss(trained: dict[str, Any]) -> Array:
        offered = {
            name: Mapped(x[..., 0] if name.endswith("_bias") else x, ids[name].axes)
            if name in ids
            else Mapped(x)
            for name, x in trained.items()
        }
        layout = batching.Layout(1, 1, 0, s.dim)
        return cells.live * batching.losses(objective, fixed | offered, NODE + RUN, layout)

    gradient, total = rows.grad_and_loss(loss, trained, measure)
    for name, (at, _, _) in ids.items():
        table = TABLES[name]
        sums = rows.gather(squares[table], at)
        rate, limit = s.learning_rate, s.step_limit * (s.dim**0.5 if s.adagrad == "row" else 1)
        step, more = adagrad(gradient[name], sums, *((1, 1) if "bias" in name else (rate, limit)))
        tables[table] = rows.add(tables[table], at, step)
        squares[table] = rows.add(squares[table], at, more)
    weight = rows.total(cells.live)
    dense = {"own": objective.step_on_mean(own, gradient.get("params"), weight), "squares": squares}
    return Params(tables, dense), jnp.stack([total, weight]) * measure


def step_runs(
    s: Any, objective: Objective, params: Params, batch: RunBatch, totals: Array
) -> tuple[Params, Array]:
    """The runs' words as centres, and then as contexts."""
    partners, (forth, back) = optimization_barrier(
        (batch.partners.T, (batch.counts[..., 0].T, batch.counts[..., -1].T))
    )
    words, others = Mapped(batch.words, RUN), Mapped(partners, NODE + RUN)
    first = Cells(words, others, forth, jnp.sign(forth))
    second = Cells(others, words, back, jnp.sign(back) * (partners != batch.words))
    params, sums = descend(s, objective, params, first, totals, batch.measure)
    params, more = descend(s, objective, params, second, totals, batch.measure)
    return params, sums + more


def step_block(
    s: Any,
    objective: Objective,
    size: int,
    params: Params,
    batch: BlockBatch,
    totals: Array,
) -> tuple[Params, Array]:
    """Every cell of one block, as a matrix product."""
    words = len(params.tables["input"])
    shards = -(-words // size)
    ids = batch.shards[:, None] + shards * jnp.arange(size)
    real = (ids < words) & (batch.shards[:, None] >= 0)
    centers, contexts = jnp.where(real, ids, 0)
    counts = rows.add(jnp.zeros(size**2), batch.places, batch.counts).reshape(size, size)
    live = optimization_barrier(tuple(real.astype(jnp.float32)))
    cells = Cells(Mapped(centers, RUN), Mapped(contexts, NODE), counts, live[1][:, None] * live[0])
    return descend(s, objective, params, cells, totals, batch.measure)
