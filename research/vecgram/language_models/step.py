"""One training step of a network, on the rows of one table.

The table has a row of padding, a row for each word, and unless they are tied, some rows for each
output vector: as many as hold it and its bias. A tied word's bias follows its vector.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int

from vecgram.language_models import objectives
from vecgram.language_models.networks import Network
from vecgram.training import descent, rows
from vecgram.training.objective import Objective
from vecgram.training.replicas import Params

SETTINGS = "dropout learning_rate row_rate weight_decay"  # Those that a step reads.
_SQUARES = 1e-6  # AdaGrad's first sum, for gradients that are means over a step's tokens.


class Shape(NamedTuple):
    network: Network
    order: int
    words: int
    tied: bool

    @property
    def width(self) -> int:
        """Of an output vector."""
        return self.network.width(self.order)

    @property
    def columns(self) -> int:
        return rows.padded_width(self.network.dim + 1)

    @property
    def rows_per_output(self) -> int:
        return -(-(self.width + 1) // self.columns)

    def output_rows(self, outputs: Int[Array, "*n"]) -> Int[Array, "*n rows"]:
        first, count = 2 if self.tied else 1 + self.words, self.rows_per_output
        return first + count * outputs[..., None] + np.arange(count, dtype=np.int32)


class Constants(NamedTuple):
    log_p: Any  # [outcomes]: the unigram model, which the biases are added to.
    log_q: Any
    turns: Any  # As in `neural.Tables`, or None.
    fixed: Any  # [words, D]: the given vectors, or None.
    free: Any  # [words, 1]: 0 for a frozen word.


class Batch(NamedTuple):
    histories: Any  # [n, order − 1]
    outcomes: Any  # [n]
    weights: Any  # [n]: 0 for padding.
    noise: Any  # [k]
    seed: Any
    remaining: Any  # The share of training, which scales the rates.
    owed: Any  # At a round's first step, the sum of `remaining` over the round; else 0.


def optimizer(s: Any) -> Any:
    """AdamW, less its rate."""
    return optax.chain(optax.scale_by_adam(b2=0.99), optax.add_decayed_weights(s.weight_decay))


def input_vectors(shape: Shape, c: Constants, weights: Any, words: Any, found: Any) -> Any:
    """From the words' rows. A given vector is projected, and the row added unless it is frozen."""
    own = found[..., : shape.network.dim]
    return own if c.fixed is None else own * c.free[words] + c.fixed[words] @ weights["projection"]


def output_vectors(shape: Shape, c: Constants, weights: Any, outputs: Any, found: Any) -> Any:
    """The vectors and the biases, from the `output_rows`."""
    found = found.reshape(*outputs.shape, shape.rows_per_output * shape.columns)
    vectors, biases = found[..., : shape.width], found[..., shape.width]
    if shape.tied:
        vectors = input_vectors(shape, c, weights, outputs + 1, found)
    return vectors, biases if c.turns is not None else biases + c.log_p[outputs]


def _outputs_used(traced: Objective, batch: Batch, c: Constants) -> dict[str, Array]:
    if c.turns is not None:
        return {"node": jnp.maximum(jnp.abs(c.turns[batch.outcomes].T) - 1, 0)}
    whole = {"outputs": jnp.arange(len(c.log_p))} if "outputs" in traced.needs else {}
    return {"context": batch.outcomes, "noise": batch.noise} | whole


def _decayed(table: Array, amount: Array) -> Array:
    """Rows decay even if they are not used. That reads the whole table, so most steps skip it."""
    due = (amount > 0).astype(jnp.int32)
    return jax.lax.fori_loop(0, due, lambda _, x: x * jnp.exp(-amount), table)


def step(
    s: Any, shape: Shape, traced: Objective, params: Params, batch: Batch, c: Constants
) -> tuple[Params, Float[Array, "2"]]:
    """The parameters after one batch, and its [summed loss, tokens]."""
    used = _outputs_used(traced, batch, c)
    parts = [batch.histories + 1, *map(shape.output_rows, used.values())]
    cuts = np.cumsum([part.size for part in parts])[:-1]

    def loss(weights: Any, gathered: Array, own: Any) -> tuple[Array, Array]:
        history, *others = jnp.split(gathered, cuts)
        history = history.reshape(*batch.histories.shape, -1)
        history = input_vectors(shape, c, weights, batch.histories, history)
        key = jax.random.key(batch.seed)
        centers: Any = shape.network.apply(weights["body"], history, s.dropout, key)
        found = {
            name: (*output_vectors(shape, c, weights, outputs, part), c.log_q[outputs])
            for (name, outputs), part in zip(used.items(), others, strict=True)
        }
        if c.turns is None:
            losses = objectives.flat_losses(traced, own, centers, found)
        else:
            nodes = jnp.concatenate([found["node"][0], found["node"][1][..., None]], -1)
            signs = jnp.sign(c.turns[batch.outcomes].T)
            losses = objectives.path_losses(traced, own, centers, nodes, signs)
        return (batch.weights * losses).sum(), batch.weights.sum()

    ids = jnp.concatenate([part.ravel() for part in parts])
    rate, row_rate = s.learning_rate * batch.remaining, s.row_rate * batch.remaining
    params, sums = descent.descend(
        loss, optimizer(s), traced, params, ids, rate, row_rate, _SQUARES
    )
    table = _decayed(params.tables["rows"], s.learning_rate * s.weight_decay * batch.owed)
    return params._replace(tables={"rows": table}), sums
