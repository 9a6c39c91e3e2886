"""The two networks. Both read packed texts (see `data.packing`), with time as the first axis."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int

from vecgram.training.lstm import Lstm, edges

# Given vectors start about as short as the rows do, so that they do not drown what those learn.
_FAINT = nn.initializers.variance_scaling(0.01, "fan_in", "normal")


def pool(
    features: Float[Array, "*tokens d"], slots: Int[Array, "*tokens"], count: int, pooling: str
) -> Float[Array, "count d"]:
    """The maximum or the mean of each slot's tokens; zero if it has none."""
    features, slots = features.reshape(slots.size, -1), slots.ravel()
    sizes = jax.ops.segment_sum(jnp.ones((len(slots), 1)), slots, count)
    if pooling == "max":
        return jnp.where(sizes > 0, jax.ops.segment_max(features, slots, count), 0)
    return jax.ops.segment_sum(features, slots, count) / jnp.maximum(sizes, 1)


class Network(nn.Module):
    """Words' vectors, then LSTMs in 0, 1 or 2 directions, pooling, and a score for each label."""

    labels: int
    directions: int
    hidden: int
    pooling: str
    dropout: float
    projects: bool  # Whether words have given vectors.

    @nn.compact
    def __call__(
        self,
        fixed: Float[Array, "time lanes D"],
        rows: Float[Array, "time lanes d"],
        slots: Int[Array, "time lanes"],
        count: int,
        training: bool = False,
    ) -> Float[Array, "count labels"]:
        words = rows
        if self.projects:
            project = nn.Dense(rows.shape[-1], use_bias=False, kernel_init=_FAINT, name="project")
            words += project(fixed.reshape(slots.size, -1)).reshape(rows.shape)
        if self.directions:
            # One mask for all times, as in Gal and Ghahramani (2016).
            words = nn.Dropout(self.dropout, broadcast_dims=(0,))(words, not training)
            features = self._read(words, slots, count)
        else:
            features = pool(words, slots, count, self.pooling)
            if self.hidden:
                features = nn.relu(nn.Dense(self.hidden, name="layer")(features))
        features = nn.Dropout(self.dropout)(features, not training)
        return nn.Dense(self.labels, name="output")(features)

    def _read(self, words: Array, slots: Array, count: int) -> Array:
        fresh, found = edges(slots), []
        for i, name in enumerate(("forward", "backward")[: self.directions]):
            states = Lstm(self.hidden, reverse=bool(i), name=name)(words, fresh[i])
            pooled = jnp.where(fresh[1 - i], slots, count) if self.pooling == "last" else slots
            found.append(pool(states, pooled, count, self.pooling))
        return jnp.concatenate(found, -1)


def cross_entropy(
    logits: Float[Array, "... labels"], truth: Bool[Array, "... labels"], multiple: bool
) -> Float[Array, "..."]:
    """Of a softmax; or if a text may have several labels, summed over a logistic for each."""
    if multiple:
        return optax.sigmoid_binary_cross_entropy(logits, jnp.float32(truth)).sum(-1)
    return optax.softmax_cross_entropy(logits, jnp.float32(truth))
