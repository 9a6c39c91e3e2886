"""Makes a command of a function that trains on the loop."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from vecgram.settings import command

P = ParamSpec("P")
S = TypeVar("S")
R = TypeVar("R")


def training_command(settings: Callable[P, S]) -> Callable[[Callable[[S], R]], Callable[P, R]]:
    """Like `settings.command`, but with `--coordinator` it runs as one of several processes."""

    def decorate(run: Callable[[S], R]) -> Callable[P, R]:
        @functools.wraps(run)
        def on_hosts(s: Any) -> R:
            if s.coordinator is None:
                return run(s)
            from vecgram.training import cluster, hosts  # Some models of a command need no JAX.

            with cluster.joined(s, run.__name__):
                quiet = {} if hosts.first() else {"progress": False, "tensorboard": False}
                return run(dataclasses.replace(s, **quiet))

        return command(settings)(on_hosts)

    return decorate
