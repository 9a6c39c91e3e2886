"""Checking a user's encoder."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from vecgram.parsing import modules
from vecgram.parsing.spans.network import BiLstm

ENCODER = modules.Part("encoder", "lstm", BiLstm)


def example(dim: int) -> tuple[np.ndarray, np.ndarray]:
    """Words and sentences of two lanes. The same sentence ends one and starts the other."""
    words = np.sin(np.arange(14 * dim, dtype=np.float32) ** 1.5).reshape(7, 2, dim)
    words[:4, 1] = words[3:, 0]
    return words, np.array([[0, 0, 0, 1, 1, 1, 1], [2, 2, 2, 2, 3, 3, 3]], np.int32).T


def fingerprints(encoder: Any, s: Any) -> dict[str, str]:
    """Tries a user's module out before any long work, and gives what identifies it."""
    key, inputs = jax.random.key(0), example(s.dim)

    def all_it_does(*inputs: Any) -> Any:
        module = encoder(hidden=s.hidden, layers=s.layers, dropout=s.dropout)
        states, weights = module.init_with_output(key, *inputs, False)
        wanted = f"float32 states of shape [time, lanes, {2 * s.hidden}], twice --hidden"
        modules.check(states, weights, (7, 2, 2 * s.hidden), wanted)
        # Away from the start, where a weight of zero may hide what a layer looks at.
        weights = jax.tree.map(lambda x: x + 0.05 * jax.random.normal(key, x.shape), weights)
        trained = jax.grad(lambda w: module.apply(w, *inputs, True, rngs={"dropout": key}).sum())
        return module.apply(weights, *inputs, False), trained(weights)

    if found := ENCODER.fingerprints(encoder, all_it_does, *inputs):
        with ENCODER.blaming(encoder), jax.default_matmul_precision("highest"):
            states = jax.jit(lambda *x: all_it_does(*x)[0])(*inputs)
            if not jnp.allclose(states[3:, 0], states[:4, 1], rtol=1e-3, atol=1e-4):
                raise ValueError(
                    "a sentence's states must not depend on its place in a lane, or on the other "
                    "sentences there"
                )
    return found
