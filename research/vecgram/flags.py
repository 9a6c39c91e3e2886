"""From command-line arguments to settings, through absl."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from absl import flags

from vecgram.errors import VecgramError, did_you_mean
from vecgram.settings import REQUIRED, Spec, specs

_DEFINE: dict[type, Any] = {
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    tuple: flags.DEFINE_multi_string,
}


def _expanded(arguments: Sequence[str]) -> Iterator[list[str]]:
    """Each argument alone, or for a flagfile, its lines."""
    rest = iter(arguments)
    for argument in rest:
        if argument == "--flagfile":
            argument += f"={next(rest, '')}"
        if not argument.startswith("--flagfile="):
            yield [argument]
            continue
        try:
            lines = flags.FlagValues().read_flags_from_files([argument])
        except UnicodeError:
            raise VecgramError(f"{argument} is not UTF-8 text.") from None
        except flags.Error as error:
            raise VecgramError(str(error)) from None
        unmarked = (line.removeprefix("\ufeff") for line in lines)  # absl keeps a byte-order mark.
        yield [line for line in unmarked if line and not line.startswith("#")]


def given(known: Mapping[str, Spec], arguments: Sequence[str], advice: str = "") -> dict[str, Any]:
    """The values that `arguments` set. The flags live in a registry of their own."""
    registry = flags.FlagValues()
    for name, spec in known.items():
        define = _DEFINE.get(spec.kind, flags.DEFINE_string)
        define(name, None, spec.help, flag_values=registry, module_name="vecgram")
    try:
        stray = registry(["vecgram", *itertools.chain(*_expanded(arguments))])[1:]
    except flags.UnrecognizedFlagError as error:
        hint = did_you_mean(error.flagname, registry) or " See --help."
        raise VecgramError(f"Unknown flag --{error.flagname}.{hint}{advice}") from None
    except flags.Error as error:
        raise VecgramError(str(error)) from None
    if stray:
        raise VecgramError(
            f"Unexpected argument {stray[0]!r}. Write --name=value, and put a glob in quotes."
        )
    return {name: value for name, value in registry.flag_values_dict().items() if value is not None}


def build(settings: Any, values: Mapping[str, Any]) -> Any:
    """`settings(**values)`, where a missing value is named as a flag."""
    needed = {f.name: None for f in dataclasses.fields(settings) if f.default is REQUIRED}
    return settings(**needed | dict(values))


def _cut(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """What comes before the first `--`, and what after it."""
    end = [*arguments, "--"].index("--")
    return list(arguments[:end]), list(arguments[end + 1 :])


def parse(settings: Any, arguments: Sequence[str]) -> Any:
    """Settings with a field named `flags` get there what follows `--`, in a flagfile too."""
    known = specs(settings)
    if known.pop("flags", None) is None:
        return build(settings, given(known, arguments))
    before, after = _cut(arguments)
    parts = [*map(_cut, _expanded(before)), ([], after)]
    own, passed = (
        [argument for part in side for argument in part] for side in zip(*parts, strict=True)
    )
    values = given(known, own, " The command's own flags go after `--`.")
    return build(settings, values | {"flags": passed})
