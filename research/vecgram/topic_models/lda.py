"""LDA's updates, on documents held as tiles of runs.

A run is up to N distinct words of one document, and a tile is R runs. Tables have a column per
topic, and then empty ones up to whole SIMD registers; `real` [K] marks the former. Counts are
expected numbers of tokens: n_dk in a document, n_wk of a word.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.lax import optimization_barrier
from jax.scipy.special import digamma, gammaln
from jaxtyping import Array, Float

from vecgram.training import rows

MAX_ROUNDS, TOLERANCE = 100, 1e-3  # Of a document's fixed point, as in Hoffman's code.

Table = Float[Array, "rows K"]
Topics = Float[Array, "K"]
# From a document's row and a word's to the weights of the topics for that word there.
Assign = Callable[[Array, Array], Array]


class Cells(NamedTuple):
    documents: Any  # [tiles, R]
    words: Any  # [tiles, N, R]
    counts: Any  # [tiles, N, R]; 0 for padding.
    lengths: Any  # [documents], in tokens.
    tiles: Any  # How many are in use.


class Counts(NamedTuple):
    documents: Table
    words: Table
    log_weight: Array  # Σ over tokens of log Σ_k weight.


def _sum(values: Array) -> Array:
    return optimization_barrier(values.sum(-1))[..., None]


def expected_counts(assign: Assign, cells: Cells, documents: Table, words: Table) -> Counts:
    """Shares each token among the topics, in proportion to its weights."""

    def visit(i: Array, sums: Counts) -> Counts:
        owners, ids, counts = optimization_barrier(tuple(x[i] for x in cells[:3]))
        weights = assign(rows.gather(documents, owners), rows.gather(words, ids))
        total = _sum(weights := optimization_barrier(weights))
        scale = optimization_barrier(counts[..., None] / total)
        terms = [scale[n] * weights[n] for n in range(len(ids))]
        return Counts(
            rows.add(sums.documents, owners, sum(terms[1:], terms[0])),
            rows.add(sums.words, ids, scale * weights),
            sums.log_weight + counts * jnp.log(total[..., 0]),
        )

    start = jax.tree.map(jnp.zeros_like, Counts(documents, words, cells.counts[0]))
    sums = jax.lax.fori_loop(0, cells.tiles, visit, start)
    return sums._replace(log_weight=rows.total(sums.log_weight))


def settle(update: Callable[[Table], Table], cells: Cells, real: Topics) -> Table:
    """Repeats `update` on the documents' counts from even ones. Each stops on its own."""

    def repeat(carry: tuple[Table, Array, Array]) -> tuple[Table, Array, Array]:
        old, moving, rounds = carry
        new = jnp.where(moving, update(old), old)
        return new, _sum(jnp.abs(new - old)) > TOLERANCE * real.sum(), rounds + 1

    start: Any = cells.lengths[:, None] * real / real.sum(), cells.lengths[:, None] > 0, 0
    return jax.lax.while_loop(lambda c: c[1].any() & (c[2] < MAX_ROUNDS), repeat, start)[0]


def collapsed(alpha: Topics, eta: float | None, inverse_totals: Topics) -> Assign:
    """γ ∝ (n_dk − γ′ + α)(n_wk − γ′ + η) / (n_k + Vη): CVB0, of Asuncion et al. (2009), eq. 8.

    CVB0 leaves the token's own share γ′ out of the counts, and stores it for every word of every
    document. Here γ′ is computed anew, by the same formula with nothing left out. Without `eta`
    the document is new, so the words' counts do not hold it and come smoothed.
    """

    def assign(document: Array, word: Array) -> Array:
        whole = optimization_barrier((document + alpha) * inverse_totals) * (word + (eta or 0))
        own = whole * optimization_barrier(1 / _sum(whole))
        word = word if eta is None else jnp.maximum(word - own, 0) + eta
        return (jnp.maximum(document - own, 0) + alpha) * inverse_totals * word

    return assign


