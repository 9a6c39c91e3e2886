"""A user's Flax module in a parser: finding it, trying it out, and knowing it again."""

import contextlib
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import numpy as np

from vecgram.data import user_code
from vecgram.errors import VecgramError
from vecgram.training import objective


def check(output: Any, weights: Any, shape: tuple[int, ...], wanted: str) -> None:
    """What a module gave, and the variables that it made."""
    if not isinstance(output, jax.Array) or (output.shape, output.dtype) != (shape, "float32"):
        raise ValueError(f"it must return {wanted}")
    if state := set(weights) - {"params"}:
        raise ValueError(f"it may have parameters, but no {state.pop()}")


class Part(NamedTuple):
    """A part of a network that users can replace."""

    flag: str
    built_in: str
    default: Any

    def find(self, value: Any) -> Any:
        found = user_code.find_function(self.flag, value, {self.built_in: self.default})
        if not (inspect.isclass(found) and issubclass(found, nn.Module)):
            raise VecgramError(f"--{self.flag} must be a subclass of flax.linen.Module.")
        return found

    @contextlib.contextmanager
    def blaming(self, module: Any) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = user_code.blame(error, inspect.unwrap(module.__call__))
            raise VecgramError(f"The {self.flag} failed: {cause}") from error

    def fingerprints(self, module: Any, trial: Callable[..., Any], *inputs: Any) -> dict[str, str]:
        """What identifies a user's module, given a `trial` of all that it does."""
        if module is self.default:
            return {}
        with self.blaming(module):
            program = jax.jit(trial).lower(*inputs).as_text()
        return objective.fingerprints(self.flag, module, program)

    def stored(self, module: Any, probe: Callable[[], Any]) -> dict[str, Any]:
        """For a file's header. `probe` gives what the trained module makes of fixed inputs, which
        is a test that holds across versions of JAX.
        """
        if module is self.default:
            return {}
        return {self.flag: module.__name__, "probe": _probed(probe).tolist()}

    def named_again(self, header: Mapping[str, Any], value: Any) -> Any:
        if (own := header.get(self.flag)) and value is None:
            raise VecgramError(
                f"This parser was trained with the {self.flag} {own}. A run's folder holds no "
                f"code, so name it again: --{self.flag}=FILE.py:{own}"
            )
        return self.find(value or self.built_in)

    def check(
        self, header: Mapping[str, Any], module: Any, fits: bool, probe: Callable[[], Any]
    ) -> None:
        """That the stored weights, if they `fit` the module at all, compute what they did."""
        if (own := header.get(self.flag)) or module is not self.default:
            if not (own and fits and np.allclose(_probed(probe), header["probe"], atol=1e-4)):
                raise VecgramError(
                    f"That is not the {self.flag} that this parser was trained with, "
                    f"{own or self.built_in}."
                )
        elif not fits:
            raise ValueError("its weights do not fit its network")


def _probed(probe: Callable[[], Any]) -> np.ndarray:
    with jax.default_matmul_precision("highest"):
        return np.ravel(probe())
