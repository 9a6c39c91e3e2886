"""Checking a user's composition."""

from typing import Any

import jax

from vecgram.parsing import modules
from vecgram.parsing.networks.network import Composition

COMPOSITION = modules.Part("composition", "tanh", Composition)


def fingerprints(composition: Any, dim: int, tied: bool) -> dict[str, str]:
    """Tries a user's module out before any long work, and gives what identifies it."""
    vector, pair = jax.ShapeDtypeStruct((dim,), "float32"), jax.ShapeDtypeStruct((), "int32")

    def all_it_does(*inputs: Any) -> Any:
        module = composition(dim=dim, pairs=1 if tied else 2)
        parent, weights = module.init_with_output(jax.random.key(0), *inputs)
        modules.check(parent, weights, (dim,), f"one float32 vector of {dim} numbers")
        return parent, jax.grad(lambda w: module.apply(w, *inputs).sum())(weights)

    return COMPOSITION.fingerprints(composition, all_it_does, vector, vector, vector, pair)
