"""Runs a command in its own process on this machine, and measures it."""

import contextlib
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import psutil

from vecgram.errors import VecgramError

from .stages import as_arguments


class Finished(NamedTuple):
    seconds: float
    private_bytes: int  # The peak of resident memory that no file backs, sampled at 10 Hz.
    output: str


def command_line(command: str, flags: Mapping[str, Any]) -> list[str]:
    """The arguments that start a vecgram command. No shell sees them, so none need quoting."""
    return [sys.executable, "-m", "vecgram.experiments.cli", command, *as_arguments([flags])]


def private_bytes(pid: int) -> int:
    """A process's resident memory that no file backs; 0 once it has ended."""
    with contextlib.suppress(psutil.Error):
        memory = psutil.Process(pid).memory_info()
        return memory.rss - getattr(memory, "shared", 0)
    return 0


def run(arguments: Sequence[str], env: Mapping[str, str] | None = None, **options: Any) -> Finished:
    """Waits for a process, and raises its output as an error if it fails. `options` go to Popen."""
    peak, ended = 0, threading.Event()

    def watch(pid: int) -> None:
        nonlocal peak
        while not ended.wait(0.1):
            peak = max(peak, private_bytes(pid))

    with tempfile.TemporaryFile("w+", errors="replace") as log:
        options = {"stdout": log, "stderr": log} | options
        start = time.perf_counter()
        with subprocess.Popen(arguments, env=env, **options) as process:
            threading.Thread(target=watch, args=(process.pid,), daemon=True).start()
        seconds = time.perf_counter() - start
        ended.set()
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise VecgramError(f"{' '.join(arguments)} failed:\n{output[-2000:]}")
    return Finished(seconds, peak, output)
