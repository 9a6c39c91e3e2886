"""What the parts of a round cost, and the scaling that follows. Run, it is one of two processes."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import timeit
from collections.abc import Callable
from typing import Any, NamedTuple
from unittest import mock

import jax
import numpy as np

import vecgram
from vecgram import flags
from vecgram.training import cluster, loop
from vecgram.training.settings import HostSettings

from .harness import ROOT

NETWORK = 10e9 / 8  # Bytes a second.


class Costs(NamedTuple):
    """Of one round, in seconds."""

    examples: float
    preparing: float  # By all the threads that do it.
    steps: float  # On one device.
    merge: float  # Of two replicas in one process.
    merge_apart: float  # Of two replicas in two processes, on CPUs.
    bytes: int  # Of the parameters.


def task_of(command: str, **given: Any) -> loop.Task:
    """What the command would give the loop."""
    with mock.patch.object(loop, "train", side_effect=InterruptedError) as train:
        with contextlib.suppress(InterruptedError):
            getattr(vecgram, command)(progress=False, **given)
        return train.call_args.args[0]


def _least(action: Callable[[], Any]) -> float:
    return min(timeit.repeat(action, number=1, repeat=6))  # The first may compile.


def _round_seconds(task: loop.Task, train: bool) -> float:
    """Without steps, all that is left of a round is its merge."""
    first = task.batches(0, 0)
    state, batch = task.engine.start(task.init()), task.engine.place(first.batch)

    def advance() -> None:
        nonlocal state
        state, _ = task.engine.advance(state, batch, first.steps * train)

    return _least(advance)


def _merge_apart(command: str, given: dict[str, Any]) -> float:
    with socket.create_server(("127.0.0.1", 0)) as free:
        where = f"--coordinator=127.0.0.1:{free.getsockname()[1]}", "--processes=2"
    arguments = sys.executable, "-m", __name__, command, json.dumps(given, default=str), *where
    env = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "1"}
    options: Any = {"env": env, "cwd": ROOT, "stdout": subprocess.PIPE}
    with subprocess.Popen([*arguments, "--process=1"], **options):
        first = subprocess.run([*arguments, "--process=0"], check=True, **options)
    return float(first.stdout.split()[-1])


def costs(command: str, **given: Any) -> Costs:
    alone = task_of(command, replicas=1, **given)
    preparing = _least(lambda: jax.block_until_ready(alone.engine.place(alone.batches(0, 0).batch)))
    return Costs(
        alone.examples / alone.rounds,
        preparing / loop.preparing_threads(),
        _round_seconds(alone, train=True),
        _round_seconds(task_of(command, replicas=2, **given), train=False),
        _merge_apart(command, given),
        sum(x.nbytes for x in jax.tree.leaves(alone.init())),
    )


def speed_up(c: Costs, devices: int, apart: bool, longer: bool) -> float:
    """Over one device. `apart`: each on its own host. `longer`: rounds grow with the devices.

    A ring sends 2(D − 1)/D of the parameters over each link. Every host prepares the whole round.
    """
    merge = c.merge_apart + c.bytes / NETWORK if apart else c.merge
    length = devices if longer else 1
    training = length * c.steps / devices + merge * 2 * (devices - 1) / devices
    return length * max(c.steps, c.preparing) / max(training, length * c.preparing)


def bytes_per_word(command: str, replicas: int, words: int = 200_000) -> float:
    """On each device, by the compiler's account of a short round, at 100 dimensions."""
    line = [str(i) for i in range(words)]
    step = {"tokens_per_step" if command == "word2vec" else "cells_per_step": 128}
    given = {"min_count": 1, "dim": 100, "window": 1, "merge_every": 4096, **step}
    task = task_of(command, corpus=[line], replicas=replicas, **given)
    engine: Any = task.engine
    state, batch = engine.start(task.init()), engine.place(task.batches(0, 0).batch)
    used = engine.round.lower(state, batch, np.int32(1), engine.constants).compile()
    m = used.memory_analysis()
    outputs = m.output_size_in_bytes - m.alias_size_in_bytes
    return (m.argument_size_in_bytes + outputs + m.temp_size_in_bytes) / words


if __name__ == "__main__":
    with cluster.joined(flags.parse(HostSettings, sys.argv[3:]), "benchmark"):
        print(_round_seconds(task_of(sys.argv[1], replicas=2, **json.loads(sys.argv[2])), False))
