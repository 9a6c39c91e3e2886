"""Rounds of local SGD: each device trains its own copy of the model, then the changes merge.

Unlike threads that share tables without locks, this gives the same bits on every run.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import PartitionSpec as P
from jaxtyping import Array, Float

from vecgram.training import compiler
from vecgram.training.mesh import AXIS, mesh_for, put, summed

_CPU_MERGE_FLOATS = 1 << 17  # Merged at a time, so that the intermediate values stay in cache.


class Params(NamedTuple):
    tables: dict[str, Any]  # [rows, d] each, trained a few rows at a time.
    dense: Any  # Any tree: an objective's own parameters, and its optimiser's state.


class State(NamedTuple):
    merged: Params | None  # As of the last merge; a single replica needs no such copy.
    local: Params  # With a leading axis of replicas. Between rounds, each equals `merged`.


# (params, one step's batch, constants) -> (params, [summed loss, the weight that it sums])
Step = Callable[[Params, Any, Any], tuple[Params, Array]]


def merge_changes(changes: Float[Array, "replicas rows d"], replicas: int) -> Array:
    """Per row, s·Σ_r Δ_r with s = Σ_r |Δ_r|² / |Σ_r Δ_r|², held between 1/replicas and 1.

    Orthogonal changes, as of a rare word seen in different contexts, add up. Equal ones, as of a
    frequent word that every replica moved to the same place, count once. The aim is that of
    Adasum (Maleki et al. 2021), in a form for any number of replicas.
    """
    squares = lax.optimization_barrier(jnp.square(changes).sum(-1, keepdims=True))
    total, squares = summed((changes, squares))
    share = squares / (jnp.square(total).sum(-1, keepdims=True) + 1e-30)
    return total * lax.optimization_barrier(jnp.clip(share, 1 / replicas, 1))


def _magnitude(values: Array) -> Array:
    """The longest row's squared norm, or infinity if anything is not finite."""
    squares = jnp.square(values).sum(-1)
    return jnp.where(jnp.isnan(squares), jnp.inf, squares).max(initial=0)


def _merge_table(merged: Array, local: Array, replicas: int) -> tuple[Array, Array, Array]:
    """Both tables after the merge, and their magnitude."""
    count, width = merged.shape
    size = min(count, max(1, _CPU_MERGE_FLOATS // width)) if compiler.on_cpu() else count

    def merge_slice(i: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        merged, local, largest = carry
        start = jnp.minimum(i * size, count - size)  # Rows met twice have no change left.
        old = lax.optimization_barrier(lax.dynamic_slice_in_dim(merged, start, size))
        changes = lax.dynamic_slice_in_dim(local, start, size, 1) - old
        new = lax.optimization_barrier(old + merge_changes(changes, replicas))
        return (
            lax.dynamic_update_slice_in_dim(merged, new, start, 0),
            lax.dynamic_update_slice_in_dim(local, jnp.broadcast_to(new, changes.shape), start, 1),
            jnp.maximum(largest, _magnitude(new)),
        )

    return lax.fori_loop(0, -(-count // size), merge_slice, (merged, local, jnp.float32(0)))


def _merge(merged: Params, local: Params, replicas: int) -> tuple[State, list[Array]]:
    def average(values: Array) -> Array:
        if not jnp.issubdtype(values.dtype, jnp.inexact):
            return values[0]  # Step counts agree.
        return summed(values) / replicas

    results = {k: _merge_table(merged.tables[k], local.tables[k], replicas) for k in merged.tables}
    dense = jax.tree.map(average, local.dense)
    copies = jax.tree.map(lambda new, old: jnp.broadcast_to(new, old.shape), dense, local.dense)
    state = State(
        Params({name: result[0] for name, result in results.items()}, dense),
        Params({name: result[1] for name, result in results.items()}, copies),
    )
    return state, [result[2] for result in results.values()]


def each(function: Callable[[Any], Any], replicas: Any) -> Any:
    """Maps `function` over one device's replicas, in turn."""
    if len(jax.tree.leaves(replicas)[0]) > 1:
        return lax.map(function, replicas)
    # A map of length one would copy the tables.
    return jax.tree.map(lambda x: x[None], function(jax.tree.map(lambda x: x[0], replicas)))


def _round(
    step: Step, count: int, state: State, batch: Any, steps: Array, constants: Any
) -> tuple[State, tuple[Array, Array]]:
    def train(replica: tuple[Params, Any]) -> tuple[Params, Array]:
        def one_step(i: Array, carry: tuple[Params, Array]) -> tuple[Params, Array]:
            params, sums = step(carry[0], jax.tree.map(lambda x: x[i], replica[1]), constants)
            return params, carry[1].at[i].set(sums)

        sums = jnp.zeros((len(jax.tree.leaves(batch)[0]), 2))  # Added up later, in float64.
        return lax.fori_loop(0, steps, one_step, (replica[0], sums))

    local, sums = each(train, (state.local, jax.tree.map(lambda x: x.swapaxes(0, 1), batch)))
    if state.merged:
        state, magnitudes = _merge(state.merged, local, count)
    else:
        state, magnitudes = State(None, local), list(map(_magnitude, local.tables.values()))
    finite = jnp.array([jnp.isfinite(x).all() for x in jax.tree.leaves(state.local.dense)])
    largest = jnp.where(finite.all(), jnp.sqrt(jnp.stack(magnitudes).max()), jnp.inf)
    return state, (summed(sums), largest)


def _compiled(step: Step, count: int) -> Any:
    state = State(P(), P(AXIS))  # type: ignore[arg-type]
    sharded = jax.shard_map(
        functools.partial(_round, step, count),
        mesh=mesh_for(count),
        in_specs=(state, P(None, AXIS), P(), P()),
        out_specs=(state, P()),
        check_vma=False,
    )
    return compiler.jit(sharded, donate_argnums=0)


_shared = functools.lru_cache(8)(_compiled)


class Replicas:
    """Runs `step` on `count` replicas. With fewer devices they take turns, to the same result."""

    def __init__(self, step: Step, constants: Any, count: int):
        self.count, self.mesh = count, mesh_for(count)
        self.constants = put(constants, self.mesh, P())
        self.round = (_shared if isinstance(step, compiler.Program) else _compiled)(step, count)

    def start(self, params: Params) -> State:
        """Puts parameters on the devices."""

        def copies(values: Any) -> Array:
            return put(np.broadcast_to(values, (self.count, *np.shape(values))), self.mesh, P(AXIS))

        merged = put(params, self.mesh, P()) if self.count > 1 else None
        return State(merged, jax.tree.map(copies, params))

    def params(self, state: State) -> Params:
        """The parameters on the host. On a CPU they are views: drop them before the next round."""
        return jax.tree.map(lambda x: np.asarray(x.addressable_data(0))[0], state.local)

    def place(self, batch: Any) -> Any:
        """Puts a round's batch on the devices: of each replica's part, only on its own."""
        return put(batch, self.mesh, P(None, AXIS))

    def advance(self, state: State, batch: Any, steps: int) -> tuple[State, np.ndarray]:
        """One round on a batch of [steps or more, replicas, ...] arrays. Consumes `state`.

        Also returns the summed loss, its weight, and the norm of the longest row.
        """
        try:
            state, (sums, largest) = self.round(state, batch, np.int32(steps), self.constants)
            return state, np.append(np.asarray(sums).sum(0, np.float64), largest)
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" in str(error):
                raise MemoryError("Try a smaller model or --tokens_per_step.") from error
            raise
