"""Shares this machine's cores and GPUs out among the runs of a sweep."""

import importlib.util
import os
import shutil
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

import psutil

from vecgram import threads
from vecgram.errors import VecgramError

_RUN_BYTES = 2 << 30  # What a run is taken to need, for the default number at a time.
_THREADS = ("VECGRAM_CORES", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Slot(NamedTuple):
    cpus: list[int]  # Those that it is held to, or none if it may use any.
    env: dict[str, str]


def _may_use(plugin: str) -> bool:
    return os.environ.get("JAX_PLATFORMS") != "cpu" and bool(importlib.util.find_spec(plugin))


def visible_gpus() -> list[str]:
    """The NVIDIA GPUs that JAX would use. Asking JAX itself would take their memory."""
    if not (_may_use("jax_plugins") and shutil.which("nvidia-smi")):
        return []
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in listed.replace(",", " ").split() if name != "-1"]
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    found = subprocess.run(query, capture_output=True, text=True)
    return [] if found.returncode else found.stdout.split()


def default_cores(gpus: int, slurm: bool) -> int:
    """It takes several to keep up with an accelerator."""
    if slurm:
        return max(1, 8 * gpus)
    if gpus:
        return max(1, threads.cores() * gpus // max(gpus, len(visible_gpus())))
    return threads.cores() if _may_use("libtpu") else 1


def environment(cores: int, gpus: int) -> dict[str, str]:
    cpu_only = {} if gpus or _may_use("libtpu") else {"JAX_PLATFORMS": "cpu"}
    return dict.fromkeys(_THREADS, str(cores)) | cpu_only


def _part(things: Sequence[int], i: int, count: int) -> list[int]:
    return list(things[i * len(things) // count : (i + 1) * len(things) // count])


def slots(cores: int, gpus: int, jobs: int | None, runs: int) -> list[Slot]:
    """One for each run at a time. Cores are dealt out whole, unless there are too few."""
    cards, room = visible_gpus(), threads.cores() // cores
    if gpus > len(cards):
        raise VecgramError(f"Each run needs --gpus={gpus}, and JAX has {len(cards)} here.")
    shares = len(cards) // gpus if gpus else 0
    if not gpus and _may_use("libtpu"):
        room = 1  # Only one process can hold a TPU.
    fitting = min(shares or room, psutil.virtual_memory().available // _RUN_BYTES)
    count = max(1, min(runs, jobs or fitting))
    cpus = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []

    def slot(i: int) -> Slot:
        env = environment(cores, gpus)
        if gpus:
            env["CUDA_VISIBLE_DEVICES"] = ",".join(cards[i % shares * gpus :][:gpus])
        if count > shares > 0:  # Else the first run on a GPU takes most of its memory.
            env["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        return Slot(_part(cpus, i, count) if count * cores <= len(cpus) else [], env)

    return list(map(slot, range(count)))
