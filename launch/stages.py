"""A sweep's base recipe: a command and its flags, and any further ones that use its vectors."""

import numbers
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from vecgram.errors import VecgramError, did_you_mean
from vecgram.settings import Spec, setting, specs

from .commands import settings_of

SKIPPED = "none"  # As the first command: the next stage gets no vectors.
_TEXT: Spec = setting("", "").metadata["spec"]
_OURS = {
    "workdir": "The sweep gives each run its folder; put --workdir before the `--`.",
    "seed": "Vary the seed with --seeds.",
}


class Stage(NamedTuple):
    name: str  # Its command, or "" for the first, whose command may vary.
    known: dict[str, Spec]  # The flags of all its commands.
    arguments: list[str]


def as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | os.PathLike | numbers.Real):
        raise VecgramError(
            f"Runs are other processes, so a sweep cannot take a {type(value).__name__}. Give "
            "data as a file, and a function as FILE.py:NAME."
        )
    return str(value)


def as_arguments(given: Sequence[Any]) -> Iterator[str]:
    """In Python a dict may stand for flags."""
    for item in given:
        if not isinstance(item, Mapping):
            yield as_text(item)
            continue
        for name, held in item.items():
            values = held if isinstance(held, list | tuple) else [held] * (held is not None)
            yield from (f"--{name}={as_text(value)}" for value in values)


def flag_name(argument: str) -> str:
    return argument.lstrip("-").partition("=")[0]


def read_stages(first_commands: Sequence[str], flags: Sequence[Any]) -> list[Stage]:
    commands = [name for name in first_commands if name != SKIPPED]
    known = {name: spec for x in commands for name, spec in specs(settings_of(x)).items()}
    stages, arguments = [Stage("", known, [])], as_arguments(flags)
    for argument in arguments:
        if argument == "--":
            if (command := next(arguments, "-")).startswith("-"):
                raise VecgramError("A second `--` starts a stage, so a command must follow it.")
            stages.append(Stage(command, specs(settings_of(command)), []))
            if "vectors" not in stages[-1].known:
                raise VecgramError(f"{command} takes no --vectors, so it cannot be a later stage.")
        elif argument.startswith("-") and flag_name(argument) == "workdir":
            raise VecgramError(_OURS["workdir"])
        else:
            stages[-1].arguments.append(argument)
    if SKIPPED in first_commands and len(stages) == 1:
        raise VecgramError(f"The command `{SKIPPED}` skips a stage, and there is no other.")
    return stages


def locate(stages: Sequence[Stage], factor: str) -> tuple[int, str, Spec]:
    """The stage and flag of `parser.dim`. A plain name belongs to the first stage that has it."""
    if factor.rpartition(".")[2] in _OURS:
        raise VecgramError(_OURS[factor.rpartition(".")[2]])
    found = {"command": (0, "command", _TEXT)}
    for i, stage in enumerate(stages):
        for name, spec in (stage.known | {"flagfile": _TEXT}).items():
            for key in (name, f"{stage.name}.{name}") if i else (name,):
                found.setdefault(key, (i, name, spec))
    if factor not in found:
        raise VecgramError(f"There is no flag --{factor} to vary.{did_you_mean(factor, found)}")
    return found[factor]


def routed(stages: Sequence[Stage], argument: str) -> tuple[int, str]:
    """The stage of a variant's `--parser.dim=16` or `--nodynamic_window`, and the plain flag."""
    if not argument.startswith("--"):
        raise VecgramError(f"Unexpected argument {argument!r}. Write --name=value.")
    name, equals, value = argument[2:].partition("=")
    prefix, dot, last = name.rpartition(".")
    if not equals and last.startswith("no") and not any(last in x.known for x in stages):
        name, equals, value = prefix + dot + last[2:], "=", "false"
    stage, flag, _ = locate(stages, name)
    return stage, f"--{flag}{equals}{value}"
