"""The devices that hold the replicas, in one process or several, and what moves among them."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from jaxtyping import Array

from vecgram.errors import VecgramError, log
from vecgram.training import compiler, hosts

AXIS = "replica"
_PIECE = 1 << 20  # Bytes that `from_first` sends at a time.


@functools.cache
def mesh_for(count: int) -> Mesh:
    """As many devices as can share `count` replicas evenly, and as many in each process."""
    processes = compiler.devices_by_process()
    if count % len(processes):
        raise VecgramError(
            f"The run has --replicas={count}, which {len(processes)} processes cannot share evenly."
        )
    each = max(n for n in range(1, len(processes[0]) + 1) if count // len(processes) % n == 0)
    if each * len(processes) == 1 < count:
        log.info(f"{count} replicas take turns on one device; see docs/runs.md.")
    return Mesh(np.array([devices[:each] for devices in processes]).ravel(), (AXIS,))


def put(tree: Any, mesh: Mesh, spec: P) -> Any:
    """Moves this process's part of each whole array. Unlike `device_put`, it waits for no other."""
    sharding = NamedSharding(mesh, spec)

    def one(values: Any) -> Array:
        if isinstance(values, jax.Array) and values.sharding == sharding:
            return values
        values = np.asarray(values)
        places = sharding.addressable_devices_indices_map(values.shape).items()
        # A CPU device that shared NumPy's buffer could not update it in place.
        parts = [jax.device_put(values[at], device, may_alias=False) for device, at in places]
        return jax.make_array_from_single_device_arrays(values.shape, sharding, parts)

    return jax.tree.map(one, tree)


def fetch(values: Array) -> np.ndarray:
    """The whole array on the host. All processes must ask for it."""
    if not values.size:
        return np.zeros(values.shape, values.dtype)
    if not (values.is_fully_addressable or values.is_fully_replicated):
        values = _replicating(values.sharding.mesh)(values)  # type: ignore[attr-defined]
    return np.asarray(values)


@functools.cache
def _replicating(mesh: Mesh) -> Any:
    return jax.jit(lambda x: x, out_shardings=NamedSharding(mesh, P()))


def from_first(tree: Any, mesh: Mesh) -> Any:
    """Process 0's arrays, bit for bit. The others give a tree of the same shapes."""
    largest = jax.jit(lambda x: x.max(0), out_shardings=NamedSharding(mesh, P()))

    def send(piece: np.ndarray) -> np.ndarray:
        words = np.pad(piece * hosts.first(), (0, _PIECE - len(piece))).view(np.uint32)
        offers = put(np.broadcast_to(words, (mesh.size, len(words))), mesh, P(AXIS))
        return np.asarray(largest(offers)).view(np.uint8)[: len(piece)]

    def one(values: Any) -> np.ndarray:
        values = np.array(values, order="C")
        data = values.reshape(-1).view(np.uint8)
        for start in range(0, len(data), _PIECE):
            data[start : start + _PIECE] = send(data[start : start + _PIECE])
        return values

    return jax.tree.map(one, tree)


def _sum_in_order(values: Array) -> Array:
    """Each device adds up one stretch of all replicas' values, from the first to the last."""
    devices, flat = lax.axis_size(AXIS), values.reshape(len(values), -1)
    padded = jnp.pad(flat, ((0, 0), (0, -flat.shape[1] % devices)))
    stretches = lax.optimization_barrier(lax.all_to_all(padded, AXIS, 1, 0, tiled=True))
    total = lax.all_gather(functools.reduce(jnp.add, stretches), AXIS, tiled=True)
    return total[: flat.shape[1]].reshape(values.shape[1:])


def summed(tree: Any) -> Any:
    """Within `shard_map`, the sums over all replicas of arrays of [this device's replicas, ...].

    On a CPU the bits do not depend on how the replicas are spread. The order of `psum` does,
    which matters from three terms on.
    """
    if compiler.on_cpu() and len(jax.tree.leaves(tree)[0]) * lax.axis_size(AXIS) > 2:
        return jax.tree.map(lambda x: _sum_in_order(x) if x.size else x[0], tree)
    return lax.psum(jax.tree.map(lambda x: x.sum(0), tree), AXIS)
