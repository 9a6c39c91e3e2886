"""Devices, and the compiler settings that the fast paths rely on."""

import contextlib
import dataclasses
import os
import types
from collections.abc import Callable
from typing import Any

import jax

from vecgram.threads import cores

# These change the speed, and at most the order of a sum.
_CPU_OPTIONS = {
    # Otherwise a table that is gathered from twice is copied whole at every step.
    "xla_cpu_copy_insertion_use_region_analysis": True,
    # The first splits a dot product into slow windows; the second removes optimization_barrier
    # before fusion, so that a gather is repeated for each element that reads it; the third hands
    # half of each operation to another thread, whose core is busy with a replica of its own;
    # the fourth crashes on a tiny loop that has a barrier.
    "xla_disable_hlo_passes": (
        "tree_reduction_rewriter,cse_barrier_expander,cpu-parallel-task-assigner,"
        "small-while-loop-hoisting"
    ),
    # Leave multiply-and-sum to XLA's own loops: the library would write out the products first.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
    # Each replica has one core.
    "xla_cpu_multi_thread_eigen": False,
}
_MAX_CPU_REPLICAS = 8


def use_all_cores() -> None:
    """Asks JAX for a CPU device per core, unless it has started or the user has chosen."""
    chosen = "xla_force_host_platform_device_count" in os.environ.get("XLA_FLAGS", "")
    if not chosen and jax.config.jax_num_cpu_devices < 0:  # type: ignore[attr-defined]
        with contextlib.suppress(RuntimeError):
            jax.config.update("jax_num_cpu_devices", cores())


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def devices_by_process() -> list[list[Any]]:
    """As many of each process's as the one with the fewest has."""
    found = [jax.local_devices(i) for i in range(jax.process_count())]
    return [devices[: min(map(len, found))] for devices in found]


def default_replicas(much_data: bool = True) -> int:
    """One for each device or core; with little data, one for each process."""
    each = len(devices_by_process()[0])
    if on_cpu():  # Alone, by cores, so that a run is the same however JAX was started.
        each = min(each if jax.process_count() > 1 else cores(), _MAX_CPU_REPLICAS)
    return jax.process_count() * (each if much_data else 1)


def jit(function: Callable[..., Any], **options: Any) -> Any:
    return jax.jit(function, compiler_options=_CPU_OPTIONS if on_cpu() else None, **options)


@dataclasses.dataclass(frozen=True)
class Program:
    """A function with its first arguments bound. Runs with equal ones share a compilation."""

    function: Callable[..., Any]
    settings: tuple[tuple[str, Any], ...]
    bound: tuple[Any, ...]

    def __call__(self, *arguments: Any) -> Any:
        return self.function(types.SimpleNamespace(**dict(self.settings)), *self.bound, *arguments)


def program(function: Callable[..., Any], s: Any, names: str, *bound: Any) -> Program:
    """`function(s, *bound, ...)`, which sees only the settings in `names`."""
    return Program(function, tuple((name, getattr(s, name)) for name in names.split()), bound)


def devices() -> str:
    where = f" in {jax.process_count()} processes" * (jax.process_count() > 1)
    return f"{jax.device_count()} × {jax.devices()[0].device_kind}{where}"
