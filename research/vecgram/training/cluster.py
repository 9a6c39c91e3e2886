"""Joins a run's processes by `jax.distributed`, and ends them all when one of them fails."""

import contextlib
import json
import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any, NoReturn

import jax
from jax._src import distributed, xla_bridge
from jax._src.lib import _jax

from vecgram.errors import VecgramError, log
from vecgram.training import compiler, hosts, run_folder
from vecgram.training.settings import HostSettings

_JOIN_SECONDS = 300
_SILENCE_SECONDS = 30
_VERSIONS = ("jax_version", "jaxlib_version", "numpy_version")  # They decide the numbers.
_LOST = "Lost contact with another process. The same commands resume from the last checkpoint."


def _place(s: HostSettings) -> tuple[int, int, str]:
    """This process's number, their count, and JAX's way to detect which GPUs are its own.

    JAX is never left to try all its ways, since one of them asks a cloud's metadata server.
    """
    if s.process is not None and s.processes is not None:
        return s.process, s.processes, "deactivate"
    if "SLURM_STEP_NODELIST" not in os.environ:
        raise VecgramError("--coordinator needs --processes and --process, except under srun.")
    return int(os.environ["SLURM_PROCID"]), int(os.environ["SLURM_NTASKS"]), "slurm"


def _own_address(s: HostSettings, index: int) -> str:
    """The coordinator's address in process 0; elsewhere, that of the interface that leads to it."""
    try:
        family, *_, address = socket.getaddrinfo(*s.address(), type=socket.SOCK_STREAM)[0]
        if index == 0:  # gRPC would share a port that is in use, or crash.
            socket.create_server(address, family=family).close()
            return str(address[0])
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.connect(address)  # It only looks up the route: nothing is sent.
            return probe.getsockname()[0]
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", "That is no host's name")).partition(" (")[0]
        verb = "reach" if index else "listen on"
        raise VecgramError(f"Cannot {verb} --coordinator={s.coordinator}: {cause}.") from None


def _exit(message: str, status: int = 1) -> NoReturn:
    """Ends the process wherever its threads are waiting. A run's folder survives that."""
    print(f"error: {message}", file=sys.stderr, flush=True)
    os._exit(status)


def _connect(s: HostSettings, index: int, count: int, detection: str, own: str) -> None:
    late = f"Not all {count} processes came to {s.coordinator} within {_JOIN_SECONDS} seconds."
    silence, errors = s.silence_seconds or _SILENCE_SECONDS, []

    def initialize() -> None:
        try:
            jax.distributed.initialize(
                s.coordinator,
                count,
                index,
                cluster_detection_method=detection,
                coordinator_bind_address=f"{f'[{own}]' if ':' in own else own}:{s.address()[1]}",
                initialization_timeout=2 * _JOIN_SECONDS,  # At its own limit JAX aborts.
                heartbeat_timeout_seconds=silence,
                shutdown_timeout_seconds=max(silence, _SILENCE_SECONDS),
            )
        except Exception as error:
            errors.append(error)

    jax.config.update("jax_enable_preemption_service", False)  # It would swallow SIGTERM.
    thread = threading.Thread(target=initialize, daemon=True)  # So that signals are handled.
    thread.start()
    try:
        thread.join(_JOIN_SECONDS)
    except SystemExit as stop:  # JAX's exit handler would wait for the others.
        _exit("Stopped before all processes had come.", _status(stop))
    if errors or thread.is_alive():
        _exit(str(errors[0]) if errors else late)


def _bind_collectives(own: str) -> None:
    """Gloo, which links CPU devices, would listen wherever the host's name points."""

    def client() -> Any:
        gloo = _jax.make_gloo_tcp_collectives(hosts.group.store, hostname=own)
        return xla_bridge.make_cpu_client(gloo)

    xla_bridge.register_backend_factory("cpu", client, priority=0, fail_quietly=False)


def _status(error: BaseException) -> int:
    if isinstance(error, SystemExit) and isinstance(error.code, int):
        return error.code
    return 130 if isinstance(error, KeyboardInterrupt) else 1


def _notice(error: BaseException) -> str:
    """What the others are to say, and their exit status."""
    cause = (
        str(error).partition("\n")[0] if isinstance(error, Exception) else "it was told to stop."
    )
    message = f"Process {hosts.group.index} ended the run: {cause or type(error).__name__}"
    return json.dumps([message, _status(error)])


def _watch(ending: threading.Lock) -> None:
    """Ends this process when another fails. The main thread may be waiting for it inside XLA."""
    with contextlib.suppress(RuntimeError):  # The coordinator is gone, and JAX deals with that.
        while not ending.locked():
            notices = hosts.group.store.key_value_dir_get("failed")
            time.sleep(0.5)  # Also lets the main thread meet an error that is common to all.
            if notices and ending.acquire(blocking=False):
                jax.distributed.shutdown()
                _exit(*json.loads(notices[0][1]))


@contextlib.contextmanager
def _failing_together() -> Iterator[None]:
    ending = threading.Lock()  # Held for good by the thread that takes this process out.
    watcher = threading.Thread(target=_watch, args=(ending,), daemon=True)
    watcher.start()
    try:
        yield
    except BaseException as error:
        ending.acquire()
        if isinstance(error, RuntimeError | ValueError) and "Gloo" in str(error):
            _exit(_LOST)
        hosts.group.store.key_value_set(f"failed/{hosts.group.index}", _notice(error))
        raise
    else:
        ending.acquire()
    finally:
        watcher.join()
        jax.distributed.shutdown()  # It waits for all, so that none finds the coordinator gone.


@contextlib.contextmanager
def joined(s: HostSettings, command: str) -> Iterator[None]:
    """Within it, JAX has the devices of all processes. All but the first exit at its end."""
    index, count, detection = _place(s)
    if xla_bridge.backends_are_initialized():
        raise VecgramError("--coordinator must be given before this process has used JAX.")
    own = _own_address(s, index)
    compiler.use_all_cores()
    if index:
        log.setLevel(logging.ERROR)
    log.info(f"Waiting for {count} processes at {s.coordinator}.")
    _connect(s, index, count, detection, own)
    store = distributed.global_state.client
    hosts.group = hosts.Group(index, count, store)
    with _failing_together():
        if index == 0:
            store.key_value_set("processes", str(count))  # type: ignore[union-attr]
        elif (expected := hosts.awaited("processes")) != count:
            raise VecgramError(f"--processes is {count} here, and {expected} in process 0.")
        versions = {k: v for k, v in run_folder.environment("").items() if k in _VERSIONS}
        hosts.check_same(
            {"the command": command, **versions}, {"code of vecgram": run_folder.source_hash()}
        )
        _bind_collectives(own)
        hosts.check_same({"the kind of device": jax.default_backend()}, {})
        if compiler.on_cpu():  # In JAX 0.12 a cached program sends in any order, and Gloo hangs.
            jax.config.update("jax_enable_compilation_cache", False)
        with contextlib.suppress(hosts.Dismissed):
            yield
        hosts.gather(None)  # The others wait for the outputs, so that their status is the run's.
    hosts.group = hosts.Group()
    if index:
        sys.exit(0)
