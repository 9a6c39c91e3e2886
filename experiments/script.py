"""Makes a command of a settings class and a function: absl flags in, short errors out."""

import contextlib
import dataclasses
import gc
import logging
import os
import pathlib
import signal
import sys
import textwrap
from collections.abc import Callable
from typing import Any

from absl import flags

from vecgram import files
from vecgram.errors import VecgramError, did_you_mean, log
from vecgram.settings import REQUIRED, specs

_DEFINE: dict[type, Any] = {
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    tuple: flags.DEFINE_multi_string,
}


def _help(settings: Any, about: str) -> str:
    """The command's own flags first, then those that it shares with others."""
    lines, described = [f"usage: {sys.argv[0]} --flag=value ...", "", about], specs(settings)
    defaults = {field.name: field.default for field in dataclasses.fields(settings)}
    own = [name for name in defaults if defaults[name] is REQUIRED or name == "workdir"]
    own += [name for base in settings.__mro__ for name in vars(base).get("__annotations__", ())]
    lines.append("")
    for name in dict.fromkeys(own):
        spec, default = described[name], defaults[name]
        shown = "" if default is REQUIRED or default in (None, ()) else f"={str(default).lower()}"
        text = spec.help + (f" One of: {', '.join(spec.choices)}." if spec.choices else "")
        lines.append(f"  --{name}{shown}{' (required)' if default is REQUIRED else ''}")
        lines.append(textwrap.indent(textwrap.fill(text, 90), " " * 6))
    lines.append("  --flagfile\n      Read flags from this file, one a line. Later flags win.")
    lines.append("\nTurn a switch on with --NAME, and off with --noNAME or --NAME=false.")
    return "\n".join(lines)


def parse(settings: Any, arguments: list[str]) -> Any:
    """The settings that `arguments` give. The flags live in a registry of their own."""
    registry = flags.FlagValues()
    for name, spec in specs(settings).items():
        define = _DEFINE.get(spec.kind, flags.DEFINE_string)
        define(name, None, spec.help, flag_values=registry, module_name="vecgram")
    try:
        stray = registry(["vecgram", *arguments])[1:]
    except flags.UnrecognizedFlagError as error:
        hint = did_you_mean(error.flagname, registry) or " See --help."
        raise VecgramError(f"Unknown flag --{error.flagname}.{hint}") from None
    except flags.Error as error:
        raise VecgramError(str(error)) from None
    if stray:
        raise VecgramError(
            f"Unexpected argument {stray[0]!r}. Write --name=value, and put a glob in quotes."
        )
    given = {
        name: value for name, value in registry.flag_values_dict().items() if value is not None
    }
    needed = {f.name: None for f in dataclasses.fields(settings) if f.default is REQUIRED}
    return settings(**needed | given)


def need_workdir(s: Any) -> None:
    if s.workdir is None:
        raise VecgramError("--workdir is required: the folder for the results.")


def keep_compiled() -> None:
    """Has JAX keep its compiled programs in the cache folder, unless the user has set that up."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        with contextlib.suppress(OSError):  # Without a cache it is only slower.
            os.environ["JAX_COMPILATION_CACHE_DIR"] = str(files.cache_folder("compiled"))
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
            os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(1 << 28))


def make_vectors(command: Callable[..., Any], s: Any) -> None:
    """Runs a command that writes word vectors into its run's folder."""
    need_workdir(s)
    words, dimensions = command(**vars(s)).matrix.shape
    path = pathlib.Path(
        s.workdir, "vectors.npz" if getattr(s, "explicit", False) else "vectors.bin"
    )
    print(f"Wrote {words:,} vectors of {dimensions:,} dimensions to {path}")


def _describe(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


def run(settings: Any, main: Callable[[Any], None]) -> None:
    """Runs `main` on the command line's settings."""
    if {"-h", "--help", "--helpfull", "--helpshort"} & set(sys.argv):
        print(_help(settings, sys.modules[main.__module__].__doc__ or ""))
        return
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    gc.set_threshold(100_000)  # Imports and vocabularies make many objects, and no garbage.
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    # As an exception, so that partial files are removed on the way out.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        main(parse(settings, sys.argv[1:]))
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.stdout.flush()
        # A thread that is still inside XLA would abort Python's own exit.
        os._exit(128 + signal.SIGINT)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except (VecgramError, OSError, MemoryError) as error:
        sys.exit(f"error: {_describe(error)}")
