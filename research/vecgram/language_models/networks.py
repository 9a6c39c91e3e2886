"""From the vectors of a history's words to `center`, which the output layer scores words by."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


def dropout(values: Array, rate: float, key: Array | None) -> Array:
    """The rate is rounded to 256ths: a random byte a value takes a quarter of the time."""
    dropped = round(256 * rate)
    if key is None or not dropped:
        return values
    bits = jax.random.bits(key, (-(-values.size // 4),), jnp.uint32)
    draws = jax.lax.bitcast_convert_type(jax.lax.optimization_barrier(bits), jnp.uint8)
    kept = draws.ravel()[: values.size].reshape(values.shape) >= dropped
    return jax.lax.optimization_barrier(values * kept * (256 / (256 - dropped)))


class Network(nn.Module):
    """x joins the history's vectors. Bengio et al. (2003), eq. 1, and Mnih and Hinton (2007):

        nnlm:  logits = b + U·tanh(d + Hx) + Wx, where W is there if `direct`
        lbl:   logits = b + R·Σ_i C_i r_i

    `center` is what the output rows multiply. With `project`, [U W] is the product of those rows
    and one matrix, so that they can be the words' own vectors R. The log-bilinear model is that
    with direct connections alone.
    """

    dim: int
    hidden: int
    direct: bool
    project: bool

    @nn.compact
    def __call__(
        self, history: Float[Array, "n c dim"], rate: float = 0, key: Array | None = None
    ) -> Float[Array, "n width"]:
        keys = (None, None) if key is None else jax.random.split(key)
        x = dropout(history.reshape(len(history), -1), rate, keys[0])
        parts = [x] if self.direct else []
        if self.hidden:
            parts.insert(0, dropout(jnp.tanh(nn.Dense(self.hidden, name="H")(x)), rate, keys[1]))
        center = jnp.concatenate(parts, -1)
        return nn.Dense(self.dim, use_bias=False, name="C")(center) if self.project else center

    def width(self, order: int) -> int:
        """Of `center`."""
        return self.dim if self.project else self.hidden + self.direct * (order - 1) * self.dim

    def start(self, key: Array, order: int) -> Any:
        return self.init(key, jnp.zeros((1, order - 1, self.dim)))