def collapsed_step(
    cells: Cells, documents: Table, words: Table, alpha: Topics, eta: float, real: Topics
) -> Counts:
    """One pass. `log_weight` is the log probability of each token given all the others."""
    inverse_totals = real / (words.sum(0) + len(words) * eta)
    found = expected_counts(collapsed(alpha, eta, inverse_totals), cells, documents, words)
    others = jnp.maximum(cells.lengths - 1, 0) + alpha @ real
    return found._replace(log_weight=found.log_weight - cells.lengths @ jnp.log(others))


def collapsed_inference(
    cells: Cells, words: Table, alpha: Topics, eta: float, real: Topics
) -> Table:
    assign, words = collapsed(alpha, None, real / (words.sum(0) + len(words) * eta)), words + eta
    return settle(lambda n: expected_counts(assign, cells, n, words).documents, cells, real)


def expected_log(concentration: Table, real: Array, axis: int) -> Table:
    """E log x = ψ(c) − ψ(Σc) for x ~ Dirichlet(c)."""
    return digamma(concentration) - digamma((real * concentration).sum(axis, keepdims=True))


def dirichlet_divergence(counts: Table, prior: Array, real: Array, axis: int) -> Array:
    """KL(Dirichlet(counts + prior) ‖ Dirichlet(prior)), along `axis`."""
    prior, posterior = jnp.broadcast_to(prior, counts.shape), counts + prior
    terms = gammaln(prior) - gammaln(posterior) + counts * expected_log(posterior, real, axis)
    totals = [gammaln((real * c).sum(axis)) for c in (posterior, prior)]
    return totals[0] - totals[1] + (real * terms).sum(axis)


def _exponentials(logs: Table, real: Topics) -> tuple[Table, Array]:
    """exp(logs − each row's maximum), held above what float32 would lose; and the maxima."""
    top = jnp.where(real > 0, logs, -jnp.inf).max(1, keepdims=True)
    return real * jnp.exp(jnp.clip(logs - top, -35, 0)), top[:, 0]


def variational_step(cells: Cells, words: Table, alpha: Topics, eta: float, real: Topics) -> Counts:
    """The E-step: φ ∝ exp(E log θ + E log β), γ = α + Σφ. Hoffman et al. (2010), algorithm 1.

    `log_weight` is these documents' part of the evidence lower bound.
    """
    beta, word_scale = _exponentials(expected_log(words + eta, jnp.ones(1), 0), real)

    def counts_at(documents: Table) -> Counts:
        theta, scale = _exponentials(expected_log(documents + alpha, real, 1), real)
        found = expected_counts(jnp.multiply, cells, theta, beta)
        bound = found.log_weight + cells.lengths @ scale + found.words.sum(1) @ word_scale
        bound -= rows.total(dirichlet_divergence(documents, alpha, real, 1))
        return found._replace(log_weight=bound)

    documents = settle(lambda n: counts_at(n).documents, cells, real)
    return counts_at(documents)._replace(documents=documents)


def alpha_statistics(
    method: str, documents: Table, lengths: Array, alpha: Topics, real: Topics
) -> tuple[Topics, Array]:
    """The sums over documents that `refit_alpha` needs."""
    filled = lengths[:, None] > 0
    if method != "collapsed":
        return (filled * expected_log(documents + alpha, real, 1)).sum(0), filled.sum(dtype=float)
    # An expected count below 1 stands for one token with that chance, not for part of a token.
    chance = jnp.minimum(documents, 1)
    gains = chance * (digamma(jnp.maximum(documents, 1) + alpha) - digamma(alpha))
    return gains.sum(0), (digamma(lengths + alpha @ real) - digamma(alpha @ real)).sum()


def refit_alpha(method: str, sums: Topics, total: Array, alpha: Topics, real: Topics) -> Topics:
    """A fixed-point step of Minka (2000): eq. 55 from counts, or eq. 9 from E log θ."""
    if method == "collapsed":
        return jnp.clip(alpha * sums / total, 1e-4, 1e4)
    target = digamma(alpha @ real) + sums / total
    for _ in range(5):  # Newton's method for ψ⁻¹, in log α so that it stays positive.
        slope = alpha * jax.scipy.special.polygamma(1, alpha)
        alpha *= jnp.exp(jnp.clip((target - digamma(alpha)) / slope, -1, 1))
    return jnp.clip(alpha, 1e-4, 1e4)
