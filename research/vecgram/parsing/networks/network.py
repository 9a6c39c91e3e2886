"""The recursive network: a vector for each word and each phrase, and a score for each merge."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from vecgram.training.rows import take

WORD_WIDTH = 64
_CONTEXT_WIDTH = 128
_SMALL = nn.initializers.normal(0.05)


def _averaging(key: Array, shape: tuple[int, ...]) -> Array:
    """0.5·[I I] and a little noise: at first a phrase is the mean of its children."""
    return 0.5 * jnp.eye(shape[-1]) + jax.random.uniform(key, shape, minval=-1e-3, maxval=1e-3)


class Composition(nn.Module):
    """p = tanh(W⁽ᴮᶜ⁾[b; c] + context). Socher et al. (2013).

    W⁽ᴮᶜ⁾ is a shared matrix plus one of the pair's own, so that a rare pair of categories falls
    back on what the others have learned. With one pair it is the network of Socher et al. (2010).
    """

    dim: int
    pairs: int

    @nn.compact
    def __call__(
        self,
        left: Float[Array, "d"],
        right: Float[Array, "d"],
        context: Float[Array, "d"],
        pair: Int[Array, ""],
    ) -> Float[Array, "d"]:
        shared = self.param("shared", _averaging, (2, self.dim, self.dim))
        total = left @ shared[0] + right @ shared[1] + context
        if self.pairs > 1:
            own = self.param("own", nn.initializers.zeros, (self.pairs, self.dim, 2 * self.dim))
            total += (take(own, pair) * jnp.concatenate([left, right])).sum(-1)
        return jnp.tanh(total)


class Place(NamedTuple):
    """Where a node is, in tokens, and what it is."""

    start: Any
    split: Any
    end: Any
    pair: Any  # Its children's categories.
    kind: Any


class Network(nn.Module):
    dim: int
    context: int  # Words on each side of a phrase's start, split and end.
    hidden: int
    pairs: int
    kinds: int  # Of nodes, where a grammar tells them.
    classes: int  # Of nodes, where they are to be predicted.
    dropout: float
    composition: Any

    def setup(self) -> None:
        both, gentle = (
            self.dim + self.hidden,
            nn.initializers.variance_scaling(0.25, "fan_in", "normal"),
        )
        self.project = nn.Dense(WORD_WIDTH, kernel_init=gentle)
        self.word = nn.Dense(self.dim)
        self.window = nn.Dense(_CONTEXT_WIDTH)
        self.roles = nn.DenseGeneral((3, both), kernel_init=_SMALL)
        self.drop = nn.Dropout(self.dropout)
        self.compose = self.composition(dim=self.dim, pairs=self.pairs)
        shape = 2, self.dim, self.hidden  # An empty parameter would cost a second compilation.
        self.further = self.param("further", _SMALL, shape) if self.hidden else jnp.zeros(shape)
        self.kind_vectors = self.param("kind_vectors", _SMALL, (self.kinds, both))
        self.scoring = self.param("scoring", _SMALL, (both,))
        self.pair_scoring = self.param("pair_scoring", nn.initializers.zeros, (self.pairs, both))
        self.kind_scoring = self.param("kind_scoring", nn.initializers.zeros, (self.kinds, both))
        self.softmax = nn.Dense(self.classes)

    def read(
        self, vectors: Float[Array, "n D"], rows: Float[Array, "n r w"], training: bool
    ) -> tuple[Float[Array, "n d"], Float[Array, "n 3 d+hidden"]]:
        """Each word's input; and what the gap before it adds to a phrase that starts, splits or
        ends there. Socher et al. (2010) also give a merge its neighbouring words.
        """
        x = self.drop(self.project(vectors) + rows.sum(1), not training)
        if not self.context:
            return self.word(x), jnp.zeros((len(x), 3, self.dim + self.hidden))
        window = jnp.hstack([jnp.roll(x, -i, 0) for i in range(-self.context, self.context)])
        gaps = self.drop(nn.relu(self.window(window)), not training)
        return self.word(jnp.hstack([x, gaps])), self.roles(gaps)

    def leaf(self, word: Array, kind: Array) -> Float[Array, "*n d"]:
        return jnp.tanh(word + take(self.kind_vectors, kind)[..., : self.dim])

    def merge(self, gaps: Array, left: Array, right: Array, at: Place) -> tuple[Array, Array]:
        """One phrase's vector p, and its score v⁽ᴮᶜ⁾·[p; h], where h = relu(U[b; c] + context)."""
        context = sum(take(gaps, (gap, role)) for role, gap in enumerate(at[:3]))
        context += take(self.kind_vectors, at.kind)
        p = self.compose(left, right, context[: self.dim], at.pair)
        h = nn.relu(left @ self.further[0] + right @ self.further[1] + context[self.dim :])
        v = self.scoring + take(self.pair_scoring, at.pair) + take(self.kind_scoring, at.kind)
        return p, (v[: self.dim] * p).sum() + (v[self.dim :] * h).sum()

    def classify(self, vectors: Float[Array, "*n d"]) -> Float[Array, "*n classes"]:
        return self.softmax(vectors)

    def __call__(self, vectors: Array, rows: Array) -> Any:
        """Touches every parameter, for `init`."""
        words, gaps = self.read(vectors, rows, False)
        parent, _ = self.merge(gaps, words[0], words[0], Place(*jnp.zeros(5, int)))
        return self.classify(parent) if self.classes else parent
