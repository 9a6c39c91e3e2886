"""An LSTM over packed texts (see `data.packing`), with time as the first axis."""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int


def _sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * jnp.tanh(0.5 * x)  # Faster on a CPU than by way of exp.


def lstm_step(gates: Float[Array, "... 4h"], cell: Float[Array, "... h"]) -> tuple[Array, Array]:
    """c′ = σ(f + 1)·c + σ(i)·tanh(g), and h′ = σ(o)·tanh(c′). Returns (h′, c′).

    Hochreiter and Schmidhuber's cell, with a forget gate that is mostly open at first.
    """
    i, f, g, o = jnp.split(gates, 4, -1)
    cell = _sigmoid(f + 1) * cell + _sigmoid(i) * jnp.tanh(g)
    return _sigmoid(o) * jnp.tanh(cell), cell


def _forward(reverse: bool, inputs: Array, recurrent: Array, kept: Array) -> tuple[Array, Any]:
    def advance(state: Any, token: Any) -> tuple[Any, Any]:
        hidden, cell = (token[1] * x for x in state)
        gates = token[0] + hidden @ recurrent
        state = lstm_step(gates, cell)
        return state, (state[0], gates, cell)

    zeros = jnp.zeros((inputs.shape[1], len(recurrent)))
    states, gates, cells = jax.lax.scan(advance, (zeros, zeros), (inputs, kept), reverse=reverse)[1]
    return states, (states, gates, cells, recurrent, kept)


def _backward(reverse: bool, saved: Any, of_states: Array) -> tuple[Array, Array, None]:
    """Back-propagation through time.

    JAX's own would add to the matrix's gradient at every token, where this takes one product.
    """
    states, gates, cells, recurrent, kept = saved
    transposed = recurrent.T

    def retreat(of_state: Any, token: Any) -> tuple[Any, Array]:
        gates, cell, kept, of_output = token
        of_gates, of_cell = jax.vjp(lstm_step, gates, cell)[1](
            (of_state[0] + of_output, of_state[1])
        )
        return (kept * (of_gates @ transposed), kept * of_cell), of_gates

    zeros, tokens = jnp.zeros_like(states[0]), (gates, cells, kept, of_states)
    of_gates = jax.lax.scan(retreat, (zeros, zeros), tokens, reverse=not reverse)[1]
    before = kept * jnp.roll(states, -1 if reverse else 1, 0)
    return of_gates, _flat(before).T @ _flat(of_gates), None


def _flat(x: Array) -> Array:
    """XLA's products are nearly twice as fast on matrices as on arrays of three axes."""
    return x.reshape(-1, x.shape[-1])


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def recur(
    reverse: bool,
    inputs: Float[Array, "time lanes 4h"],
    recurrent: Float[Array, "h 4h"],
    kept: Float[Array, "time lanes 1"],
) -> Float[Array, "time lanes h"]:
    """h at each token. `kept` is 0 where the state starts afresh, as at the first one read."""
    return _forward(reverse, inputs, recurrent, kept)[0]


recur.defvjp(_forward, _backward)


def edges(slots: Int[Array, "time lanes"]) -> tuple[Array, Array]:
    """Whether each token is the first of its text, and whether it is the last."""
    changes = jnp.pad(slots[1:] != slots[:-1], ((1, 1), (0, 0)), constant_values=True)
    return changes[:-1], changes[1:]


class Lstm(nn.Module):
    hidden: int
    reverse: bool

    @nn.compact
    def __call__(
        self, words: Float[Array, "time lanes d"], fresh: Bool[Array, "time lanes"]
    ) -> Float[Array, "time lanes h"]:
        shape = self.hidden, 4 * self.hidden
        recurrent = self.param("recurrent", nn.initializers.lecun_normal(), shape)
        inputs = nn.Dense(shape[1], name="input")(_flat(words)).reshape(*fresh.shape, -1)
        return recur(self.reverse, inputs, recurrent, jnp.float32(~fresh)[..., None])
