"""What every objective shares: arguments by name, parameters of its own, and a fingerprint."""

import dataclasses
import hashlib
import inspect
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import jax
import numpy as np

from vecgram.data import user_code
from vecgram.errors import VecgramError, did_you_mean

if TYPE_CHECKING:
    from jax.extend.core import ClosedJaxpr

F = TypeVar("F", bound=Callable[..., Any])


def with_params(init: Callable[[jax.Array, Any], Any], optimizer: Any) -> Callable[[F], F]:
    """Gives an objective parameters of its own, which it receives as `params`.

    Args:
        init: From a random key and the run's settings to a tree of arrays, such as the result
            of a Flax module's `init`.
        optimizer: Any Optax optimiser. It sees the gradient of each step's mean loss.
    """

    def decorate(function: F) -> F:
        function.own_params = init, optimizer  # type: ignore[attr-defined]
        return function

    return decorate


@dataclasses.dataclass(frozen=True)
class Objective:
    """A loss for one example, traced once."""

    function: Callable[..., Any]
    needs: tuple[str, ...]  # The arguments that it names.
    jaxpr: "ClosedJaxpr"  # Of a dict of those arguments.
    dense: Any  # The starting (parameters, optimiser state), or () if it has none.

    def step_dense(self, dense: Any, gradient: Any) -> Any:
        import optax  # Most runs have no dense parameters, and need not wait for the import.

        optimizer = self.function.own_params[1]  # type: ignore[attr-defined]
        updates, state = optimizer.update(gradient, dense[1], dense[0])
        return optax.apply_updates(dense[0], updates), state

    def fingerprints(self) -> dict[str, str]:
        """Hashes of the source and of what it computes.

        The second also covers helpers, closures and globals, but holds for one JAX version only.
        """

        def all_it_does(arguments: list[Any], dense: Any) -> Any:
            loss = jax.extend.core.jaxpr_as_fun(self.jaxpr)
            found = jax.value_and_grad(lambda x: loss(*x)[0], allow_int=True)(arguments)
            return found, dense and self.step_dense(dense, dense[0])

        shapes = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in self.jaxpr.in_avals]
        traced = hashlib.sha256(jax.jit(all_it_does).lower(shapes, self.dense).as_text().encode())
        for values in jax.tree.leaves(self.dense):
            traced.update(np.round(values, 4).tobytes())  # Devices differ in the last bits.
        try:
            source = inspect.getsource(self.function)
        except (OSError, TypeError):  # Typed at a prompt, or not a plain function.
            source = getattr(self.function, "__qualname__", type(self.function).__qualname__)
        return {
            "objective source": hashlib.sha256(source.encode()).hexdigest(),
            f"objective as traced by JAX {jax.__version__}": traced.hexdigest(),
        }


def needs(function: Callable[..., Any], offered: Collection[str]) -> tuple[str, ...]:
    """The offered arguments that `function` names. Any others must have defaults."""
    parameters = inspect.signature(function).parameters
    for name, parameter in parameters.items():
        if name not in offered and parameter.default is parameter.empty:
            raise VecgramError(
                f"The objective asks for {name!r}, which is not offered with these settings. It "
                f"may name: {', '.join(offered)}.{did_you_mean(name, offered)}"
            )
    return tuple(name for name in parameters if name in offered)


def trace(
    function: Callable[..., Any], shapes: Mapping[str, Any], settings: Any, seed: int
) -> Objective:
    """Traces `function` on those of the offered arguments that it names."""
    import jax.extend.core

    names = needs(function, [*shapes, "params"])
    if ("params" in names) != hasattr(function, "own_params"):
        raise VecgramError("An objective's `params` argument and @vecgram.with_params go together.")
    try:
        dense: Any = ()
        if "params" in names:
            init, optimizer = function.own_params  # type: ignore[attr-defined]
            params = init(jax.random.key(seed), settings)
            dense = jax.device_get((params, optimizer.init(params)))
        arguments = {name: dense[0] if name == "params" else shapes[name] for name in names}
        with jax.disable_jit():  # Inlines library functions, so that their products can be seen.
            jaxpr = jax.make_jaxpr(lambda named: function(**named))(arguments)
    except Exception as error:
        raise VecgramError(f"The objective failed: {user_code.blame(error, function)}") from error
    if [(x.shape, x.dtype.kind) for x in jaxpr.out_avals] != [((), "f")]:
        found = ", ".join(x.str_short() for x in jaxpr.out_avals) or "nothing"
        raise VecgramError(f"The objective must return one real number, but returns {found}.")
    return Objective(function, names, jaxpr, dense)
