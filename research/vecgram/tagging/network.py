"""The window network of Collobert et al. (2011), section 3.3.1, with an output layer per task."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from vecgram.tagging.crf import Chain
from vecgram.training.rows import take
from vecgram.training.windows import windows


class Network(nn.Module):
    """All tasks share the table and the hidden layer, as in their section 5.2.

    A word's features are summed where the paper joins them. So the hidden layer does not
    grow with their number.
    """

    dim: int
    window: int
    hidden: int
    activation: str
    tags: tuple[int, ...]  # How many each task has.
    dropout: float = 0.0

    def setup(self) -> None:
        small = nn.initializers.variance_scaling(0.25, "fan_in", "normal")
        self.project = nn.Dense(self.dim, use_bias=False, kernel_init=small)
        self.padding = self.param("padding", nn.initializers.zeros, (self.dim,))
        self.drop = nn.Dropout(self.dropout)
        self.layer = nn.Dense(self.hidden)
        self.outputs = [nn.Dense(count) for count in self.tags]
        self.chains = [
            self.param(f"chain_{i}", nn.initializers.zeros, (count + 1, count + 1))
            for i, count in enumerate(self.tags)
        ]

    def __call__(
        self,
        vectors: Float[Array, "*B T D"],
        rows: Float[Array, "R *B T d"],
        first: Bool[Array, "*B T"],
        task: int,
        training: bool = False,
    ) -> tuple[Float[Array, "*B T K"], Array]:
        """The tags' scores f, and the task's transitions, as `chain` takes them."""
        words = self.drop(sum(rows, self.project(vectors)), not training)
        joined = windows(jax.lax.optimization_barrier(words), first, self.padding, self.window)
        return self._scores(self.layer(joined.reshape(first.size, -1)), first, task, training)

    def _scores(self, sums: Array, first: Array, task: int, training: bool) -> tuple[Array, Array]:
        hidden = self.drop(getattr(jax.nn, self.activation)(sums), not training)
        return self.outputs[task](hidden).reshape(*first.shape, -1), self.chains[task]

    def products(
        self, vectors: Float[Array, "V D"], rows: Float[Array, "R V d"]
    ) -> Float[Array, "1+V window*H"]:
        """What the padding, and each of V words, adds to the hidden layer from each place.

        Text has many more tokens than distinct words, so tagging takes these once for each word.
        """
        words = jnp.vstack([self.padding, sum(rows, self.project(vectors))])
        kernel = self.variables["params"]["layer"]["kernel"]
        return words @ jnp.hstack(jnp.split(kernel, 2 * self.window + 1))

    def from_products(
        self, products: Array, words: Int[Array, "*B T"], first: Bool[Array, "*B T"], task: int
    ) -> tuple[Float[Array, "*B T K"], Array]:
        """As a call gives them, where `words` are places among the V of `products`."""
        size = 2 * self.window + 1
        around = windows(1 + words[..., None], first, jnp.zeros(1, int), self.window)
        places = jax.lax.optimization_barrier(
            (size * around + jnp.arange(size)).reshape(-1, size).T
        )
        terms = (take(products.reshape(-1, self.hidden), x) for x in places)
        return self._scores(
            sum(terms, self.variables["params"]["layer"]["bias"]), first, task, False
        )

    @nn.nowrap
    def start(self, key: Array, vector_size: int) -> Any:
        """The first weights."""
        inputs = jnp.zeros((1, vector_size)), jnp.zeros((1, 1, self.dim)), jnp.ones(1, bool)
        return self.init(key, method=lambda x: [x(*inputs, i) for i in range(len(self.tags))])


def chain(matrix: Float[Array, "K+1 K+1"]) -> Chain:
    """The last row and column are for a sentence's two ends."""
    return Chain(matrix[:-1, :-1], matrix[-1, :-1], matrix[:-1, -1])
