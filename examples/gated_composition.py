"""Other ways for a CVG or a recursive network to merge two vectors.

vecgram parser --train=train.mrg --workdir=runs/gated \\
    --composition=examples/gated_composition.py:Gated
"""

import flax.linen as nn
import jax.numpy as jnp


class Gated(nn.Module):
    """Each entry comes from the left child, the right or a new vector."""

    dim: int
    pairs: int

    @nn.compact
    def __call__(self, left, right, context, pair):
        both = jnp.concatenate([left, right])
        new = jnp.tanh(nn.Dense(self.dim)(both) + context)
        # Each pair of categories learns which child is its head.
        bias = self.param("bias", nn.initializers.zeros, (self.pairs, 3, self.dim))
        gates = nn.DenseGeneral((3, self.dim))(both) + bias[pair]
        return (nn.softmax(gates, 0) * jnp.stack([left, right, new])).sum(0)


class Tensor(nn.Module):
    """tanh(bᵀVc + W[b; c] + context), with V of low rank: a neural tensor network."""

    dim: int
    pairs: int

    @nn.compact
    def __call__(self, left, right, context, pair):
        products = nn.Dense(self.dim)(left) * nn.Dense(self.dim)(right)
        return jnp.tanh(nn.Dense(self.dim)(jnp.concatenate([left, right, products])) + context)
