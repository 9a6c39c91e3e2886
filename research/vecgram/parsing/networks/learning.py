"""What the two networks' training shares: AdaGrad's step, and the order of the sentences."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from vecgram.parsing.networks.network import WORD_WIDTH, Network
from vecgram.parsing.networks.words import BOUNDARY, NOTHING, Tokens, Words
from vecgram.training import loop, rows
from vecgram.training.objective import Objective
from vecgram.training.replicas import Params, Replicas

_ROUND = 16  # Steps between merges of the replicas.
_ROW_RATE = 10  # Times the network's, since a word has few steps to learn in.
_SQUARES = 0.01  # AdaGrad's sum at the start.

# (the network's parameters, its `read` of the tokens, the objective's parameters, the examples)
# -> (the summed loss, the sentences)
Loss = Callable[[Any, tuple[Array, Array], Any, Any], tuple[Array, Array]]


class Step(NamedTuple):
    tokens: Tokens
    examples: Any
    seed: Any
    rate: Any


def _optimizer(s: Any) -> Any:
    return optax.chain(optax.add_decayed_weights(s.l2), optax.scale_by_rss(_SQUARES))


def init(s: Any, network: Network, words: Words, own: Any) -> Params:
    def dense(key: Array) -> Any:
        inputs = jnp.zeros((1, words.vectors.matrix.shape[1])), jnp.zeros((1, 1, WORD_WIDTH))
        weights = network.init(key, *inputs)
        return {"network": weights, "squares": _optimizer(s).init(weights), "own": own}

    table = np.random.default_rng([s.seed, 0]).normal(0, 0.1, (len(words.names), WORD_WIDTH))
    table[NOTHING] = 0
    found = jax.device_get(jax.jit(dense)(jax.random.key(s.seed)))
    return Params(
        {"rows": np.float32(table)}, found | {"row_squares": np.zeros((len(table), 1), "f")}
    )


def descend(
    s: Any, network: Network, objective: Objective, loss: Loss, params: Params, step: Step, _: Any
) -> tuple[Params, Array]:
    """One step of AdaGrad on the mean loss plus λ/2·|θ|²."""
    ids, table, dense = step.tokens.rows, params.tables["rows"], params.dense
    key = jax.random.key(step.seed)

    def total(weights: Any, gathered: Array, own: Any) -> tuple[Array, Array]:
        inputs = step.tokens.vectors, gathered, True
        read: Any = network.apply(weights, *inputs, method="read", rngs={"dropout": key})
        return loss(weights, read, own, step.examples)

    trained = dense["network"], rows.gather(table, ids), dense["own"] and dense["own"][0]
    (summed, count), gradient = jax.value_and_grad(total, (0, 1, 2), has_aux=True)(*trained)
    of_weights, of_rows = jax.tree.map(lambda x: x / jnp.maximum(count, 1), gradient[:2])
    updates, squares = _optimizer(s).update(of_weights, dense["squares"], trained[0])
    of_rows *= (ids != NOTHING)[..., None]
    row_squares = rows.add(dense["row_squares"], ids, jnp.square(of_rows).mean(-1, keepdims=True))
    size = _ROW_RATE * step.rate * jax.lax.rsqrt(rows.gather(row_squares, ids) + _SQUARES)
    dense = {
        "network": jax.tree.map(lambda x, update: x - step.rate * update, trained[0], updates),
        "squares": squares,
        "own": objective.step_on_mean(dense["own"], gradient[2], count),
        "row_squares": row_squares,
    }
    tables = {"rows": rows.add(table, ids, -size * of_rows)}
    return Params(tables, dense), jnp.stack([summed, count])


def task(
    s: Any,
    network: Network,
    words: Words,
    ids: Sequence[np.ndarray],
    objective: Objective,
    loss: Loss,
    deal: Callable[[np.random.Generator], np.ndarray],
    examples: Callable[[np.ndarray, np.ndarray], Any],
    size: int,
    evaluate: Callable[[Params], dict[str, Any]],
) -> loop.Task:
    """Training on the sentences with these `ids`, `size` tokens a step.

    `deal` gives an epoch's [batches, batch size] sentences, padded with −1, and `examples` turns a
    batch's sentences and their places among the tokens into the input of `loss`.
    """
    steps = -(-len(ids) // (s.batch_size * s.replicas))
    per_round = min(steps, _ROUND)
    seen = np.bincount(np.concatenate(ids)[:, 1], minlength=len(words.names))
    # Rare words often lose their own rows, so that unknown words are trained for.
    forget = np.where(np.arange(len(seen)) == BOUNDARY, 0, 1 / (1 + seen))

    @functools.lru_cache(maxsize=2)
    def order(epoch: int) -> np.ndarray:
        dealt = deal(np.random.default_rng([s.seed, 1, epoch]))
        return np.pad(dealt, ((0, steps * s.replicas - len(dealt)), (0, 0)), constant_values=-1)

    def one(chosen: np.ndarray, rng: np.random.Generator, done: float) -> Step:
        chosen = chosen[chosen >= 0]
        tokens, starts = words.tokens([ids[i] for i in chosen], size)
        tokens.rows[:, 0] *= rng.random(size) >= forget[tokens.rows[:, 0]]
        rate = np.float32(s.learning_rate * (1 - done))
        return Step(tokens, examples(chosen, starts), rng.integers(1 << 31, dtype=np.int32), rate)

    def batches(epoch: int, index: int) -> loop.Round:
        rng, first = np.random.default_rng([s.seed, 2, epoch, index]), index * per_round
        dealt = order(epoch)[first * s.replicas :][: per_round * s.replicas]
        made = [
            one(x, rng, (epoch + (first + i // s.replicas) / steps) / s.epochs)
            for i, x in enumerate(dealt)
        ]
        made = list(itertools.islice(itertools.cycle(made), per_round * s.replicas))
        batch = jax.tree.map(lambda *x: np.reshape(x, (per_round, s.replicas, *x[0].shape)), *made)
        return loop.Round(batch, len(dealt) // s.replicas, int((dealt >= 0).sum()))

    return loop.Task(
        engine=Replicas(functools.partial(descend, s, network, objective, loss), (), s.replicas),
        init=lambda: init(s, network, words, objective.dense),
        batches=batches,
        rounds=-(-steps // per_round),
        examples=len(ids),
        unit="sentences",
        evaluate=evaluate,
        advice="Try a lower --learning_rate, and check that the objective is always finite.",
    )
