"""A Flax network's weights as named arrays, for a model's file."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np
from flax import traverse_util


def flat(weights: Any) -> dict[str, np.ndarray]:
    return traverse_util.flatten_dict({"weights": weights}, sep="/")


def nested(arrays: Mapping[str, np.ndarray]) -> Any:
    """Undoes `flat`, and passes over the file's other arrays."""
    own = {name: arrays[name] for name in arrays if name.startswith("weights/")}
    return traverse_util.unflatten_dict(own, sep="/")["weights"]


def fit(weights: Any, init: Callable[[jax.Array], Any]) -> bool:
    """Whether they have the shapes that `init` gives from a random key. The kernels trust them."""
    wanted = jax.eval_shape(lambda: init(jax.random.key(0)))
    return jax.tree.map(np.shape, weights) == jax.tree.map(lambda x: x.shape, wanted)
