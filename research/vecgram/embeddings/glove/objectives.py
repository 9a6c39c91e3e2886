"""The built-in objectives on a co-occurrence matrix. Each is the loss of one cell.

One that names `seen` is given the empty cells too. docs/glove.md lists all arguments.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from vecgram.prediction.objectives import Scalar, Vector


def glove(
    center: Vector,
    context: Vector,
    center_bias: Scalar,
    context_bias: Scalar,
    count: Scalar,
    x_max: Scalar,
    alpha: Scalar,
) -> Scalar:
    """½ f(x) (w·w̃ + b + b̃ − log x)², with f(x) = min(1, (x/x_max)^α).

    Pennington et al. (2014), eq. 8.
    """
    error = center @ context + center_bias + context_bias - jnp.log(count)
    return jnp.minimum(1, (count / x_max) ** alpha) * error**2 / 2


def swivel(
    center: Vector,
    context: Vector,
    count: Scalar,
    seen: Bool[Array, ""],
    center_total: Scalar,
    context_total: Scalar,
    total: Scalar,
) -> Scalar:
    """½ (0.1 + 0.25√x) (w·w̃ − PMI)² or, for an empty cell, softplus(w·w̃ − PMI) as if x were 1.

    Shazeer et al. (2016), with the weights of their code.
    """
    count = jnp.where(seen, count, 1)
    pmi = jnp.log(count) + jnp.log(total / center_total) - jnp.log(context_total)
    error = center @ context - pmi
    return jnp.where(seen, (0.1 + 0.25 * jnp.sqrt(count)) * error**2 / 2, jax.nn.softplus(error))


BUILT_IN: dict[str, Callable[..., Scalar]] = {"glove": glove, "swivel": swivel}

_SCALARS = ("center_bias", "context_bias", "count", "x_max", "alpha")
TOTALS = ("center_total", "context_total", "total")


def argument_shapes(dim: int) -> dict[str, jax.ShapeDtypeStruct]:
    """The arguments on offer, with the shapes of one cell."""
    shapes = dict.fromkeys(["center", "context"], jax.ShapeDtypeStruct((dim,), jnp.float32))
    shapes |= dict.fromkeys([*_SCALARS, *TOTALS], jax.ShapeDtypeStruct((), jnp.float32))
    return shapes | {"seen": jax.ShapeDtypeStruct((), bool)}
