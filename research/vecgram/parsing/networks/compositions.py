"""Finding the composition that a flag names, and checking a user's."""

import inspect
from typing import Any

import flax.linen as nn
import jax

from vecgram.data import user_code
from vecgram.errors import VecgramError
from vecgram.parsing.networks.network import Composition
from vecgram.training import objective

BUILT_IN = {"tanh": Composition}


def find(value: Any) -> Any:
    found = user_code.find_function("composition", value, BUILT_IN)
    if not (inspect.isclass(found) and issubclass(found, nn.Module)):
        raise VecgramError("--composition must be a subclass of flax.linen.Module.")
    return found


def fingerprints(composition: Any, dim: int, tied: bool) -> dict[str, str]:
    """Tries a user's module out before any long work, and gives what identifies it."""
    if composition is Composition:
        return {}
    vector, pair = jax.ShapeDtypeStruct((dim,), "float32"), jax.ShapeDtypeStruct((), "int32")

    def all_it_does(*inputs: Any) -> Any:
        module = composition(dim=dim, pairs=1 if tied else 2)
        parent, weights = module.init_with_output(jax.random.key(0), *inputs)
        if not isinstance(parent, jax.Array) or (parent.shape, parent.dtype) != ((dim,), "float32"):
            raise ValueError(f"it must return one float32 vector of {dim} numbers")
        if state := set(weights) - {"params"}:
            raise ValueError(f"it may have parameters, but no {state.pop()}")
        return parent, jax.grad(lambda w: module.apply(w, *inputs).sum())(weights)

    try:
        program = jax.jit(all_it_does).lower(vector, vector, vector, pair).as_text()
    except Exception as error:
        cause = user_code.blame(error, inspect.unwrap(composition.__call__))
        raise VecgramError(f"The composition failed: {cause}") from error
    return objective.fingerprints("composition", composition, program)
