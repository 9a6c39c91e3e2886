"""Products between a block's centres and the rows within `window` places of each.

A block has T centres and T + 2·window rows; an axis O runs over the 2·window offsets. A dense
T × (T + 2·window) product would spend three quarters of its work outside the band. Each sum here
is written out over O, as XLA then makes it one vectorised loop, which it does not manage for the
pads and sums that autodiff would derive.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import optimization_barrier
from jaxtyping import Array, Float

from vecgram.training import rows


def offsets(window: int) -> np.ndarray:
    return np.delete(np.arange(-window, window + 1, dtype=np.int32), window)


def windows(values: Array, window: int) -> Array:
    """[T + 2·window, ...] → [O, T, ...]: the value at each offset from each centre."""
    places = offsets(window)[:, None] + np.arange(window, len(values) - window, dtype=np.int32)
    return rows.take(values, jnp.asarray(places))


def collect(weights: Float[Array, "O T"], block: Float[Array, "W d"]) -> Float[Array, "T d"]:
    """out[t] = Σ_o weights[o, t] · block[t + o]."""
    window, size = len(weights) // 2, weights.shape[1]
    starts = (offsets(window) + window).tolist()
    terms = [weights[i, :, None] * block[start : start + size] for i, start in enumerate(starts)]
    return sum(terms[1:], terms[0])


def spread(weights: Float[Array, "O T"], centers: Float[Array, "T d"]) -> Float[Array, "W d"]:
    """The transpose of `collect`: out[t + o] += weights[o, t] · centers[t]."""
    span = len(weights)
    width = len(centers) + span
    weights, centers = optimization_barrier(
        (jnp.pad(weights, ((0, 0), (span, span))), jnp.pad(centers, ((span, span), (0, 0))))
    )
    starts = (span // 2 - offsets(span // 2)).tolist()
    terms = [weights[i, j : j + width, None] * centers[j : j + width] for i, j in enumerate(starts)]
    return sum(terms[1:], terms[0])


@jax.custom_vjp
def dots(centers: Float[Array, "T d"], block: Float[Array, "W d"]) -> Float[Array, "O T"]:
    """out[o, t] = centers[t] · block[t + o]."""
    window = (len(block) - len(centers)) // 2
    return optimization_barrier((centers * windows(block, window)).sum(-1))


def _dots_backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    gradient = optimization_barrier(gradient)
    return collect(gradient, saved[1]), spread(gradient, saved[0])


dots.defvjp(lambda *arguments: (dots(*arguments), arguments), _dots_backward)


@jax.custom_vjp
def broadcast_dots(a: Float[Array, "#n d"], b: Float[Array, "#n d"]) -> Float[Array, "n"]:
    """Σ_d a·b, where the leading axes broadcast against each other, and those that do are short."""
    return optimization_barrier((a * b).sum(-1))


def _sum_of_products(gradient: Array, other: Array, shape: tuple[int, ...]) -> Array:
    """gradient · other, summed term by term down to `shape`."""
    axis = next((i for i, n in enumerate(gradient.shape) if n != shape[i]), None)
    if axis is None:
        return gradient[..., None] * other
    count = gradient.shape[axis]
    parts = jnp.split(other, count, axis) if other.shape[axis] > 1 else [other] * count
    pairs = zip(jnp.split(gradient, count, axis), parts, strict=True)
    terms = [_sum_of_products(*pair, shape) for pair in pairs]
    return sum(terms[1:], terms[0])


def _broadcast_backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    (a, b), gradient = saved, optimization_barrier(gradient)
    return _sum_of_products(gradient, b, a.shape), _sum_of_products(gradient, a, b.shape)


broadcast_dots.defvjp(lambda *ab: (broadcast_dots(*ab), ab), _broadcast_backward)
